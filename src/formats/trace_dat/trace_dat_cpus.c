#include "formats/trace_dat/trace_dat_cpus.h"

#include <inttypes.h>

#include "formats/trace_dat/trace_dat_pages.h"

#define LEAST_PAGE_BYTES 256
#define MOST_PAGE_BYTES (8 << 20)

static uint64_t aligned(const struct dat_buffer *buffer, uint64_t offset)
{
    return (offset + buffer->page_size - 1) & ~(buffer->page_size - 1);
}

/* The CPUs' pages follow each other, from the buffer's start to its end. */
static bool is_table_sound(const struct dat_file *file, const struct dat_buffer *buffer)
{
    uint64_t spare = buffer->is_compressed ? 4 : 0; /* a size may leave out the count of chunks */
    uint64_t at = buffer->start;
    uint64_t cpu = 0;
    vec_each (extent, &buffer->cpus) {
        if (extent->cpu < cpu || extent->cpu >= EVENT_MAX_CPUS ||
            (file->cpu_count && extent->cpu >= file->cpu_count))
            return false;
        cpu = extent->cpu + 1;
        if (!extent->size)
            continue;
        if (extent->offset < at || extent->offset > aligned(buffer, at + spare) ||
            extent->size > INT64_MAX - extent->offset ||
            (!buffer->is_compressed && (extent->offset | extent->size) % buffer->page_size))
            return false;
        at = extent->offset + extent->size;
    }
    uint64_t end = buffer->end ? buffer->end : file->size;
    return end <= aligned(buffer, at + spare) && (at <= end || !buffer->end);
}

/* The CPU whose idle task is in one of the page's switches, or -1. */
static int64_t find_idle_task(const struct dat_pages *pages)
{
    vec_each (record, &pages->records) {
        struct tracepoint point;
        if (!tracing_data_decode(pages->file->tracing, NULL, record->data, record->size, &point) ||
            point.kind != TRACEPOINT_SWITCH || (point.prev.tid && point.task.tid))
            continue;
        const char *number =
            after_prefix((point.prev.tid ? point.task : point.prev).comm.start, "swapper/");
        if (number)
            return strtol(number, NULL, 10);
    }
    return -1;
}

/* The pages at `offset` that are of one CPU. They end with their chunks; or, if they have none,
 * where time goes back or another idle task shows. */
static struct dat_extent find_extent(const struct dat_file *file, const struct dat_buffer *buffer,
                                     uint64_t offset, uint64_t end)
{
    struct dat_pages pages = {file, buffer, {.offset = offset, end - offset, true}};
    int64_t cpu = -1;
    int64_t time_ns = 0;
    while (dat_pages_next(&pages) != DAT_PAGE_NONE) {
        int64_t idle = find_idle_task(&pages);
        int64_t page_ns = pages.records.count ? pages.records.items->time_ns : time_ns;
        if (!buffer->is_compressed && pages.offset > offset &&
            (page_ns < time_ns || (cpu >= 0 && idle >= 0 && idle != cpu))) {
            end = pages.offset;
            break;
        }
        cpu = cpu < 0 ? idle : cpu;
        time_ns = page_ns;
        if (pages.chunks && pages.chunks == pages.stated_chunks && !pages.unread.left) {
            end = pages.next < end ? pages.next : end;
            break;
        }
    }
    dat_pages_free(&pages);
    return (struct dat_extent){(uint64_t)cpu, offset, end - offset};
}

static uint64_t skip_empty_cpus(const struct dat_file *file, const struct dat_buffer *buffer,
                                uint64_t cpu)
{
    bool is_top = buffer == file->buffers.items && (!buffer->name || !*buffer->name);
    while (is_top && cpu < file->stats.count && file->stats.items[cpu].is_empty)
        cpu++;
    return cpu;
}

static void rebuild_table(const struct dat_file *file, struct dat_buffer *buffer)
{
    bool is_whole = buffer->end && buffer->end <= file->size;
    uint64_t end = is_whole ? buffer->end : file->size;
    uint64_t count = file->cpu_count && file->cpu_count <= EVENT_MAX_CPUS ? file->cpu_count : 0;
    uint64_t limit = count ? count : EVENT_MAX_CPUS;
    uint64_t cpu = skip_empty_cpus(file, buffer, 0);
    buffer->cpus.count = 0;
    for (uint64_t at = aligned(buffer, buffer->start); at < end && cpu < limit;) {
        struct dat_extent extent = find_extent(file, buffer, at, end);
        extent.cpu = extent.cpu >= cpu && extent.cpu < limit ? extent.cpu : cpu;
        at = aligned(buffer, at + extent.size);
        extent.is_cut = !is_whole && at >= end;
        vec_push(&buffer->cpus, extent);
        cpu = skip_empty_cpus(file, buffer, extent.cpu + 1);
    }
    for (; !is_whole && cpu < count; cpu = skip_empty_cpus(file, buffer, cpu + 1))
        vec_push(&buffer->cpus, (struct dat_extent){cpu, .is_cut = true});
}

void dat_cpus_settle(const struct dat_file *file, struct dat_buffer *buffer)
{
    bool has_pages = buffer->start && buffer->page_size >= LEAST_PAGE_BYTES &&
                     buffer->page_size <= MOST_PAGE_BYTES &&
                     !(buffer->page_size & (buffer->page_size - 1));
    bool is_sound = has_pages && is_table_sound(file, buffer);
    if (!has_pages)
        buffer->cpus.count = 0;
    else if (!is_sound)
        rebuild_table(file, buffer);
    bool is_cut = buffer->offset >= file->size || buffer->start > file->size;
    vec_each (extent, &buffer->cpus) {
        uint64_t left = extent->offset < file->size ? file->size - extent->offset : 0;
        extent->is_cut |= extent->size > left;
        extent->size = extent->size < left ? extent->size : left;
        is_cut |= extent->is_cut;
    }
    if (is_cut) {
        file->source->info.truncated = true;
        source_warn(file->source,
                    "%s is cut off at byte %" PRIu64
                    "; this is what it holds, and a CPU is unknown where its events are missing",
                    file->name, file->size);
    } else if (!is_sound) {
        file->source->info.damaged_parts++;
        source_warn(file->source,
                    "%s: the table of CPUs for the pages at byte %" PRIu64
                    " is cut off or damaged, so their CPUs are told from the pages themselves",
                    file->name, buffer->offset);
    }
}
