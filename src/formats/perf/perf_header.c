#include "formats/perf/perf_header.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/perf/perf_features.h"
#include "formats/perf/perf_sample.h"

#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define SECTION_BYTES 16
/* A kernel has some 3,000 tracepoints, and each id took perf a file descriptor. */
#define MAX_ATTRIBUTES 16384
#define MAX_IDS 4194304
/* Of the bit-fields after read_format. */
enum {
    INHERIT_BIT = 1,
    EXCLUDE_USER_BIT = 4,
    EXCLUDE_KERNEL_BIT = 5,
    FREQ_BIT = 10,
    SAMPLE_ID_ALL_BIT = 18,
    WRITE_BACKWARD_BIT = 27,
};

struct section {
    uint64_t offset, size;
};

bool perf_header_recognised(const uint8_t *data, size_t size)
{
    return size >= 8 && (memcmp(data, "PERFILE2", 8) == 0 || memcmp(data, "2ELIFREP", 8) == 0);
}

bool perf_header_is_for_pipes(const uint8_t *data, size_t size)
{
    return size >= PIPE_HEADER_BYTES && load_fixed(data + 8, 8, *data == '2') == PIPE_HEADER_BYTES;
}

bool perf_header_exceeds(const struct input *input, uint64_t offset, unsigned limit,
                         const char *what, struct error *error)
{
    return error_set(error,
                     "%s exceeds the limit of %u %s at byte %" PRIu64
                     ", and is probably damaged; copy it again, or record it again",
                     input->name, limit, what, offset);
}

static bool has_flag(const struct perf_header *header, uint64_t flags, unsigned bit)
{
    return flags >> (header->big_endian ? 63 - bit : bit) & 1;
}

/* Attributes have grown over the years; what an old one lacks reads as 0. Returns its size. */
static uint64_t add_layout(struct perf_header *header, struct cursor attribute)
{
    struct perf_layout layout = {.type = (uint32_t)cursor_fixed(&attribute, 4)};
    layout.is_tracepoint = layout.type == PERF_TYPE_TRACEPOINT;
    uint64_t size = cursor_fixed(&attribute, 4);
    size = size ? size : PERF_ATTR_SIZE_VER0;
    if (size >= PERF_ATTR_SIZE_VER0 && size - 8 < attribute.left)
        attribute.left = (size_t)size - 8;
    layout.config = cursor_fixed(&attribute, 8);
    layout.interval = cursor_fixed(&attribute, 8);
    layout.sample_type = cursor_fixed(&attribute, 8);
    layout.read_format = cursor_fixed(&attribute, 8);
    uint64_t flags = cursor_fixed(&attribute, 8);
    layout.sample_id_all = has_flag(header, flags, SAMPLE_ID_ALL_BIT);
    layout.inherits = has_flag(header, flags, INHERIT_BIT);
    layout.traits = has_flag(header, flags, FREQ_BIT) * TRAIT_FREQUENCY |
                    has_flag(header, flags, WRITE_BACKWARD_BIT) * TRAIT_OVERWRITTEN |
                    has_flag(header, flags, EXCLUDE_USER_BIT) * TRAIT_NO_USER |
                    has_flag(header, flags, EXCLUDE_KERNEL_BIT) * TRAIT_NO_KERNEL;
    layout.is_dummy = layout.type == PERF_TYPE_SOFTWARE && layout.config == PERF_COUNT_SW_DUMMY;
    layout.is_off_cpu =
        layout.type == PERF_TYPE_SOFTWARE && layout.config == PERF_COUNT_SW_BPF_OUTPUT;
    bool is_counter = !layout.is_dummy && !layout.is_off_cpu;
    layout.is_sampled = layout.interval && !layout.is_tracepoint && is_counter;
    layout.is_member = !layout.interval && is_counter && layout.read_format & PERF_FORMAT_GROUP &&
                       header->has_group_read;
    if (layout.interval)
        header->has_group_read = layout.is_sampled && layout.sample_type & PERF_SAMPLE_READ;
    header->has_off_cpu |= layout.is_off_cpu;
    header->has_profile |= layout.is_sampled || layout.is_off_cpu;
    header->has_unordered_cpus |= layout.traits & TRAIT_OVERWRITTEN;
    if (cursor_take(&attribute, 32)) /* from wakeup_events to branch_sample_type */
        layout.user_registers = cursor_fixed(&attribute, 8);
    if (cursor_take(&attribute, 20)) /* from sample_stack_user to aux_watermark */
        layout.most_frames = (unsigned)cursor_fixed(&attribute, 2);
    if (!layout.most_frames)
        layout.most_frames = PERF_MAX_STACK_DEPTH;
    perf_sample_plan(&layout);
    header->has_callchains |= layout.is_tracepoint && layout.sample_type & PERF_SAMPLE_CALLCHAIN;
    vec_push(&header->layouts, layout);
    memset(header->recent_ids, 0, sizeof(header->recent_ids));
    return size;
}

