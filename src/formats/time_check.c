#include "formats/time_check.h"

#include <inttypes.h>

#define WITNESSES 4
/* Nothing but its distance speaks against a lone event at an end, so that must be out of all
 * proportion. A few events show no pace, and then it must be hours. */
#define STRAY_SPANS 8
#define STRAY_NS (10 * SECOND)
#define STRAY_FROM_FEW_NS (SECOND * 3600 * 6)

bool time_is_stray(int64_t gap_ns, int64_t span_ns, int64_t count)
{
    return count > 1 && gap_ns / STRAY_SPANS > span_ns &&
           gap_ns > (count >= TIME_CHECK_MOST_AHEAD ? STRAY_NS : STRAY_FROM_FEW_NS);
}

size_t time_check_wants(const struct time_check *check)
{
    return check->is_whole && !check->count ? TIME_CHECK_MOST_AHEAD : WITNESSES;
}

static bool is_possible(int64_t time_ns)
{
    return time_ns >= 0 && time_ns <= EVENT_MAX_TIME_NS;
}

static bool fits_the_past(const struct time_check *check, int64_t time_ns)
{
    return is_possible(time_ns) && time_ns >= check->newest_ns - check->slack_ns;
}

/* Those that follow it and are earlier may be the damaged ones, so the larger side wins. Damage
 * seldom lands near a true time, so a tie goes to the side that is nearer to its other neighbour.
 */
static bool is_too_late(const struct time_check *check, int64_t time_ns, const int64_t *ahead_ns,
                        size_t count)
{
    int with = 1;
    int against = 0;
    int64_t earlier_ns = 0;
    int64_t later_ns = -1;
    for (size_t i = 0; i < count && i < WITNESSES; i++) {
        if (!fits_the_past(check, ahead_ns[i]))
            continue;
        if (ahead_ns[i] < time_ns - check->slack_ns)
            earlier_ns = against++ ? earlier_ns : ahead_ns[i];
        else if (!against)
            with++;
        else if (later_ns < 0)
            later_ns = ahead_ns[i];
    }
    if (against != with)
        return against > with;
    int64_t back_ns = time_ns - earlier_ns;
    return (check->count ? earlier_ns - check->newest_ns : back_ns) <
           (later_ns >= 0 ? later_ns - time_ns : back_ns);
}

static bool is_stray_end(const struct time_check *check, int64_t time_ns, const int64_t *ahead_ns,
                         size_t count, bool are_last)
{
    if (check->count)
        return are_last && !count &&
               time_is_stray(time_ns - check->newest_ns, check->newest_ns - check->first_ns,
                             check->count);
    int64_t least_ns = EVENT_MAX_TIME_NS;
    int64_t most_ns = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_possible(ahead_ns[i]))
            return false;
        least_ns = min64(least_ns, ahead_ns[i]);
        most_ns = max64(most_ns, ahead_ns[i]);
    }
    return time_is_stray(least_ns - time_ns, most_ns - least_ns, (int64_t)count);
}

enum time_verdict time_check_judge(struct time_check *check, int64_t time_ns,
                                   const int64_t *ahead_ns, size_t count, bool are_last)
{
    if (!is_possible(time_ns))
        return TIME_CONTRADICTED;
    if (!fits_the_past(check, time_ns)) {
        size_t early = 0;
        while (early < count && !fits_the_past(check, ahead_ns[early]))
            early++;
        return count && early == count ? TIME_GOES_BACK : TIME_CONTRADICTED;
    }
    if (is_too_late(check, time_ns, ahead_ns, count) ||
        (check->is_whole && is_stray_end(check, time_ns, ahead_ns, count, are_last)))
        return TIME_CONTRADICTED;
    if (!check->count++)
        check->first_ns = time_ns;
    check->newest_ns = max64(check->newest_ns, time_ns);
    return TIME_BELIEVED;
}

void time_check_warn(struct source *source, const char *name, const char *unit, int64_t place)
{
    source->info.damaged_parts++;
    source_warn(source,
                "%s: the time %s %" PRId64
                " is contradicted by those around it, so its event counts as lost",
                name, unit, place);
}
