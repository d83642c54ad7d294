#include "formats/perf_sample.h"

#include <linux/perf_event.h>

/* PERF_FORMAT_LOST, which older headers lack. */
#define FORMAT_LOST (1U << 4)

#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define IN_TRAILER \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | AFTER_ID | PERF_SAMPLE_IDENTIFIER)

/* Each of these fields takes eight bytes. */
static uint64_t bytes_of(uint64_t fields)
{
    return 8 * (uint64_t)__builtin_popcountll(fields);
}

/* perf sees to it that the id is in the same place for all the events of a file. */
static const struct perf_layout *layout_of(const struct perf_header *header, struct cursor body,
                                           bool is_sample)
{
    if (!header->layouts.count)
        return NULL;
    uint64_t type = header->layouts.items[0].sample_type;
    bool fixed = type & PERF_SAMPLE_IDENTIFIER;
    if (header->layouts.count == 1 || !(fixed || type & PERF_SAMPLE_ID))
        return &header->layouts.items[0];
    if (is_sample)
        cursor_take(&body, fixed ? 0 : bytes_of(type & BEFORE_ID));
    else
        cursor_take(&body, body.left - 8 - (fixed ? 0 : bytes_of(type & AFTER_ID)));
    const struct map_entry *entry = map_find(&header->layout_numbers, cursor_fixed(&body, 8));
    return entry ? &header->layouts.items[entry->number] : NULL;
}

/* From the tid to the CPU, which samples and trailers have in the same order. */
static struct perf_sample take_common(struct cursor *body, uint64_t type)
{
    struct perf_sample sample = {.pid = -1, .tid = -1, .time_ns = -1, .cpu = -1};
    if (type & PERF_SAMPLE_TID) {
        sample.pid = (int32_t)cursor_fixed(body, 4);
        sample.tid = (int32_t)cursor_fixed(body, 4);
    }
    if (type & PERF_SAMPLE_TIME)
        sample.time_ns = (int64_t)cursor_fixed(body, 8);
    cursor_take(body, bytes_of(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    if (type & PERF_SAMPLE_CPU) {
        sample.cpu = (int64_t)cursor_fixed(body, 4);
        cursor_take(body, 4);
    }
    return sample;
}

static void skip_array(struct cursor *body, uint64_t count, uint64_t each_bytes)
{
    cursor_take(body, count <= body->left ? count * each_bytes : UINT64_MAX);
}

static void skip_counters(struct cursor *body, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_fixed(body, 8) : 1;
    cursor_take(
        body, bytes_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
    skip_array(body, count, 8 + bytes_of(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

bool perf_sample_parse(const struct perf_header *header, struct cursor body,
                       struct perf_sample *sample)
{
    const struct perf_layout *layout = layout_of(header, body, true);
    if (!layout)
        return false;
    uint64_t type = layout->sample_type;
    cursor_take(&body, bytes_of(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)));
    *sample = take_common(&body, type);
    if (!layout->is_tracepoint || !(type & PERF_SAMPLE_RAW))
        return !body.failed;

    cursor_take(&body, bytes_of(type & PERF_SAMPLE_PERIOD));
    if (type & PERF_SAMPLE_READ)
        skip_counters(&body, layout->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        skip_array(&body, cursor_fixed(&body, 8), 8);
    uint64_t size = cursor_fixed(&body, 4);
    sample->raw = (struct cursor){.at = cursor_take(&body, size), .left = (size_t)size};
    return !body.failed;
}

struct perf_sample perf_sample_trailer(const struct perf_header *header, struct cursor body)
{
    const struct perf_layout *layout = layout_of(header, body, false);
    uint64_t type = layout && layout->sample_id_all ? layout->sample_type & IN_TRAILER : 0;
    bool fits = cursor_take(&body, body.left - bytes_of(type)) != NULL;
    return take_common(&body, fits ? type : 0);
}
