#include "capture/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>

#include <unistd.h>

#include "base/util.h"

/* A quarter of what kernel.perf_event_mlock_kb allows a user on each CPU. */
#define ALLOWED_BYTES ((size_t)128 * 1024)

static size_t mapped_bytes(size_t size)
{
    return (size_t)sysconf(_SC_PAGESIZE) + size;
}

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
    for (; fd >= 0; size /= 2) {
        void *pages = mmap(NULL, mapped_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (pages != MAP_FAILED) {
            *ring = (struct perf_ring){fd, pages, size};
            return true;
        }
        if (errno != EPERM || size <= ALLOWED_BYTES) {
            close(fd);
            break;
        }
    }
    return false;
}

void perf_ring_close(struct perf_ring *ring)
{
    if (ring->page) {
        munmap(ring->page, mapped_bytes(ring->size));
        close(ring->fd);
    }
    ring->page = NULL;
}

size_t perf_ring_drain(struct perf_ring *ring,
                       void (*take)(void *context, const struct perf_event_header *record),
                       void *context)
{
    struct perf_event_mmap_page *page = ring->page;
    const char *data = (const char *)page + page->data_offset;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    size_t free_bytes = ring->size - (size_t)(head - page->data_tail);
    uint64_t joined[(UINT16_MAX + 1) / 8];
    for (uint64_t at = page->data_tail; at < head;) {
        size_t offset = at % ring->size, first = ring->size - offset;
        const struct perf_event_header *record = (const void *)(data + offset);
        at += record->size;
        if (record->size > first) {
            memcpy((char *)joined + first, data, record->size - first);
            record = memcpy(joined, record, first);
        }
        take(context, record);
        __atomic_store_n(&page->data_tail, at, __ATOMIC_RELEASE);
    }
    return free_bytes;
}
