/* A timeline's entries in a few bytes each, to be read back in order. */
#pragma once

#include "base/paged_list.h"
#include "page/timeline_entry.h"

/* A zeroed one is empty. */
struct timeline_packed {
    struct paged_list list;
    int64_t time_ns; /* of the last one */
};

/* A zeroed one is before the first entry. It holds memory until the last has been passed. */
struct timeline_position {
    struct paged_list_reader reader;
    bool has_begun;
    int64_t time_ns;
    size_t step; /* in an overview */
};

/* Saves what is unsaved once that is `chunk_bytes`. Returns the bytes that the entry takes. */
size_t timeline_pack(struct paged *store, struct timeline_packed *packed,
                     const struct timeline_entry *entry, size_t chunk_bytes);
/* False after the last, and the position is then before the first again. */
bool timeline_unpack(struct paged *store, const struct timeline_packed *packed,
                     struct timeline_position *position, struct timeline_entry *entry);

/* Small magnitudes of either sign make short varints. */
static inline uint64_t timeline_zigzag(int64_t value)
{
    return value < 0 ? 2 * (uint64_t)-value - 1 : 2 * (uint64_t)value;
}
