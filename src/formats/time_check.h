/* Tells a damaged timestamp by its neighbours, in a stream that should be in time order: one CPU's
 * events, or a merged text. A long step is never damage in itself, since the events after a quiet
 * stretch agree with it. For each event, in the stream's order:
 *
 *     if (!time_check_passes(&check, time_ns)) {
 *         gather the times of the next time_check_wants(&check) events, or of those at hand
 *         verdict = time_check_judge(&check, time_ns, ahead_ns, count, are_last);
 *     }
 *
 * For one that is contradicted, call time_check_warn, and in its stead feed the translator a
 * TRACEPOINT_LOSS of 1 on its CPU, at the time of an event that was believed. */
#pragma once

#include "base/util.h"
#include "event/source.h"

#define TIME_CHECK_MOST_AHEAD 32

/* A zeroed one, with the first two set, is ready. */
struct time_check {
    /* Disorder up to this is no damage, and a step up to this needs no look ahead. */
    int64_t slack_ns;
    /* It is the whole trace, so its ends are judged too. One CPU may well have a lone first or last
     * event: judge the ends of all CPUs together, with time_is_stray. */
    bool is_whole;
    int64_t first_ns, newest_ns, count; /* of those that were believed */
};

enum time_verdict {
    TIME_BELIEVED,
    TIME_CONTRADICTED,
    /* It is too early, and so are all that follow: another trace begins, or a shifted stretch. It
     * is not believed either. */
    TIME_GOES_BACK,
};

/* True if it is so near to the newest that it is believed. */
static inline bool time_check_passes(struct time_check *check, int64_t time_ns)
{
    uint64_t step_ns = (uint64_t)time_ns - (uint64_t)check->newest_ns;
    if (step_ns + (uint64_t)check->slack_ns > 2 * (uint64_t)check->slack_ns || !check->count)
        return false;
    check->newest_ns = max64(check->newest_ns, time_ns);
    check->count++;
    return true;
}

/* At most TIME_CHECK_MOST_AHEAD. */
size_t time_check_wants(const struct time_check *check);
/* `are_last` says that the stream ends after `ahead_ns`. Any of the times may be wild. */
enum time_verdict time_check_judge(struct time_check *check, int64_t time_ns,
                                   const int64_t *ahead_ns, size_t count, bool are_last);

/* Whether a trace's first or last event, which has neighbours on one side only, is too far from
 * them: `gap_ns` from the nearest of `count` others, which take `span_ns`. */
bool time_is_stray(int64_t gap_ns, int64_t span_ns, int64_t count);

/* Counts the damage and warns of it. `unit` and `place` are such as "on line" and 12. */
void time_check_warn(struct source *source, const char *name, const char *unit, int64_t place);
