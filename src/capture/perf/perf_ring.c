#include "capture/perf/perf_ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"

/* A quarter of what kernel.perf_event_mlock_kb allows a user on each CPU. */
#define ALLOWED_BYTES ((size_t)128 * 1024)
#define SILENCE_NS (500 * MS)

static size_t mapped_bytes(size_t size)
{
    return (size_t)sysconf(_SC_PAGESIZE) + size;
}

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
    for (; fd >= 0; size /= 2) {
        void *pages = mmap(NULL, mapped_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (pages != MAP_FAILED) {
            *ring = (struct perf_ring){fd, pages, size, units_now_ns()};
            return true;
        }
        if (errno != EPERM || size <= ALLOWED_BYTES) {
            close(fd);
            break;
        }
    }
    return false;
}

bool perf_ring_enable(const struct perf_ring *ring, int fd)
{
    return (fd == ring->fd || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0) &&
           ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

void perf_ring_close(struct perf_ring *ring)
{
    if (ring->page) {
        munmap(ring->page, mapped_bytes(ring->size));
        close(ring->fd);
    }
    ring->page = NULL;
}

/* `data_offset` came in Linux 4.1. */
static const char *data_of(const struct perf_ring *ring)
{
    return (const char *)ring->page + mapped_bytes(0);
}

/* A 32-bit kernel's head wraps. */
static uint32_t used_bytes(const struct perf_ring *ring)
{
    return (uint32_t)(__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) -
                      ring->page->data_tail);
}

size_t perf_ring_copy(struct perf_ring *ring, bytes *out)
{
    uint64_t tail = ring->page->data_tail;
    size_t used = used_bytes(ring), offset = tail % ring->size;
    size_t first = used < ring->size - offset ? used : ring->size - offset;
    bytes_put(out, data_of(ring) + offset, first);
    bytes_put(out, data_of(ring), used - first);
    __atomic_store_n(&ring->page->data_tail, tail + used, __ATOMIC_RELEASE);
    return ring->size - used;
}

size_t perf_ring_drain(struct perf_ring *ring,
                       void (*take)(void *context, const struct perf_event_header *record),
                       void *context)
{
    struct perf_event_mmap_page *page = ring->page;
    const char *data = data_of(ring);
    uint64_t tail = page->data_tail;
    uint32_t used = used_bytes(ring);
    uint64_t joined[(UINT16_MAX + 1) / 8];
    for (uint64_t at = tail; at < tail + used;) {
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
    return ring->size - used;
}

/* An idle CPU is asked only once in each such time, because that wakes it. */
bool perf_ring_has_died(struct perf_ring *ring)
{
    uint64_t totals[3] = {0}; /* the count, the time enabled, and perhaps the time running */
    int64_t now_ns = units_now_ns();
    if (!ring->page || now_ns - ring->checked_ns < SILENCE_NS)
        return false;
    bool was_silent = ring->checked_tail == ring->page->data_tail;
    ring->checked_ns = now_ns;
    ring->checked_tail = ring->page->data_tail;
    if (!was_silent)
        return false;
    bool stands_still = read(ring->fd, totals, sizeof(totals)) < 0 || totals[1] == ring->enabled_ns;
    ring->enabled_ns = totals[1];
    return stands_still;
}
