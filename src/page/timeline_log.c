#include "page/timeline_log.h"

/* All at once, the move to the overview would stall a live trace until its rings overflow. */
#define SUMMED_AT_A_TIME 2

static void sum_packed(struct timeline_log *log, int64_t most)
{
    struct timeline_entry entry;
    for (; most && timeline_unpack(&log->packed, &log->summed, &entry); most--)
        timeline_overview_add(&log->overview, &entry);
    if (most)
        vec_free(&log->packed.data);
}

void timeline_log_put(struct timeline_log *log, const struct timeline_entry *entry)
{
    if (!log->only_sums) {
        timeline_pack(&log->packed, entry);
        return;
    }
    timeline_overview_add(&log->overview, entry);
    sum_packed(log, SUMMED_AT_A_TIME);
}

void timeline_log_finish(struct timeline_log *log, int64_t end_ns)
{
    if (!log->only_sums)
        return;
    timeline_overview_reach(&log->overview, end_ns);
    sum_packed(log, INT64_MAX);
    timeline_overview_finish(&log->overview);
}

bool timeline_log_next(const struct timeline_log *log, struct timeline_position *position,
                       struct timeline_entry *entry)
{
    return log->only_sums ? timeline_overview_next(&log->overview, position, entry)
                          : timeline_unpack(&log->packed, position, entry);
}

void timeline_log_free(struct timeline_log *log)
{
    vec_free(&log->packed.data);
    timeline_overview_free(&log->overview);
}
