#include "run/range.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "event/event.h"

static bool parse_edge(const char *text, size_t length, struct edge *edge)
{
    char word[64];
    edge->given = length > 0;
    edge->relative = text[0] == '+';
    if (!edge->given)
        return true;
    snprintf(word, sizeof(word), "%.*s", (int)length, text);
    edge->is_clock = clock_time_parse(word, &edge->clock);
    return length < sizeof(word) &&
           (edge->is_clock || (units_parse_duration(word + edge->relative, &edge->ns) &&
                               edge->ns <= EVENT_MAX_TIME_NS));
}

/* A clock time alone stands for its second, as that is all that watch tells of a moment. */
static bool parse_edges(const char *text, struct range_option *range)
{
    const char *comma = strchr(text, ',');
    if (comma)
        return parse_edge(text, (size_t)(comma - text), &range->start) &&
               parse_edge(comma + 1, strlen(comma + 1), &range->stop);
    if (!parse_edge(text, strlen(text), &range->start))
        return false;
    range->stop = range->start;
    range->stop.ns = range->start.clock.unit_ns;
    return range->start.is_clock;
}

static bool is_empty(const struct range_option *range)
{
    return range->start.given && range->stop.given &&
           range->start.relative >= range->stop.relative && range->stop.ns <= range->start.ns;
}

static bool has_clock(const struct range_option *range)
{
    return range->start.is_clock || range->stop.is_clock;
}

bool range_parse(const char *text, struct range_option *range, struct error *error)
{
    if (!parse_edges(text, range))
        return error_usage(error,
                           "--time takes START,STOP in seconds, as in 812.5,814 or +1,+2.5, or "
                           "clock times, as in 14:03:07,14:03:09, not '%s'",
                           text);
    if (!has_clock(range) && is_empty(range))
        return error_usage(error, "--time %s is empty; STOP must come after START", text);
    if (range->start.clock.zone == ZONE_UTC || range->stop.clock.zone == ZONE_UTC)
        range->start.clock.zone = range->stop.clock.zone = ZONE_UTC;
    return true;
}

static void settle_edge(struct edge *edge, int64_t window_ns, int64_t realtime_offset_ns)
{
    if (edge->is_clock)
        edge->ns +=
            clock_time_ns(&edge->clock, window_ns + realtime_offset_ns) - realtime_offset_ns;
}

bool range_settle(struct range_option *range, int64_t window_ns, int64_t realtime_offset_ns,
                  struct error *error)
{
    if (!has_clock(range))
        return true;
    if (realtime_offset_ns == NO_VALUE)
        return error_set(error, "this trace does not tell the time of day; give --time in seconds, "
                                "as in +1,+2.5");
    settle_edge(&range->start, window_ns, realtime_offset_ns);
    settle_edge(&range->stop, window_ns, realtime_offset_ns);
    return !range->start.is_clock || !range->stop.is_clock || !is_empty(range) ||
           error_usage(error, "--time is empty; STOP must come after START");
}

/* It is nearer to zero than to the trace. */
static bool lacks_plus(const struct edge *edge, int64_t window_ns)
{
    return !edge->relative && !edge->is_clock && edge->ns > 0 && edge->ns < window_ns / 2;
}

char *range_suggest_plus(const struct range_option *range, int64_t window_ns)
{
    const struct edge *start = &range->start, *stop = &range->stop;
    if (has_clock(range) ||
        !(lacks_plus(start, window_ns) || (!start->relative && lacks_plus(stop, window_ns))) ||
        (!stop->relative && stop->ns > window_ns))
        return NULL;
    char *text = memory_printf("to count from its start, write --time ");
    if (start->given)
        memory_append(&text, "+%.12g", ratio(start->ns, SECOND));
    memory_append(&text, ",");
    if (stop->given)
        memory_append(&text, "+%.12g", ratio(stop->ns, SECOND));
    return text;
}

int64_t range_start_ns(const struct range_option *range, int64_t window_ns)
{
    return max64(window_ns, range->start.ns + (range->start.relative ? window_ns : 0));
}

int64_t range_stop_ns(const struct range_option *range, int64_t window_ns)
{
    if (!range->stop.given)
        return INT64_MAX;
    /* In "+1,2" the plus leads both, unless 2 is a time that the trace could hold. */
    bool relative = range->stop.relative ||
                    (range->start.relative && !range->stop.is_clock && range->stop.ns <= window_ns);
    return range->stop.ns + (relative ? window_ns : 0);
}
