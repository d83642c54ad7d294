/* Reads the clock for four seconds, a few frames deep, and prints the seconds that interrupts took
 * from it. A gap of a millisecond is another thread or the hypervisor, and is left out. */
#include "base/units.h"
#include "base/util.h"

#define LENGTH_NS (4 * SECOND)
#define SHORTEST_GAP_NS 500
#define DEPTH 8

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static int64_t watch(int depth)
{
    volatile int64_t taken_ns = 0;
    if (depth) {
        taken_ns = watch(depth - 1);
        return taken_ns;
    }
    for (int64_t last_ns = units_now_ns(), end_ns = last_ns + LENGTH_NS; last_ns < end_ns;) {
        int64_t gap_ns = units_now_ns() - last_ns;
        last_ns += gap_ns;
        if (gap_ns >= SHORTEST_GAP_NS && gap_ns < MS)
            taken_ns += gap_ns;
    }
    return taken_ns;
}

int main(void)
{
    int64_t taken_ns = watch(DEPTH);
    printf("gaps %f %f\n", ratio(taken_ns, SECOND),
           ratio(units_clock_ns(CLOCK_PROCESS_CPUTIME_ID), SECOND));
    return 0;
}
