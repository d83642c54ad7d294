#include "report/audit/shortfall.h"

#include <math.h>

static double total(const struct audit *audit, size_t figure)
{
    return lane_figure(&audit->evidence.lanes.all, figure);
}

/* For an event whose rate nothing tells: the one that it had while it could take samples. */
static double seen_hz(const struct audit *audit, const struct audit_event *event)
{
    const struct evidence *evidence = &audit->evidence;
    if (evidence->is_ours)
        return (double)SECOND *
               ratio(event->received - event->idle + samples_rounded(total(audit, FIGURE_EXCLUDED)),
                     audit->on_cpu_ns - event->throttled_ns -
                         time_rounded(total(audit, FIGURE_LOSS)));
    if (event->index >= evidence->switches.paces.count)
        return 0;
    const struct pace *pace = &evidence->switches.paces.items[event->index];
    return (double)SECOND * ratio(pace->count, pace->total_ns);
}

static bool has_told_rate(const struct audit *audit, const struct audit_event *event)
{
    /* That of a period of cycles is only an estimate. */
    return audit->evidence.is_ours && sampled_follows_time(event->sampled) &&
           !audit->evidence.events[event->index].last_count.periods;
}

static void count_throttled(const struct audit *audit, struct audit_event *event)
{
    const struct sampled_event *sampled = event->sampled;
    double throttled_ns = total(audit, figure_of(FIGURE_THROTTLED_NS, event->index));
    event->throttled_ns = time_rounded(throttled_ns);
    event->hz =
        sampled->traits & TRAIT_FREQUENCY ? (double)sampled->interval : sampled_steady_hz(sampled);
    if (has_told_rate(audit, event) && total(audit, FIGURE_LEDGER_NS) > 0)
        event->hz =
            (total(audit, FIGURE_DUE) - (double)audit->evidence.events[event->index].unvouched) /
            total(audit, FIGURE_LEDGER_NS) * (double)SECOND;
    else if (event->hz == 0 || audit->evidence.events[event->index].last_count.periods > 0)
        event->hz = seen_hz(audit, event);
    event->throttled =
        has_told_rate(audit, event) ? samples_rounded(audit->evidence.expected.throttled)
        : event->throttled_ns && event->hz == 0 ? NO_VALUE
                                                : samples_in(throttled_ns, event->hz);
}

/* A ring's losses are of every kind of record. Samples are at least as large a part of them as of
 * the survivors, and more where they were too big to fit. `missing` is NO_VALUE if unknown. */
static int64_t count_lost(const struct audit *audit, const struct audit_event *event,
                          int64_t missing)
{
    const struct evidence *evidence = &audit->evidence;
    const struct event_evidence *seen = &evidence->events[event->index];
    if (evidence->is_ours)
        return seen->dropped + (has_told_rate(audit, event)
                                    ? samples_rounded(evidence->expected.lost)
                                    : samples_in(total(audit, FIGURE_LOSS), event->hz));
    double all = (double)max64(evidence->lost, evidence->lost_in_all);
    int64_t most = seen->lost_in_all;
    if (!most)
        most = samples_rounded((all - (double)evidence->lost_in_all) *
                               (evidence->samples ? ratio(seen->received, evidence->samples) : 1));
    int64_t least = min64(most, samples_rounded(all * ratio(seen->received, evidence->records)));
    return seen->dropped +
           (missing == NO_VALUE ? most : max64(least, min64(most, missing - seen->dropped)));
}

/* The share of its time for which it had no counter, or -1 if that is unknown. A thread's event is
 * enabled on every CPU while it runs on one, so its time is set against the ledger's. */
static double multiplexed_share(const struct audit *audit, const struct audit_event *event)
{
    const struct event_evidence *seen = &audit->evidence.events[event->index];
    if (!sampled_is_hardware(event->sampled))
        return 0;
    double wanted_ns = audit_is_cpu_wide(audit, event) ? seen->enabled_ns
                       : audit->evidence.is_ours       ? total(audit, FIGURE_LEDGER_NS)
                                                       : 0;
    return wanted_ns > 0 ? fmax(0, 1 - seen->running_ns / wanted_ns) : -1;
}

/* The periods that its counter passed in the scope's threads, or -1 if that is unknown. Our own
 * counters tell only how many samples are missing in all, and the scope has its share by time. */
static double counted(const struct audit *audit, const struct audit_event *event)
{
    const struct event_evidence *seen = &audit->evidence.events[event->index];
    if (!seen->readings)
        return seen->counted > 0 ? seen->counted : -1;
    double missing = seen->last_count.periods - seen->first_count.periods -
                     (double)(seen->last_count.samples - seen->first_count.samples);
    double share =
        audit_is_cpu_wide(audit, event)
            ? total(audit, FIGURE_LEDGER_NS) / fmax(1, (double)audit->evidence.expected.busy_ns)
            : 1;
    return fmax(0, (double)(seen->received - seen->idle) + total(audit, FIGURE_EXCLUDED) +
                       missing * share);
}

