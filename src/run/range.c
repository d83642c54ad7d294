#include "run/range.h"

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
    return length < sizeof(word) && units_parse_duration(word + edge->relative, &edge->ns) &&
           edge->ns <= EVENT_MAX_TIME_NS;
}

bool range_parse(const char *text, struct range_option *range, struct error *error)
{
    const char *comma = strchr(text, ',');
    if (!comma || !parse_edge(text, (size_t)(comma - text), &range->start) ||
        !parse_edge(comma + 1, strlen(comma + 1), &range->stop))
        return error_usage(
            error, "--time takes START,STOP in seconds, as in 812.5,814 or +1,+2.5, not '%s'",
            text);
    if (range->start.given && range->stop.given && range->start.relative >= range->stop.relative &&
        range->stop.ns <= range->start.ns)
        return error_usage(error, "--time %s is empty; STOP must come after START", text);
    return true;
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
    bool relative = range->stop.relative || (range->start.relative && range->stop.ns <= window_ns);
    return range->stop.ns + (relative ? window_ns : 0);
}
