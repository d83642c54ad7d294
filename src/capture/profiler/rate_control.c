#include "capture/profiler/rate_control.h"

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

static bool is_throttled(const struct rate_control *rate_control)
{
    double throttled = ratio(rate_control->throttled_ns, SECOND) * rate_control->epoch_hz;
    return rate_control->throttles >= LEAST_THROTTLES && rate_control->hz >= 2 * LEAST_HZ &&
           throttled > TOLERATED_THROTTLING * (throttled + (double)rate_control->samples);
}

static double next_offset(struct rate_control *rate_control)
{
    double offset = -rate_control->owed;
    rate_control->owed = 0;
    if (offset != 0)
        return offset;
    double draw = 2 * erand48(rate_control->random) - 1;
    return rate_control->owed = copysign(LEAST_OFFSET, draw) + draw * (MOST_OFFSET - LEAST_OFFSET);
}

bool rate_control_step(struct rate_control *rate_control, int64_t now_ns)
{
    bool slows = is_throttled(rate_control);
    if (!slows && now_ns < rate_control->end_ns)
        return false;
    if (!rate_control->end_ns)
        memcpy(rate_control->random, &now_ns, sizeof(rate_control->random));
    rate_control->hz /= slows ? 2 : 1;
    rate_control->has_slowed = slows;
    rate_control->samples = rate_control->throttles = rate_control->throttled_ns = 0;

    int64_t epoch_ns = max64(SHORTEST_EPOCH_NS, (int64_t)(EPOCH_PERIODS * (double)SECOND /
                                                          fmax(rate_control->hz, 1e-3)));
    rate_control->start_ns = now_ns;
    rate_control->end_ns = now_ns + epoch_ns;
    rate_control->epoch_hz =
        rate_control->hz * (1 + (rate_control->varies ? next_offset(rate_control) : 0));
    /* A new period starts the timer afresh, which costs half a sample on average. */
    rate_control->timer_hz =
        rate_control->epoch_hz + (rate_control->varies ? ratio(SECOND / 2, epoch_ns) : 0);
    return true;
}
