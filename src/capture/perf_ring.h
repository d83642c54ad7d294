/* A perf event's ring, as perf_event_open(2) describes it. A zeroed one is closed. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct perf_ring {
    int fd;
    struct perf_event_mmap_page *page; /* NULL while it is closed */
    size_t size;
};

/* The event's times are on CLOCK_MONOTONIC. Returns a descriptor, or -1 with errno set. */
int perf_ring_open_event(struct perf_event_attr attribute, int32_t tid, int cpu);

/* Takes over `fd`, which may be -1. `size` is a power of two; the ring is smaller if the limit on
 * locked memory demands it. False sets errno. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_close(struct perf_ring *ring);

/* Returns how many bytes were free before it. */
size_t perf_ring_drain(struct perf_ring *ring,
                       void (*take)(void *context, const struct perf_event_header *record),
                       void *context);