/* Without the idle task's; or -1. A counter stands still while it is throttled or multiplexed, but
 * in some kernels a clock's does not. */
static double find_due(const struct audit *audit, struct audit_event *event)
{
    const struct event_evidence *seen = &audit->evidence.events[event->index];
    double hz = sampled_steady_hz(event->sampled), periods = counted(audit, event);
    double throttled = (double)or_zero(event->throttled);
    double off = fmax(0, multiplexed_share(audit, event));
    event->is_counted = periods >= 0 && off < 1 &&
                        (event->sampled->kind != SAMPLED_CLOCK || audit->basis == BASIS_NONE);
    if (event->is_counted)
        return event->sampled->kind == SAMPLED_CLOCK
                   ? fmax(periods, (double)(seen->received - seen->idle) + throttled)
                   : (periods + throttled) / (1 - off);
    if (has_told_rate(audit, event) && audit->basis == BASIS_LEDGER)
        return total(audit, FIGURE_DUE);
    hz = has_told_rate(audit, event) ? event->hz : hz;
    if (hz == 0 || audit->basis == BASIS_NONE)
        return -1;
    return ratio(audit->on_cpu_ns, SECOND) * hz +
           (audit->basis == BASIS_LEDGER ? (double)seen->unvouched : 0);
}

static void find_bounds(const struct audit *audit, struct audit_event *event)
{
    const struct evidence *evidence = &audit->evidence;
    double hz = sampled_steady_hz(event->sampled);
    if (hz > 0 && evidence->end_ns && evidence->threads) {
        int64_t lanes = evidence->threads + (int64_t)evidence->sampled_ns.count * !!event->idle;
        if (evidence->context->info->cpu_count > 0)
            lanes = min64(lanes, evidence->context->info->cpu_count);
        int64_t scoped_cpus = 0;
        vec_each (is_chosen, &evidence->context->scope->cpus)
            scoped_cpus += *is_chosen;
        lanes = scoped_cpus ? min64(lanes, scoped_cpus) : lanes;
        int64_t most =
            samples_in((double)(evidence->end_ns - evidence->start_ns) * (double)lanes, hz);
        event->expected_most = max64(most, event->received + event->throttled + event->lost);
    } else if (event->sampled->kind == SAMPLED_CYCLES && event->sampled->interval &&
               audit->basis != BASIS_NONE) {
        double periods_ns = ratio(audit->on_cpu_ns, event->sampled->interval);
        event->expected_least = samples_in(periods_ns, SLOWEST_HZ) + event->idle;
        event->expected_most = samples_in(periods_ns, FASTEST_HZ) + event->idle;
    }
}

void shortfall_count(const struct audit *audit, struct audit_event *event)
{
    const struct event_evidence *seen = &audit->evidence.events[event->index];
    event->received = seen->received;
    event->idle = seen->idle;
    event->throttle_records = seen->throttles;
    event->expected = event->unexplained = event->expected_least = event->expected_most = NO_VALUE;
    count_throttled(audit, event);

    double due = find_due(audit, event), off = multiplexed_share(audit, event);
    bool hides_a_level = event->sampled->traits & (TRAIT_NO_USER | TRAIT_NO_KERNEL) &&
                         !(event->is_counted && event->sampled->kind != SAMPLED_CLOCK);
    event->excluded = audit->evidence.is_ours && !(event->sampled->traits & TRAIT_BLIND)
                          ? samples_rounded(total(audit, FIGURE_EXCLUDED))
                      : hides_a_level ? NO_VALUE
                                      : 0;
    event->multiplexed = off == 0 ? 0 : off > 0 && due >= 0 ? samples_rounded(due * off) : NO_VALUE;
    if (due < 0) {
        event->lost = count_lost(audit, event, NO_VALUE);
        find_bounds(audit, event);
        return;
    }
    /* The idle task is owed nothing, so whatever it got was due. */
    event->expected = samples_rounded(due) + event->idle;
    int64_t missing = event->expected - event->received - or_zero(event->throttled) -
                      or_zero(event->excluded) - or_zero(event->multiplexed);
    event->lost = count_lost(audit, event, missing);
    event->unexplained = missing - event->lost;
    /* Records of switches were lost too, and with them the time that they told of. */
    int64_t hidden =
        audit->basis == BASIS_SWITCHES ? min64(event->lost, max64(0, -event->unexplained)) : 0;
    event->expected += hidden;
    event->unexplained += hidden;
}
