#include "run/trace_check.h"

#include "base/memory.h"
#include "base/units.h"

/* Reports add up the times of all threads and CPUs, in 64 bits. */
#define YEAR_NS (SECOND * 3600 * 24 * 365)
#define MOST_SUMMED_YEARS 146

bool trace_check_check_profile(const struct trace_check *check, struct error *error)
{
    const struct source_info *info = check->info;
    const char *event = check->options->input ? check->options->sampling.event : NULL;
    if (!info->sampled_count && (event || check->options->wanted == WANTS_PROFILE_FIRST))
        return source_lacks_profile(info->path, error);
    if (!event || source_find_sampled(info, event) >= 0)
        return true;
    AUTO_FREE char *names = NULL;
    for (size_t i = 0; i < info->sampled_count; i++)
        memory_append(&names, "%s%s", i ? ", " : "", info->sampled[i].name);
    return error_set(error, "%s has no event %s; it has %s", info->path, event, names);
}

bool trace_check_check_span(struct trace_check *check, const struct batch *batch, int64_t read_ns,
                            struct error *error)
{
    for (size_t i = 0; check->first_ns == NO_VALUE && i < batch->count; i++)
        if (batch->events[i].kind == EVENT_WINDOW)
            check->first_ns = batch->events[i].time_ns;
    if (!check->options->input || check->first_ns == NO_VALUE)
        return true;
    const struct ledger *ledger = check->ledger;
    int64_t span_ns = read_ns - check->first_ns;
    int64_t rows = (int64_t)ledger_slots(ledger) + ledger_cpu_limit(ledger);
    return span_ns <= min64(YEAR_NS, MOST_SUMMED_YEARS * YEAR_NS / max64(1, rows)) ||
           error_set(error,
                     "%s spans %.1f days, over the limit of one year, or of %d years for its "
                     "threads and CPUs together; its times may be damaged",
                     check->options->input, ratio(span_ns, YEAR_NS / 365), MOST_SUMMED_YEARS);
}

void trace_check_warn(struct trace_check *check, const struct scope *scope,
                      const struct period *period, bool last, void (*warn)(const char *message))
{
    const struct source_info *info = check->info;
    if (period->tally.gaps && !info->truncated && !check->warned_of_loss) {
        AUTO_FREE char *count = memory_printf("%s ", units_count(period->tally.lost_events).text);
        AUTO_FREE char *message = memory_printf(
            "%sevents were lost; any time in the window that this hides is booked as unknown%s",
            period->tally.lost_events ? count : "",
            check->options->input ? "" : ", and a larger --buffer helps");
        warn(message);
        check->warned_of_loss = true;
    }
    if (last && info->warning)
        warn(info->warning);
    if (last && (scope->text.pids || scope->text.trees) && !(info->sees & SEES_PIDS))
        warn("this trace has no process ids, so -p selects single threads; ftrace "
             "records them with options/record-tgid");
}
