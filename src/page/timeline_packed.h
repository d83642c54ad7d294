/* A timeline's entries in a few bytes each, to be read back in order. */
#pragma once

#include "base/bytes.h"
#include "page/timeline_entry.h"

/* A zeroed one is empty. */
struct timeline_packed {
    bytes data;
    int64_t time_ns; /* of the last one */
};

/* A zeroed one is before the first entry. */
struct timeline_position {
    size_t at;
    int64_t time_ns;
    size_t step; /* in an overview */
};

void timeline_pack(struct timeline_packed *packed, const struct timeline_entry *entry);
/* False after the last. */
bool timeline_unpack(const struct timeline_packed *packed, struct timeline_position *position,
                     struct timeline_entry *entry);

/* Small magnitudes of either sign make short varints. */
static inline uint64_t timeline_zigzag(int64_t value)
{
    return value < 0 ? 2 * (uint64_t)-value - 1 : 2 * (uint64_t)value;
}
