#include "formats/perf/perf_sample.h"

#include <linux/perf_event.h>

#include "base/util.h"
#include "formats/perf/perf_features.h"

/* PERF_FORMAT_LOST, which older headers lack. */
#define FORMAT_LOST (1U << 4)

#define BEFORE_TID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)
#define BEFORE_TIME (BEFORE_TID | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_CPU (BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define IN_TRAILER (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | AFTER_ID)
#define PLAIN (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW)
#define AFTER_RAW (~(((uint64_t)PERF_SAMPLE_RAW << 1) - 1) & ~(uint64_t)PERF_SAMPLE_IDENTIFIER)
#define BOTH_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define USER_STATE (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Each of these fields takes eight bytes. */
static unsigned bytes_of(uint64_t fields)
{
    return 8 * (unsigned)__builtin_popcountll(fields);
}

static struct perf_places places_of(uint64_t type)
{
    return (struct perf_places){
        .tid = type & PERF_SAMPLE_TID ? (int)bytes_of(type & BEFORE_TID) : -1,
        .time = type & PERF_SAMPLE_TIME ? (int)bytes_of(type & BEFORE_TIME) : -1,
        .cpu = type & PERF_SAMPLE_CPU ? (int)bytes_of(type & BEFORE_CPU) : -1,
        .end = bytes_of(type & (BEFORE_CPU | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)),
    };
}

void perf_sample_plan(struct perf_layout *layout)
{
    uint64_t type = layout->sample_type;
    layout->places = places_of(type);
    layout->is_plain =
        layout->is_tracepoint &&
        (type & (PLAIN | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | AFTER_RAW)) == PLAIN;
    layout->id_place = type & PERF_SAMPLE_IDENTIFIER ? 0
                       : type & PERF_SAMPLE_ID       ? (int)bytes_of(type & BEFORE_ID)
                                                     : -1;
}

/* perf sees to it that the id is in the same place for all the events of a file. */
static const struct perf_layout *layout_of(const struct perf_header *header, struct cursor body,
                                           bool is_sample)
{
    if (!header->layouts.count)
        return NULL;
    const struct perf_layout *first = &header->layouts.items[0];
    if (header->layouts.count == 1 || first->id_place < 0)
        return first;
    uint64_t after_id =
        first->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : first->sample_type & AFTER_ID;
    cursor_take(&body, is_sample ? (uint64_t)first->id_place : body.left - 8 - bytes_of(after_id));
    const struct map_entry *entry = map_find(&header->layout_numbers, cursor_fixed(&body, 8));
    return entry ? &header->layouts.items[entry->number] : NULL;
}

/* The kernel maps no ring for an inherited event unless that is bound to a CPU. */
static bool is_at_home(struct perf_header *header, const struct perf_sample *sample, uint64_t id,
                       bool *is_sure)
{
    *is_sure = header->has_unordered_cpus ||
               (!sample->layout->inherits && !header->ring_cpus.count) ||
               !map_find(&header->layout_numbers, id);
    if (*is_sure)
        return true;
    struct perf_home *home = perf_features_home(header, id);
    home->cpu = home->lead ? home->cpu : sample->cpu;
    *is_sure = home->lead >= PERF_SURE_LEAD;
    home->lead = home->cpu == sample->cpu ? min64(home->lead + 1, PERF_SURE_LEAD) : home->lead - 1;
    return home->cpu == sample->cpu || !*is_sure;
}

/* A tracepoint's sample says twice what it is, where it ends and where it was taken. */
static bool is_consistent(struct perf_header *header, const struct perf_sample *sample,
                          const uint8_t *fields)
{
    const struct perf_layout *layout = sample->layout;
    if (sample->raw.left < 2 || (!(layout->sample_type & AFTER_RAW) && sample->rest.left >= 8))
        return false;
    if (layout->id_place < 0)
        return true;
    uint64_t id = load_fixed(fields + layout->id_place, 8, header->big_endian);
    bool is_sure = false;
    if (load_fixed(sample->raw.at, 2, header->big_endian) != layout->config)
        return false;
    bool is_home = sample->cpu < 0 || is_at_home(header, sample, id, &is_sure);
    if (is_home && is_sure && layout->is_plain && !header->big_endian &&
        layout->id_place == header->layouts.items[0].id_place) {
        header->id_place = (size_t)layout->id_place;
        header->recent_ids[id % PERF_RECENT_IDS] = (struct perf_recent_id){id, layout, sample->cpu};
    }
    return is_home;
}

/* `fields` has all the bytes up to the end of `places`. */
static inline void take_common(const uint8_t *fields, const struct perf_places *places,
                               bool big_endian, struct perf_sample *sample)
{
    sample->pid = places->tid < 0 ? -1 : (int32_t)load_fixed(fields + places->tid, 4, big_endian);
    sample->tid =
        places->tid < 0 ? -1 : (int32_t)load_fixed(fields + places->tid + 4, 4, big_endian);
    sample->time_ns =
        places->time < 0 ? -1 : (int64_t)load_fixed(fields + places->time, 8, big_endian);
    sample->cpu = places->cpu < 0 ? -1 : (int64_t)load_fixed(fields + places->cpu, 4, big_endian);
}

static inline void skip_counters(struct cursor *body, uint64_t format)
{
    struct cursor counters;
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_fixed(body, 8) : 1;
    cursor_take(body, bytes_of(format & BOTH_TIMES));
    cursor_take_array(body, count, 8 + bytes_of(format & (PERF_FORMAT_ID | FORMAT_LOST)),
                      &counters);
}

