/* A program that is steady but for a burst now and then. */
#include <inttypes.h>

#include "base/units.h"
#include "base/util.h"
#include "workload.h"

#define BEAT_NS (10 * MS)
#define FIRST_BURST_NS (700 * MS)
#define STEPS 20000

static volatile uint64_t state = 1;

/* Each has a different constant, or the compiler would fold them into one. */
#define WORK(name, constant) \
    __attribute__((noinline)) static void name(int64_t length_ns) \
    { \
        for (int64_t until_ns = units_now_ns() + length_ns; units_now_ns() < until_ns;) { \
            uint64_t value = state; \
            for (int i = 0; i < STEPS; i++) \
                value = (value ^ value >> 29) * 6364136223846793005 + (constant); \
            state = value; \
        } \
    }

WORK(serve_request, 1)
WORK(rebuild_index, 2)

/* Anything within a fifth of the period, in an order that does not repeat. */
static int64_t pause_ns(int64_t period_ns, int64_t round)
{
    return period_ns * 4 / 5 + period_ns * 2 / 5 / 1000 * (round * 618 % 1000);
}

static void play_bursty(struct actor *actor)
{
    const struct settings *settings = actor->settings;
    int64_t period_ns = settings->period_ns ? settings->period_ns : 2500 * MS;
    int64_t length_ns = settings->work_ns ? settings->work_ns : 300 * MS;
    int64_t due_ns = units_now_ns() + FIRST_BURST_NS;
    for (int64_t round = 1; actor_goes_on(actor);) {
        int64_t start_ns = units_now_ns();
        if (start_ns >= due_ns && start_ns + length_ns < actor->end_ns) {
            rebuild_index(length_ns);
            printf("burst %" PRId64 " %" PRId64 "\n", start_ns, units_now_ns());
            due_ns += pause_ns(period_ns, round++);
        } else {
            serve_request(BEAT_NS / 10);
            act_sleep_until(start_ns + BEAT_NS);
        }
    }
}

void cast_bursts(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "indexer", play_bursty, act_stage(settings));
}
