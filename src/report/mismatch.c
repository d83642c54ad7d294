#include "report/mismatch.h"

#include <math.h>

/* The two figures may be this far apart without a word: as a share, or in a sliver of time. */
#define TOLERANCE 0.03
#define TOLERANCE_NS MS
/* /proc rounds each of its counters down to this. */
#define STEP_NS (10 * MS)
/* The longest that a virtual CPU usually takes to leave idle. */
#define LONGEST_WAKE_NS (50 * US)

/* `reach` has how much of the difference each cause could account for. The one that reaches
 * furthest is named if it covers half. What is left over is the kernel's sampling by ticks, of
 * which a trace has no measure. */
static struct mismatch judge(double ours, double claimed, int64_t wall_ns,
                             const double reach[MISMATCH_CAUSES])
{
    double gap = fabs(claimed - ours);
    struct mismatch mismatch = {MISMATCH_TICKS, ours, claimed, gap / 2};
    if (gap <= fmax(TOLERANCE, ratio(TOLERANCE_NS, wall_ns)))
        return (struct mismatch){MISMATCH_NONE};
    for (enum mismatch_cause cause = 0; cause < MISMATCH_CAUSES; cause++) {
        if (reach[cause] > mismatch.cause_share) {
            mismatch.cause = cause;
            mismatch.cause_share = reach[cause];
        }
    }
    return mismatch;
}

struct mismatch mismatch_of_cpu(const struct cpu_row *row)
{
    if (row->procstat_busy_ns == NO_VALUE || row->procstat_total_ns <= 0)
        return (struct mismatch){MISMATCH_NONE};
    double ours = ratio(row->busy_ns, row->wall_ns);
    double claimed = ratio(row->procstat_busy_ns, row->procstat_total_ns);
    double reach[MISMATCH_CAUSES] = {
        [MISMATCH_ROUNDING] = ratio(STEP_NS, row->wall_ns),
        [MISMATCH_READINGS] = ratio(llabs(row->procstat_span_ns - row->wall_ns), row->wall_ns),
    };
    if (claimed > ours) {
        reach[MISMATCH_UNKNOWN] = ratio(row->unknown_ns, row->wall_ns);
    } else {
        reach[MISMATCH_STEAL] = ratio(or_zero(row->steal_ns), row->wall_ns);
        reach[MISMATCH_INTERRUPTS] =
            ratio(or_zero(row->hardirq_ns) + or_zero(row->softirq_ns), row->wall_ns) -
            ratio(row->procstat_irq_ns, row->procstat_total_ns);
    }
    return judge(ours, claimed, row->wall_ns, reach);
}

struct mismatch mismatch_of_thread(const struct thread_row *row)
{
    if (row->procstat_cpu_ns == NO_VALUE)
        return (struct mismatch){MISMATCH_NONE};
    int64_t wall_ns = row->interval_ns;
    double reach[MISMATCH_CAUSES] = {
        [MISMATCH_ROUNDING] = ratio(2 * STEP_NS, wall_ns), /* utime and stime */
        [MISMATCH_READINGS] = ratio(row->uncovered_ns, wall_ns),
    };
    if (row->procstat_cpu_ns > row->on_cpu_ns) {
        reach[MISMATCH_UNKNOWN] = ratio(row->unknown_ns, wall_ns);
        reach[MISMATCH_WAKEUPS] = ratio(
            min64(row->queued_ns, (row->slices - row->preemptions) * LONGEST_WAKE_NS), wall_ns);
    } else {
        reach[MISMATCH_STEAL] = ratio(min64(row->machine_steal_ns, row->on_cpu_ns), wall_ns);
        reach[MISMATCH_INTERRUPTS] = ratio(or_zero(row->interrupted_ns), wall_ns);
    }
    return judge(ratio(row->on_cpu_ns, wall_ns), ratio(row->procstat_cpu_ns, wall_ns), wall_ns,
                 reach);
}
