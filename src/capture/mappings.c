#include "capture/mappings.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "capture/parcel.h"

/* Half of what kernel.perf_event_mlock_kb allows a user on each CPU. */
#define RING_BYTES ((size_t)256 * 1024)

/* The layouts in perf_event_open(2). Each record ends with its time. */
struct ids {
    struct perf_event_header header;
    uint32_t pid, other; /* the tid, or at a fork the parent's pid */
};

struct mmap2 {
    struct ids ids;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

static size_t mapped_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE) + RING_BYTES;
}

static void close_ring(struct mapping_ring *ring)
{
    if (ring->pages) {
        munmap(ring->pages, mapped_bytes());
        close(ring->fd);
    }
    ring->pages = NULL;
}

static bool open_ring(struct mapping_ring *ring, int cpu)
{
    struct perf_event_attr attribute = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attribute),
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    ring->fd = (int)syscall(SYS_perf_event_open, &attribute, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (ring->fd < 0)
        return false;
    void *pages = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (pages == MAP_FAILED)
        close(ring->fd);
    else
        ring->pages = pages;
    return ring->pages != NULL;
}

bool mappings_follow(struct mappings *mappings, const proc_cpu_list *online)
{
    bool opened = true;
    size_t next = 0;
    for (size_t cpu = 0; next < online->count || cpu < mappings->rings.count; cpu++) {
        struct mapping_ring *ring = vec_at(&mappings->rings, cpu);
        bool is_online = next < online->count && online->items[next].cpu == (int)cpu;
        next += is_online;
        if (!is_online)
            close_ring(ring);
        else if (!ring->pages)
            opened &= open_ring(ring, (int)cpu);
    }
    return opened;
}

static struct mapping *copy_mapping(const struct mmap2 *record, int64_t realtime_ns)
{
    size_t size = strlen(record->path) + 1;
    struct mapping *mapping = memory_zeroed(1, sizeof(*mapping) + size);
    *mapping = (struct mapping){.start = record->start,
                                .end = record->start + record->length,
                                .offset = record->offset,
                                .path = memcpy(mapping + 1, record->path, size),
                                .inode = record->inode,
                                .realtime_ns = realtime_ns};
    return mapping;
}

static void take_record(struct mappings *mappings, const struct ids *record)
{
    const struct perf_event_header *header = &record->header;
    struct event event = {.tid = (int32_t)record->pid};
    memcpy(&event.time_ns, (const char *)record + header->size - 8, 8);
    if (header->type == PERF_RECORD_MMAP2) {
        event.kind = PARCEL_MAPPING;
        parcel_wrap(&event, copy_mapping((const struct mmap2 *)record,
                                         event.time_ns + mappings->realtime_offset_ns));
    } else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
        event.kind = PARCEL_PROCESS_EXEC;
    } else if (header->type == PERF_RECORD_FORK && record->pid != record->other) {
        event.kind = PARCEL_PROCESS_FORK;
        event.current = (int32_t)record->other;
    }
    if (event.kind)
        feed_add(mappings->feed, event);
}

static bool drain_ring(struct mappings *mappings, struct perf_event_mmap_page *page)
{
    const char *data = (const char *)page + page->data_offset;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    uint64_t record[(UINT16_MAX + 1) / 8];
    bool whole = true;
    for (uint64_t at = page->data_tail; at < head;) {
        size_t offset = at % RING_BYTES;
        const struct perf_event_header *header = (const void *)(data + offset);
        size_t first = (size_t)min64(header->size, (int64_t)(RING_BYTES - offset));
        memcpy(record, header, first);
        memcpy((char *)record + first, data, header->size - first);
        take_record(mappings, (const void *)record);
        whole &= header->type != PERF_RECORD_LOST;
        at += header->size;
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
    return whole;
}

bool mappings_drain(struct mappings *mappings)
{
    bool whole = true;
    vec_each (ring, &mappings->rings)
        if (ring->pages)
            whole &= drain_ring(mappings, ring->pages);
    return whole;
}

void mappings_free(struct mappings *mappings)
{
    vec_each (ring, &mappings->rings)
        close_ring(ring);
    vec_free(&mappings->rings);
}