/* Those of the last layout. */
static bool add_ids(struct perf_header *header, const struct input *input, uint64_t offset,
                    struct cursor ids, struct error *error)
{
    header->id_count += ids.left / 8;
    if (header->layouts.count > MAX_ATTRIBUTES)
        return perf_header_exceeds(input, offset, MAX_ATTRIBUTES, "event attributes", error);
    if (header->id_count > MAX_IDS)
        return perf_header_exceeds(input, offset, MAX_IDS, "event ids", error);
    while (ids.left >= 8)
        map_put(&header->layout_numbers, cursor_fixed(&ids, 8))->number =
            (int64_t)header->layouts.count - 1;
    return true;
}

bool perf_header_add_attribute(struct perf_header *header, const struct input *input,
                               struct cursor attribute, struct error *error)
{
    if (!cursor_take(&attribute, add_layout(header, attribute)))
        attribute.left = 0;
    return add_ids(header, input, input->offset, attribute, error);
}

static struct section take_section(struct cursor *cursor)
{
    uint64_t offset = cursor_fixed(cursor, 8);
    return (struct section){offset, cursor_fixed(cursor, 8)};
}

/* The cursor points into `buffer`. */
static bool load(const struct perf_header *header, const struct input *input,
                 struct section section, bytes *buffer, struct cursor *cursor, struct error *error)
{
    ssize_t got = -1;
    if (section.size > (uint64_t)PERF_MAX_SECTION_MIB << 20)
        return perf_header_exceeds(input, section.offset, PERF_MAX_SECTION_MIB, "MiB in a section",
                                   error);
    errno = 0;
    if (section.offset <= INT64_MAX / 2) {
        vec_reserve(buffer, (size_t)section.size + 1);
        got = pread(input->fd, buffer->items, (size_t)section.size, (off_t)section.offset);
    }
    if (got < 0 || (uint64_t)got != section.size)
        return error_set(
            error,
            "%s is cut off or damaged: the attributes of its events, at byte %llu, are "
            "missing; copy it again, or record it again",
            input->name, (unsigned long long)section.offset);
    *cursor =
        (struct cursor){.at = buffer->items, .left = (size_t)got, .big_endian = header->big_endian};
    return true;
}

static bool read_attributes(struct perf_header *header, const struct input *input,
                            struct section all, uint64_t entry_bytes, struct error *error)
{
    bytes buffers[2] = {0};
    struct cursor entries = {0};
    bool done = load(header, input, all, &buffers[0], &entries, error);
    while (done && entries.left >= entry_bytes) {
        struct cursor ids = {0};
        add_layout(header, entries);
        cursor_take(&entries, entry_bytes - SECTION_BYTES);
        struct section place = take_section(&entries);
        done = load(header, input, place, &buffers[1], &ids, error) &&
               add_ids(header, input, place.offset, ids, error);
    }
    vec_free(&buffers[0]);
    vec_free(&buffers[1]);
    return done;
}

/* After the data comes a section for each bit that is set. The file may be cut off before or among
 * them. Those past the architecture only add detail. */
static void read_features(struct perf_header *header, const struct input *input, uint64_t bits)
{
    bytes buffer = {0};
    struct section entry = {header->data_end, SECTION_BYTES};
    struct error ignored;
    for (unsigned feature = 0; !header->missing_at && feature <= FEATURE_SAMPLE_TIME; feature++) {
        struct cursor cursor = {0};
        if (!(bits >> feature & 1))
            continue;
        bool is_listed = load(header, input, entry, &buffer, &cursor, &ignored);
        struct section place = is_listed ? take_section(&cursor) : entry;
        if (!is_listed || !load(header, input, place, &buffer, &cursor, &ignored)) {
            header->missing_at = place.offset ? place.offset : entry.offset;
            header->is_short = feature <= FEATURE_NRCPUS;
        } else if (feature == FEATURE_TRACING_DATA) {
            perf_features_add_tracing(header, place.offset, cursor);
        } else {
            perf_features_add(header, feature, cursor);
        }
        entry.offset += SECTION_BYTES;
    }
    vec_free(&buffer);
}

