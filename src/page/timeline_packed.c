#include "page/timeline_packed.h"

size_t timeline_pack(struct paged *store, struct timeline_packed *packed,
                     const struct timeline_entry *entry, size_t chunk_bytes)
{
    bytes out = packed->list.unsaved; /* a copy, which the stores of bytes cannot alias */
    bytes_put_varint(&out, timeline_zigzag(entry->time_ns - packed->time_ns));
    bytes_put_varint(&out, (uint64_t)entry->amount);
    bytes_put_varint(&out, (uint64_t)entry->state << 2 | entry->is_point << 1 | entry->is_joined);
    bytes_put_varint(&out, entry->thread);
    bytes_put_varint(&out, entry->waker);
    bytes_put_varint(&out, (uint64_t)entry->cpu + 1);
    size_t size = out.count - packed->list.unsaved.count;
    packed->list.unsaved = out;
    packed->time_ns = entry->time_ns;
    if (out.count >= chunk_bytes)
        paged_list_save(store, &packed->list);
    return size;
}

bool timeline_unpack(struct paged *store, const struct timeline_packed *packed,
                     struct timeline_position *position, struct timeline_entry *entry)
{
    if (!position->has_begun)
        paged_list_rewind(&position->reader, store, &packed->list);
    position->has_begun = paged_list_has_more(&position->reader);
    if (!position->has_begun) {
        paged_list_reader_free(&position->reader);
        position->time_ns = 0;
        return false;
    }
    struct cursor *chunk = &position->reader.chunk;
    const uint8_t *at = chunk->at;
    uint64_t change = load_varint(&at);
    position->time_ns += change & 1 ? -(int64_t)(change / 2) - 1 : (int64_t)(change / 2);
    entry->time_ns = position->time_ns;
    entry->amount = (int64_t)load_varint(&at);
    uint64_t state = load_varint(&at);
    entry->state = (uint32_t)(state >> 2);
    entry->is_point = state & 2;
    entry->is_joined = state & 1;
    entry->thread = (uint32_t)load_varint(&at);
    entry->waker = (uint32_t)load_varint(&at);
    entry->cpu = (int32_t)load_varint(&at) - 1;
    cursor_take(chunk, (uint64_t)(at - chunk->at));
    return true;
}
