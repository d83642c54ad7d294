#include "page/timeline_log.h"

/* All at once, the move to the overview would stall a live trace until its rings overflow. */
#define SUMMED_AT_A_TIME 2

static void pack(struct timeline_log *log, const struct timeline_entry *entry)
{
    bytes *out = &log->packed;
    bytes_put_varint(out, timeline_zigzag(entry->time_ns - log->time_ns));
    bytes_put_varint(out, (uint64_t)entry->amount);
    bytes_put_varint(out, (uint64_t)entry->state << 2 | entry->is_point << 1 | entry->is_joined);
    bytes_put_varint(out, entry->thread);
    bytes_put_varint(out, entry->waker);
    bytes_put_varint(out, (uint64_t)entry->cpu + 1);
    log->time_ns = entry->time_ns;
}

static bool unpack(const bytes *packed, struct timeline_position *position,
                   struct timeline_entry *entry)
{
    if (position->at >= packed->count)
        return false;
    struct cursor cursor = {packed->items + position->at, packed->count - position->at};
    uint64_t change = cursor_varint(&cursor);
    position->time_ns += change & 1 ? -(int64_t)(change / 2) - 1 : (int64_t)(change / 2);
    entry->time_ns = position->time_ns;
    entry->amount = (int64_t)cursor_varint(&cursor);
    uint64_t state = cursor_varint(&cursor);
    entry->state = (uint32_t)(state >> 2);
    entry->is_point = state & 2;
    entry->is_joined = state & 1;
    entry->thread = (uint32_t)cursor_varint(&cursor);
    entry->waker = (uint32_t)cursor_varint(&cursor);
    entry->cpu = (int32_t)cursor_varint(&cursor) - 1;
    position->at = packed->count - cursor.left;
    return true;
}

static void sum_packed(struct timeline_log *log, int64_t most)
{
    struct timeline_entry entry;
    for (; most && unpack(&log->packed, &log->summed, &entry); most--)
        timeline_overview_add(&log->overview, &entry);
    if (most)
        vec_free(&log->packed);
}

void timeline_log_put(struct timeline_log *log, const struct timeline_entry *entry)
{
    if (!log->only_sums) {
        pack(log, entry);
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
    if (!log->only_sums)
        return unpack(&log->packed, position, entry);
    if (position->at == log->overview.sums.count)
        return false;
    *entry = log->overview.sums.items[position->at++];
    return true;
}

void timeline_log_free(struct timeline_log *log)
{
    vec_free(&log->packed);
    timeline_overview_free(&log->overview);
}
