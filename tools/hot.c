/* Spends 60, 30 and 10% of its time in three functions, and prints the nanoseconds that each took
 * by its own clock. Its argument is the number of rounds, each of a million steps. */
#include <inttypes.h>

#include "base/units.h"
#include "base/util.h"

#define STEPS 100000

static volatile uint64_t state = 1;

/* Each has a different constant, or the compiler would fold them into one. */
#define HOT(name, tenths) \
    __attribute__((noinline)) static void name(void) \
    { \
        uint64_t value = state; \
        for (int i = 0; i < (tenths)*STEPS; i++) \
            value = (value ^ value >> 29) * 6364136223846793005 + (tenths); \
        state = value; \
    }

HOT(sixty, 6)
HOT(thirty, 3)
HOT(ten, 1)

__attribute__((noinline)) static void timed(void (*function)(void), int64_t *sum_ns)
{
    int64_t start_ns = units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    function();
    *sum_ns += units_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

int main(int argc, char **argv)
{
    int64_t rounds = 1000, sums_ns[3] = {0};
    if (argc > 1 && !units_parse_integer(argv[1], INT32_MAX, &rounds))
        return 2;
    while (rounds--) {
        timed(sixty, &sums_ns[0]);
        timed(thirty, &sums_ns[1]);
        timed(ten, &sums_ns[2]);
    }
    printf("sixty %" PRId64 "\nthirty %" PRId64 "\nten %" PRId64 "\n", sums_ns[0], sums_ns[1],
           sums_ns[2]);
    return 0;
}
