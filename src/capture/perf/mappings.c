#include "capture/perf/mappings.h"

#include "base/memory.h"
#include "base/util.h"
#include "capture/deferred_event.h"

#define RING_BYTES ((size_t)256 * 1024)

/* The layout in perf_event_open(2). The older record has its path where `major` is. */
struct mmap2 {
    struct perf_ids ids;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

static bool open_ring(const struct mappings *mappings, struct perf_ring *ring, int cpu)
{
    struct perf_event_attr attribute = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
    };
    return perf_ring_map(ring, perf_features_open(&mappings->feed->perf, attribute, -1, cpu),
                         RING_BYTES / (mappings->small ? 4 : 1));
}

bool mappings_follow(struct mappings *mappings, const proc_cpu_list *online)
{
    bool opened = true;
    for (int cpu = 0; cpu < max64(proc_cpu_limit(online), (int64_t)mappings->rings.count); cpu++) {
        struct perf_ring *ring = vec_at(&mappings->rings, cpu);
        if (!proc_is_online(online, cpu) || perf_ring_has_died(ring))
            perf_ring_close(ring);
        if (proc_is_online(online, cpu) && !ring->page)
            opened &= open_ring(mappings, ring, cpu);
    }
    return opened;
}

static struct mapping *copy_mapping(const struct mmap2 *record, int64_t realtime_ns)
{
    bool is_old = record->ids.header.type == PERF_RECORD_MMAP;
    const char *path = is_old ? (const char *)&record->major : record->path;
    size_t size = strlen(path) + 1;
    struct mapping *mapping = memory_zeroed(1, sizeof(*mapping) + size);
    *mapping = (struct mapping){.start = record->start,
                                .end = record->start + record->length,
                                .offset = record->offset,
                                .path = memcpy(mapping + 1, path, size),
                                .inode = is_old ? 0 : record->inode,
                                .realtime_ns = realtime_ns};
    return mapping;
}

/* A process outside our pid namespace has the id 0. */
void mappings_decode(struct feed *feed, const struct perf_event_header *header)
{
    const struct perf_ids *record = (const void *)header;
    struct event event = {feed_perf_time(feed, perf_record_time(header)),
                          .tid = (int32_t)record->pid};
    if (event.tid <= 0)
        return;
    if (header->type == PERF_RECORD_MMAP2 || header->type == PERF_RECORD_MMAP) {
        event.kind = DEFERRED_MAPPING;
        deferred_wrap(&event, copy_mapping((const struct mmap2 *)record,
                                           event.time_ns + feed->realtime_offset_ns));
    } else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
        event.kind = DEFERRED_PROCESS_EXEC;
    } else if (header->type == PERF_RECORD_FORK && record->pid != record->other) {
        event.kind = DEFERRED_PROCESS_FORK;
        event.current = (int32_t)record->other;
    }
    if (event.kind)
        feed_add_to_tasks(feed, event);
}

static bool drain(void *context, int cpu, struct chunk *chunk)
{
    struct mappings *mappings = context;
    if ((size_t)cpu >= mappings->rings.count || !mappings->rings.items[cpu].page)
        return true;
    chunk_begin(chunk, PIECE_RECORDS);
    perf_ring_copy(&mappings->rings.items[cpu], &chunk->data);
    chunk_end(chunk);
    return true;
}

static void decode(void *context, struct piece *piece)
{
    struct mappings *mappings = context;
    perf_records_each (record, piece_contents(piece), piece->size) {
        mappings->has_lost |= record->type == PERF_RECORD_LOST;
        mappings_decode(mappings->feed, record);
    }
}

struct rings mappings_rings(struct mappings *mappings)
{
    return (struct rings){drain, decode, mappings};
}

void mappings_free(struct mappings *mappings)
{
    vec_each (ring, &mappings->rings)
        perf_ring_close(ring);
    vec_free(&mappings->rings);
}
