#include "run/pipeline.h"

#include "base/memory.h"

static void begin_interval(struct pipeline *pipeline, int64_t start_ns)
{
    int64_t interval_ns = pipeline->schedule.interval_ns;
    pipeline->in_range = true;
    pipeline->start_ns = start_ns;
    pipeline->edge_ns =
        interval_ns ? min64(pipeline->stop_ns, start_ns + interval_ns) : pipeline->stop_ns;
    pipeline->hooks.begin(pipeline->hooks.user, start_ns);
}

static bool end_interval(struct pipeline *pipeline, int64_t end_ns, bool at_end_of_input,
                         struct error *error)
{
    if (!ledger_check_limits(pipeline->ledger, error))
        return false;
    struct period period = {
        .start_ns = pipeline->start_ns,
        .end_ns = end_ns,
        .window_ns = pipeline->window_ns,
        .partial = pipeline->info->part_offset_ns != NO_VALUE || !at_end_of_input ||
                   pipeline->start_ns != pipeline->window_ns,
        .tally = ledger_cut(pipeline->ledger, end_ns),
    };
    pipeline->done = at_end_of_input || end_ns == pipeline->stop_ns;
    return pipeline->hooks.end(pipeline->hooks.user, &period, pipeline->done, error);
}

static bool cross_edge(struct pipeline *pipeline, struct error *error)
{
    if (!pipeline->in_range)
        ledger_cut(pipeline->ledger, pipeline->edge_ns);
    else if (!end_interval(pipeline, pipeline->edge_ns, false, error))
        return false;
    if (!pipeline->done)
        begin_interval(pipeline, pipeline->edge_ns);
    return true;
}

static bool outside(const struct pipeline *pipeline, const char *where, int64_t time_ns,
                    struct error *error)
{
    const struct range_option *range = &pipeline->schedule.range;
    int64_t offset_ns = pipeline->info->realtime_offset_ns;
    if (range->start.is_clock || range->stop.is_clock)
        return error_set(error,
                         "--time is outside this trace, which %s at %s, or %s local time; a time "
                         "is local unless UTC follows it",
                         where, units_date("%F %T UTC", ZONE_UTC, time_ns, offset_ns).text,
                         units_date("%T", ZONE_LOCAL, time_ns, offset_ns).text);
    AUTO_FREE char *plus = range_suggest_plus(range, pipeline->window_ns);
    return error_set(error, "--time is outside this trace, which %s at %.6f (+%.6f); %s", where,
                     ratio(time_ns, SECOND), ratio(time_ns - pipeline->window_ns, SECOND),
                     plus ? plus : "`cpuwhy info FILE` shows its window");
}

static bool open_window(struct pipeline *pipeline, int64_t window_ns, struct error *error)
{
    struct schedule *schedule = &pipeline->schedule;
    if (!range_settle(&schedule->range, window_ns, pipeline->info->realtime_offset_ns, error))
        return false;
    int64_t start_ns = range_start_ns(&schedule->range, window_ns);
    pipeline->in_window = true;
    pipeline->window_ns = window_ns;
    pipeline->edge_ns = start_ns;
    pipeline->stop_ns = range_stop_ns(&schedule->range, window_ns);
    if (schedule->duration_ns)
        pipeline->stop_ns = min64(pipeline->stop_ns, start_ns + schedule->duration_ns);
    if (pipeline->stop_ns <= start_ns)
        return outside(pipeline, "starts", window_ns, error);
    return pipeline->hooks.window(pipeline->hooks.user, error) &&
           (start_ns > window_ns || cross_edge(pipeline, error));
}

/* Intervals are half-open. But a reading taken on an edge closes the interval before it, and so do
 * the events that a trace ends with. */
static bool is_past_edge(const struct pipeline *pipeline, const struct batch *batch,
                         const struct event *event)
{
    if (event->time_ns != pipeline->edge_ns)
        return event->time_ns > pipeline->edge_ns;
    bool ends_here = batch->last && batch->watermark_ns == pipeline->edge_ns &&
                     pipeline->edge_ns != pipeline->stop_ns;
    return event->kind != EVENT_COUNTER && !ends_here;
}

static bool is_booking(const struct pipeline *pipeline)
{
    return pipeline->in_window && !pipeline->done && !pipeline->confirming;
}

static bool reach_edge(struct pipeline *pipeline, struct error *error)
{
    pipeline->confirming = pipeline->reads_ahead && pipeline->edge_ns == pipeline->stop_ns;
    return pipeline->confirming || cross_edge(pipeline, error);
}

static void show(const struct pipeline *pipeline, const struct event *event)
{
    if (pipeline->hooks.fed && pipeline->in_range)
        pipeline->hooks.fed(pipeline->hooks.user, event);
}

static bool confirm(struct pipeline *pipeline, const struct event *later, struct error *error)
{
    struct event gap;
    bool is_sure = ledger_confirm(pipeline->ledger, later, &gap);
    if (gap.kind)
        show(pipeline, &gap);
    return !is_sure || cross_edge(pipeline, error);
}

static bool feed_event(struct pipeline *pipeline, const struct event *event, struct error *error)
{
    if (pipeline->confirming)
        return confirm(pipeline, event, error);
    if (event->kind == EVENT_WINDOW && pipeline->in_window)
        return true;
    ledger_feed(pipeline->ledger, event);
    show(pipeline, event);
    return event->kind != EVENT_WINDOW || open_window(pipeline, event->time_ns, error);
}

bool pipeline_feed(struct pipeline *pipeline, const struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->count && !pipeline->done; i++) {
        /* The last is left for what follows. */
        if (is_booking(pipeline) && !(pipeline->hooks.fed && pipeline->in_range))
            i += ledger_feed_before(pipeline->ledger, batch->events + i, batch->count - 1 - i,
                                    pipeline->edge_ns);
        while (is_booking(pipeline) && is_past_edge(pipeline, batch, &batch->events[i]))
            if (!reach_edge(pipeline, error))
                return false;
        if (!pipeline->done && !feed_event(pipeline, &batch->events[i], error))
            return false;
    }
    while (is_booking(pipeline) && batch->watermark_ns > pipeline->edge_ns)
        if (!reach_edge(pipeline, error))
            return false;
    return ledger_check_limits(pipeline->ledger, error);
}

bool pipeline_finish(struct pipeline *pipeline, int64_t end_ns, struct error *error)
{
    if (pipeline->done)
        return true;
    if (pipeline->confirming)
        return cross_edge(pipeline, error);
    if (!pipeline->in_window)
        return error_set(error, "the trace ended before its first event; trace for longer");
    if (!pipeline->in_range)
        return outside(pipeline, "ends", end_ns, error);
    return end_interval(pipeline, end_ns, true, error);
}
