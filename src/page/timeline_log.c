#include "page/timeline_log.h"

#define CHUNK_BYTES (32 << 10)

void timeline_log_put(struct timeline_log *log, const struct timeline_entry *entry)
{
    if (log->only_sums)
        timeline_overview_add(&log->overview, entry);
    else
        timeline_pack(&log->store, &log->packed, entry, CHUNK_BYTES);
}

void timeline_log_finish(struct timeline_log *log, int64_t end_ns)
{
    struct timeline_entry entry;
    if (!log->only_sums)
        return;
    timeline_overview_reach(&log->overview, end_ns);
    timeline_overview_close_steps(&log->overview);
    for (struct timeline_position at = {0};
         timeline_unpack(&log->store, &log->packed, &at, &entry);)
        timeline_overview_add(&log->overview, &entry);
    paged_free(&log->store);
    timeline_overview_finish(&log->overview);
}

bool timeline_log_next(struct timeline_log *log, struct timeline_position *position,
                       struct timeline_entry *entry)
{
    return log->only_sums ? timeline_overview_next(&log->overview, position, entry)
                          : timeline_unpack(&log->store, &log->packed, position, entry);
}

void timeline_log_free(struct timeline_log *log)
{
    vec_free(&log->packed.list.unsaved);
    paged_free(&log->store);
    timeline_overview_free(&log->overview);
}
