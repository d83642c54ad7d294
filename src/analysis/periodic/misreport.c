#include "analysis/periodic/misreport.h"

#include <math.h>

#include "base/util.h"

/* Readings can be late, so a second is anything from this. */
#define SHORTEST_NS (950 * MS)
#define LEAST_ERROR 0.10
/* Honest sampling by ticks has an error too. Four standard deviations are beyond it. */
#define DEVIATIONS 4
#define GROSS 1.5

static void widen(struct range *range, double value, bool first)
{
    range->low = first ? value : fmin(range->low, value);
    range->high = first ? value : fmax(range->high, value);
}

static void close_second(struct misreport *misreport, const struct reading *second, int64_t tick_ns)
{
    double claimed =
        ratio(second->claimed_ns, second->thread ? second->span_ns : second->columns_ns);
    double truth = fmax(0, fmin(1, ratio(second->true_ns, second->span_ns)));
    double excused = ratio(llabs(second->unknown_ns) + (claimed < truth ? second->steal_ns : 0),
                           second->span_ns);
    double noise = sqrt(truth * (1 - truth) * ratio(tick_ns, second->span_ns));

    widen(&misreport->claimed, claimed, !misreport->seconds);
    widen(&misreport->truth, truth, !misreport->seconds);
    misreport->seconds++;
    double error =
        fmin(1, (misreport->is_floor ? truth - claimed : fabs(claimed - truth)) - excused);
    double limit = fmax(LEAST_ERROR, DEVIATIONS * noise);
    misreport->gross |= !second->thread && error >= GROSS * limit;
    if (error >= limit) {
        misreport->wrong_seconds++;
        misreport->error_ns += (int64_t)(error * (double)second->span_ns);
    }
}

void misreport_add(struct misreport *misreport, const struct reading *reading, int64_t tick_ns)
{
    struct reading *second = &misreport->pending;
    second->thread = reading->thread;
    second->span_ns += reading->span_ns;
    second->claimed_ns += reading->claimed_ns;
    second->true_ns += reading->true_ns;
    second->unknown_ns += misreport->is_floor ? 0 : reading->unknown_ns;
    second->columns_ns += reading->columns_ns;
    second->steal_ns += reading->steal_ns;
    if (second->span_ns < SHORTEST_NS)
        return;
    if (second->unknown_ns <= second->span_ns / 10)
        close_second(misreport, second, max64(0, tick_ns));
    *second = (struct reading){0};
}
