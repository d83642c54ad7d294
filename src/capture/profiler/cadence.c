#include "capture/profiler/cadence.h"

#include <math.h>

#include "base/util.h"

#define EPOCH_PERIODS 32
#define SHORTEST_EPOCH_NS (100 * MS)
/* Work that comes at the average rate then drifts through all its phases in each epoch. */
#define LEAST_OFFSET 0.08
#define MOST_OFFSET 0.25

#define TOLERATED_THROTTLING 0.06
#define LEAST_THROTTLES 3
#define LEAST_HZ 10

static bool is_throttled(const struct cadence *cadence)
{
    double throttled = ratio(cadence->throttled_ns, SECOND) * cadence->epoch_hz;
    return cadence->throttles >= LEAST_THROTTLES && cadence->hz >= 2 * LEAST_HZ &&
           throttled > TOLERATED_THROTTLING * (throttled + (double)cadence->samples);
}

static double next_offset(struct cadence *cadence)
{
    double offset = -cadence->owed;
    cadence->owed = 0;
    if (offset != 0)
        return offset;
    double draw = 2 * erand48(cadence->random) - 1;
    return cadence->owed = copysign(LEAST_OFFSET, draw) + draw * (MOST_OFFSET - LEAST_OFFSET);
}

bool cadence_step(struct cadence *cadence, int64_t now_ns)
{
    bool slows = is_throttled(cadence);
    if (!slows && now_ns < cadence->end_ns)
        return false;
    if (!cadence->end_ns)
        memcpy(cadence->random, &now_ns, sizeof(cadence->random));
    cadence->hz /= slows ? 2 : 1;
    cadence->has_slowed = slows;
    cadence->samples = cadence->throttles = cadence->throttled_ns = 0;

    int64_t epoch_ns = max64(SHORTEST_EPOCH_NS,
                             (int64_t)(EPOCH_PERIODS * (double)SECOND / fmax(cadence->hz, 1e-3)));
    cadence->end_ns = now_ns + epoch_ns;
    cadence->epoch_hz = cadence->hz * (1 + (cadence->varies ? next_offset(cadence) : 0));
    /* A new period starts the timer afresh, which costs half a sample on average. */
    cadence->timer_hz = cadence->epoch_hz + (cadence->varies ? ratio(SECOND / 2, epoch_ns) : 0);
    return true;
}
