/* A perf event's ring, as perf_event_open(2) describes it. A zeroed one is closed. */
#pragma once

#include <linux/perf_event.h>

#include "base/bytes.h"

struct perf_ring {
    int fd;
    struct perf_event_mmap_page *page; /* NULL while it is closed */
    size_t size;
    int64_t checked_ns;
    uint64_t checked_tail, enabled_ns;
};

/* The layouts of records about tasks. */
struct perf_ids {
    struct perf_event_header header;
    uint32_t pid, other; /* the tid; or in a `struct perf_task`, the parent's pid */
};

struct perf_task {
    struct perf_ids ids;
    uint32_t tid, parent_tid;
};

static inline struct cursor perf_record_body(const struct perf_event_header *record)
{
    return (struct cursor){.at = (const uint8_t *)(record + 1),
                           .left = record->size - sizeof(*record),
                           .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
}

/* Any record but a sample ends with it, in all our events. */
static inline uint64_t perf_record_time(const struct perf_event_header *record)
{
    return ((const uint64_t *)record)[record->size / 8 - 1];
}

/* Takes over `fd`, which may be -1. `size` is a power of two; the ring is smaller if the limit on
 * locked memory demands it. False sets errno. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size);
/* Starts an event that writes to the ring: its own, or another on its CPU. False sets errno. */
bool perf_ring_enable(const struct perf_ring *ring, int fd);
void perf_ring_close(struct perf_ring *ring);

/* A CPU that was offline only between two readings of /proc/stat has dropped its events for good,
 * and their time stands still. For a CPU's event that has PERF_FORMAT_TOTAL_TIME_ENABLED. */
bool perf_ring_has_died(struct perf_ring *ring);

/* For records that lie one after the other, as in a chunk. */
#define perf_records_each(record, start, bytes) \
    for (const struct perf_event_header *(record) = (const void *)(start); \
         (const uint8_t *)(record) < (const uint8_t *)(start) + (bytes); \
         (record) = (const void *)((const uint8_t *)(record) + (record)->size))

/* Moves its records to the end of `out`. Both return how many bytes were free before. */
size_t perf_ring_copy(struct perf_ring *ring, bytes *out);
size_t perf_ring_drain(struct perf_ring *ring,
                       void (*take)(void *context, const struct perf_event_header *record),
                       void *context);