/* By members, since a CPU stalls on reading in one piece what was just written in several. */
static inline void copy_cursor(struct cursor *to, const struct cursor *from)
{
    to->at = from->at;
    to->left = from->left;
    to->failed = from->failed;
    to->big_endian = from->big_endian;
}

__attribute__((flatten)) bool perf_sample_parse(struct perf_header *header, struct cursor whole,
                                                struct perf_sample *sample)
{
    struct cursor body;
    copy_cursor(&body, &whole);
    const struct perf_layout *layout = layout_of(header, whole, true);
    const uint8_t *fields = layout ? cursor_take(&body, layout->places.end) : NULL;
    if (!fields) {
        sample->time_ns = sample->cpu = -1;
        return false;
    }
    take_common(fields, &layout->places, body.big_endian, sample);
    sample->layout = layout;
    sample->chain.left = sample->raw.left = 0;
    uint64_t type = layout->sample_type;
    if (layout->is_tracepoint && !(type & PERF_SAMPLE_RAW))
        return true;

    copy_cursor(&sample->counters, &body);
    if (type & PERF_SAMPLE_READ)
        skip_counters(&body, layout->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        cursor_take_array(&body, cursor_fixed(&body, 8), 8, &sample->chain);
    if (type & PERF_SAMPLE_RAW)
        cursor_take_array(&body, cursor_fixed(&body, 4), 1, &sample->raw);
    copy_cursor(&sample->rest, &body);
    if (!body.failed &&
        (!layout->is_tracepoint || layout->is_bare_switch || is_consistent(header, sample, fields)))
        return true;
    sample->cpu = -1;
    return false;
}

bool perf_sample_counts(const struct perf_sample *sample, uint64_t index,
                        struct perf_counts *counts)
{
    uint64_t format = sample->layout->read_format;
    if (!(sample->layout->sample_type & PERF_SAMPLE_READ) || !(format & PERF_FORMAT_ID))
        return false;
    struct cursor fields = sample->counters;
    *counts = (struct perf_counts){.value = cursor_fixed(&fields, 8)};
    if ((format & BOTH_TIMES) == BOTH_TIMES) {
        counts->enabled_ns = cursor_fixed(&fields, 8);
        counts->running_ns = cursor_fixed(&fields, 8);
    } else {
        cursor_take(&fields, bytes_of(format & BOTH_TIMES));
    }
    if (index >= (format & PERF_FORMAT_GROUP ? counts->value : 1))
        return false;
    if (format & PERF_FORMAT_GROUP) {
        cursor_take(&fields, index * (8 + bytes_of(format & (PERF_FORMAT_ID | FORMAT_LOST))));
        counts->value = cursor_fixed(&fields, 8);
    }
    counts->id = cursor_fixed(&fields, 8);
    return !fields.failed;
}

uint64_t perf_sample_period(const struct perf_sample *sample, struct cursor body)
{
    const struct perf_layout *layout = sample->layout;
    return layout->sample_type & PERF_SAMPLE_PERIOD
               ? load_fixed(body.at + layout->places.end - 8, 8, body.big_endian)
               : 0;
}

/* Newer versions of perf put those fields in the raw data: see tools/perf/util/bpf_off_cpu.c. */
uint64_t perf_sample_take_off_cpu(struct perf_sample *sample, struct cursor body)
{
    if (!(sample->layout->sample_type & PERF_SAMPLE_RAW))
        return perf_sample_period(sample, body);
    struct cursor raw = sample->raw;
    uint64_t ids = cursor_fixed(&raw, 8), ns = cursor_fixed(&raw, 8);
    cursor_take_array(&raw, cursor_fixed(&raw, 8), 8, &sample->chain);
    sample->pid = (int32_t)ids;
    sample->tid = (int32_t)(ids >> 32);
    struct cursor chain = sample->chain;
    return cursor_fixed(&chain, 8) == PERF_CONTEXT_USER ? ns : 0;
}

struct perf_frames perf_sample_frames(const struct perf_header *header,
                                      const struct perf_sample *sample)
{
    const struct perf_layout *layout = sample->layout;
    struct perf_frames frames = {.chain = sample->chain,
                                 .register_mask = layout->user_registers,
                                 .arch = header->source->info.arch,
                                 .most_frames = layout->most_frames};
    if ((layout->sample_type & (USER_STATE | PERF_SAMPLE_BRANCH_STACK)) == USER_STATE)
        perf_frames_take_user_state(&frames, sample->rest, true);
    return frames;
}

struct perf_sample perf_sample_place(const struct perf_header *header, uint32_t type,
                                     struct cursor body)
{
    struct perf_sample sample = {.pid = -1, .tid = -1, .time_ns = -1, .cpu = -1};
    if ((type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE) && body.left >= 8)
        sample.time_ns = (int64_t)load_fixed(body.at, 8, body.big_endian);
    const struct perf_layout *layout = layout_of(header, body, false);
    if (!layout || !layout->sample_id_all)
        return sample;
    sample.layout = layout;
    /* They are in the order of a sample's, but for the identifier, which comes last. */
    struct perf_places places = places_of(layout->sample_type & IN_TRAILER);
    size_t size = places.end + bytes_of(layout->sample_type & PERF_SAMPLE_IDENTIFIER);
    int64_t own_ns = sample.time_ns;
    if (size <= body.left)
        take_common(body.at + body.left - size, &places, body.big_endian, &sample);
    sample.time_ns = sample.time_ns > 0 ? sample.time_ns : max64(sample.time_ns, own_ns);
    return sample;
}
