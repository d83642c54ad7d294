#include "capture/bpf/bpf_ring.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "capture/prerequisite.h"

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

int bpf_ring_create_map(size_t size)
{
    return bpf_map_create(BPF_MAP_TYPE_RINGBUF, "cpuwhy_ring", 0, 0, (__u32)size, NULL);
}

static void *map_pages(int fd, size_t size, int protection, size_t offset)
{
    void *pages = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
}

bool bpf_ring_open(struct bpf_ring *ring, size_t size, struct error *error)
{
    *ring = (struct bpf_ring){.fd = bpf_ring_create_map(size), .size = size};
    if (ring->fd >= 0)
        ring->consumer = map_pages(ring->fd, page_size(), PROT_READ | PROT_WRITE, 0);
    if (ring->consumer)
        ring->producer = map_pages(ring->fd, page_size() + 2 * size, PROT_READ, page_size());
    if (ring->producer)
        return true;
    if (prerequisite_check_locked_memory(error))
        error_set(error, "cannot make a ring of %zu KiB: %s; try a smaller --buffer", size / 1024,
                  strerror(errno));
    bpf_ring_close(ring);
    return false;
}

void bpf_ring_close(struct bpf_ring *ring)
{
    if (ring->producer)
        munmap((void *)ring->producer, page_size() + 2 * ring->size);
    if (ring->consumer)
        munmap(ring->consumer, page_size());
    if (ring->size && ring->fd >= 0)
        close(ring->fd);
    *ring = (struct bpf_ring){0};
}

unsigned long bpf_ring_end(const struct bpf_ring *ring)
{
    return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

bool bpf_ring_drain(struct bpf_ring *ring, unsigned long end, bpf_consumer *consume, void *context)
{
    const char *data = (const char *)ring->producer + page_size();
    unsigned long at = *ring->consumer;
    for (int spins = 0; (long)(end - at) > 0 && spins < BPF_RING_SPINS;) {
        const char *header = data + (at & (ring->size - 1));
        uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (length & BPF_RINGBUF_BUSY_BIT) {
            spins++;
            continue;
        }
        size_t size = ((length & ~BPF_RINGBUF_DISCARD_BIT) + 7) & ~7U;
        if (!(length & BPF_RINGBUF_DISCARD_BIT))
            consume(context, header + BPF_RINGBUF_HDR_SZ, size);
        at += BPF_RINGBUF_HDR_SZ + size;
    }
    __atomic_store_n(ring->consumer, at, __ATOMIC_RELEASE);
    return (long)(end - at) <= 0;
}