/* simpleperf's feature 129 lists its events in lines of NAME,TYPE,CONFIG. `bitmap` is at the second
 * of the four words. */
static void find_bare_switch(struct perf_header *header, const struct input *input, uint64_t first,
                             struct cursor bitmap)
{
    static const char key[] = "sched:sched_switch,2,";
    uint64_t second = cursor_fixed(&bitmap, 8);
    uint64_t third = cursor_fixed(&bitmap, 8);
    int before = __builtin_popcountll(first) + __builtin_popcountll(second) + (int)(third & 1);
    struct section entry = {header->data_end + (uint64_t)before * SECTION_BYTES, SECTION_BYTES};
    bytes buffer = {0};
    struct cursor cursor = {0};
    struct error ignored;
    if (third & 2 && load(header, input, entry, &buffer, &cursor, &ignored) &&
        load(header, input, take_section(&cursor), &buffer, &cursor, &ignored)) {
        buffer.items[cursor.left] = '\0';
        const char *line = memmem(buffer.items, cursor.left, key, strlen(key));
        vec_each (layout, &header->layouts) {
            layout->is_bare_switch = line && layout->is_tracepoint &&
                                     layout->config == strtoull(line + strlen(key), NULL, 10);
            layout->is_plain &= !layout->is_bare_switch;
        }
    }
    vec_free(&buffer);
}

bool perf_header_read(struct perf_header *header, struct input *input, struct error *error)
{
    header->big_endian = input_data(input)[0] == '2';
    struct cursor cursor = {.at = input_data(input) + 8,
                            .left = input_left(input) - 8,
                            .big_endian = header->big_endian};
    header->pipe_mode = cursor_fixed(&cursor, 8) == PIPE_HEADER_BYTES;
    header->data_end = UINT64_MAX;
    if (header->pipe_mode)
        return input_discard(input, PIPE_HEADER_BYTES, error);

    uint64_t entry_bytes = cursor_fixed(&cursor, 8);
    struct section attributes = take_section(&cursor);
    struct section data = take_section(&cursor);
    take_section(&cursor); /* event types, long unused */
    uint64_t features = cursor_fixed(&cursor, 8);
    if (cursor.failed || entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES ||
        data.offset < FILE_HEADER_BYTES || data.offset > INT64_MAX / 4 || data.size > INT64_MAX / 4)
        return error_set(error,
                         "%s is a perf.data file whose header is cut off or damaged, before byte "
                         "%d; copy it again, or record it again",
                         input->name, FILE_HEADER_BYTES);
    /* The bitmap is an array of longs. Every file has a host name, which shows their size. */
    if (header->big_endian && !(features >> FEATURE_HOSTNAME & 1))
        features >>= 32;
    header->has_parts = features >> FEATURE_DIR_FORMAT & 1;
    header->is_unfinished = data.size == 0;
    if (!read_attributes(header, input, attributes, entry_bytes, error))
        return false;
    if (header->is_unfinished)
        return input_discard(input, data.offset, error);
    header->data_end = data.offset + data.size;
    read_features(header, input, features);
    if (header->source->info.cpu_count > EVENT_MAX_CPUS)
        return perf_header_exceeds(input, header->data_end, EVENT_MAX_CPUS, "CPUs", error);
    find_bare_switch(header, input, features, cursor);
    return input_discard(input, data.offset, error);
}

void perf_header_free(struct perf_header *header)
{
    vec_free(&header->layouts);
    vec_free(&header->command);
    vec_free(&header->names);
    map_free(&header->layout_numbers);
    map_each (entry, &header->homes)
        free(entry->pointer);
    map_free(&header->homes);
    map_free(&header->ring_cpus);
    map_each (entry, &header->build_ids)
        free(entry->pointer);
    map_free(&header->build_ids);
    tracing_data_destroy(header->tracing);
}
