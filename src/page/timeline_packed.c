#include "page/timeline_packed.h"

void timeline_pack(struct timeline_packed *packed, const struct timeline_entry *entry)
{
    bytes *out = &packed->data;
    bytes_put_varint(out, timeline_zigzag(entry->time_ns - packed->time_ns));
    bytes_put_varint(out, (uint64_t)entry->amount);
    bytes_put_varint(out, (uint64_t)entry->state << 2 | entry->is_point << 1 | entry->is_joined);
    bytes_put_varint(out, entry->thread);
    bytes_put_varint(out, entry->waker);
    bytes_put_varint(out, (uint64_t)entry->cpu + 1);
    packed->time_ns = entry->time_ns;
}

bool timeline_unpack(const struct timeline_packed *packed, struct timeline_position *position,
                     struct timeline_entry *entry)
{
    if (position->at >= packed->data.count)
        return false;
    struct cursor cursor = {packed->data.items + position->at, packed->data.count - position->at};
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
    position->at = packed->data.count - cursor.left;
    return true;
}
