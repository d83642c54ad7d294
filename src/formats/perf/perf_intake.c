#include "formats/perf/perf_intake.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/perf/perf_folder.h"
#include "formats/perf/perf_prescan.h"
#include "formats/perf/perf_sample.h"
#include "formats/perf/perf_tasks.h"

/* How far skipped samples may leave the watermark behind. */
#define MOST_SKIPPED_NS (100 * US)
/* Between the records of one ring. */
#define MOST_DISORDER_NS (100 * MS)
#define PREFETCH_BYTES 2048
#define UNSETTLING_KINDS \
    (1 << TRACEPOINT_LOSS | 1 << TRACEPOINT_FORK | 1 << TRACEPOINT_EXEC | \
     1 << TRACEPOINT_WAKEUP_NEW)

static bool is_possible(int64_t time_ns)
{
    return time_ns >= 0 && time_ns <= EVENT_MAX_TIME_NS;
}

static bool has_place(const struct perf_sample *sample)
{
    return is_possible(sample->time_ns) && sample->cpu >= 0 && sample->cpu < EVENT_MAX_CPUS;
}

static inline void hold_point(struct perf_intake *intake, const struct perf_sample *sample,
                              const struct tracepoint *point, struct deferred *deferred)
{
    struct waiting *waiting = perf_backlog_vacancy(&intake->backlog);
    waiting_pack(waiting, point);
    waiting->deferred = deferred;
    intake->held_ns = sample->time_ns;
    intake->newest_ns = max64(intake->newest_ns, sample->time_ns);
    if (UNSETTLING_KINDS >> point->kind & 1)
        intake->unsettled_ns = max64(intake->unsettled_ns, sample->time_ns);
    perf_backlog_hold(&intake->backlog, waiting, sample->time_ns, sample->cpu);
}

/* Two in five of the samples of `perf sched record` are of sched_stat_runtime, and tell nothing. */
static bool tells_nothing(const struct perf_intake *intake, const struct perf_sample *sample)
{
    return sample->layout->is_other &&
           (uint64_t)sample->time_ns - (uint64_t)intake->held_ns < MOST_SKIPPED_NS &&
           intake->unsettled_ns < intake->translator->time_ns &&
           translator_knows(intake->translator, sample->cpu, sample->pid, sample->tid);
}

static struct deferred *defer(const struct perf_record *record, bool is_tracepoint, bool has_time)
{
    struct deferred *deferred = memory_resize(NULL, 1, sizeof(*deferred) + record->body.left);
    const uint8_t *body = memcpy(deferred->body, record->body.at, record->body.left);
    deferred->record =
        (struct perf_record){record->type,
                             record->misc,
                             {body, record->body.left, .big_endian = record->body.big_endian}};
    deferred->is_tracepoint = is_tracepoint;
    deferred->has_time = has_time;
    return deferred;
}

bool perf_intake_reads_profile(const struct perf_intake *intake)
{
    return intake->wanted != WANTS_SWITCHES && intake->stream.header.has_profile;
}

bool perf_intake_reads_off_cpu(const struct perf_intake *intake)
{
    return intake->wants_off_cpu && intake->stream.header.has_off_cpu &&
           !tracing_data_has(intake->stream.header.tracing, TRACEPOINT_SWITCH, 0);
}

static bool is_only_profile(const struct perf_intake *intake)
{
    return (perf_intake_reads_profile(intake) || perf_intake_reads_off_cpu(intake)) &&
           !tracing_data_has(intake->stream.header.tracing, TRACEPOINT_SWITCH, 0);
}

/* One that has no time keeps its place in the file. */
static void hold_record(struct perf_intake *intake, const struct perf_record *record,
                        const struct perf_sample *place)
{
    bool has_time = place->time_ns > 0 && is_possible(place->time_ns);
    struct waiting *waiting = perf_backlog_vacancy(&intake->backlog);
    waiting->deferred = defer(record, false, has_time);
    if (has_time && intake->stream.header.has_profile)
        intake->newest_ns = max64(intake->newest_ns, place->time_ns);
    perf_backlog_hold(&intake->backlog, waiting, has_time ? place->time_ns : intake->newest_ns,
                      has_time && has_place(place) ? place->cpu : 0);
}

static void take_loss(struct perf_intake *intake, const struct perf_sample *place, int64_t count)
{
    if (has_place(place) && !is_only_profile(intake)) {
        hold_point(intake, place, &(struct tracepoint){.kind = TRACEPOINT_LOSS, .number = count},
                   NULL);
    } else {
        intake->unplaced = min64(EVENT_MAX_LOST, intake->unplaced + count);
    }
}

__attribute__((noinline)) void perf_intake_note_unreadable(struct perf_intake *intake)
{
    intake->source->info.damaged_parts++;
    source_warn(intake->source,
                "%s: a record near byte %" PRIu64 " cannot be read, and counts as a lost event",
                intake->stream.part.input.name, intake->stream.part.input.offset);
}

bool perf_intake_follows_tasks(const struct perf_intake *intake)
{
    return (intake->stream.header.has_callchains || perf_intake_reads_profile(intake) ||
            perf_intake_reads_off_cpu(intake)) &&
           intake->wants_stacks;
}

static bool take_bare_switch(struct perf_intake *intake, const struct perf_sample *sample)
{
    if (!has_place(sample) || sample->tid < 0)
        return false;
    if (intake->wanted == WANTS_PROFILE_FIRST)
        return true;
    const struct text *comm = map_get(&intake->comms, (uint64_t)sample->tid);
    struct tracepoint point = {.kind = TRACEPOINT_LEAVING,
                               .pid = sample->pid,
                               .owner = {comm ? *comm : (struct text){0}, sample->tid}};
    hold_point(intake, sample, &point, NULL);
    return true;
}

__attribute__((always_inline)) static inline bool take_point(struct perf_intake *intake,
                                                             const struct perf_sample *sample,
                                                             const struct perf_record *record,
                                                             struct tracepoint *point)
{
    bool is_switch = point->kind == TRACEPOINT_SWITCH;
    if (is_switch && RARELY(point->prev.tid != point->owner.tid))
        return false;
    /* perf's ids are those of its own pid namespace, and a tracepoint's are the kernel's. */
    if (USUALLY(sample->tid == point->owner.tid)) {
        const struct text *comm = is_switch ? NULL : map_get(&intake->comms, (uint64_t)sample->tid);
        point->pid = sample->pid;
        if (comm)
            point->owner.comm = *comm;
    }
    struct deferred *deferred = NULL;
    if (sample->chain.left && is_switch && intake->wants_stacks) {
        intake->source->info.sees |= SEES_STACKS;
        deferred = point->prev.tid ? defer(record, true, true) : NULL;
    }
    hold_point(intake, sample, point, deferred);
    return true;
}

/* False, with nothing changed, if it cannot be read. `record` is needed only with a call chain. */
__attribute__((always_inline)) static inline bool take_parsed(struct perf_intake *intake,
                                                              const struct perf_sample *sample,
                                                              const struct perf_record *record)
{
    struct tracing_data *tracing = intake->stream.header.tracing;
    if (RARELY(!sample->raw.left || !tracing))
        return true;
    if (RARELY(!has_place(sample)))
        return false;
    if (tells_nothing(intake, sample)) {
        intake->skipped_ns = max64(intake->skipped_ns, sample->time_ns);
        return true;
    }
    /* A usual one has a variable of its own that no call sees, and so goes straight to its place.
     */
    const struct tracing_format *format = sample->layout->format;
    const uint8_t *data = sample->raw.at;
    enum tracing_shape shape = tracing_shape_of(format, data, sample->raw.left);
    struct tracepoint change, wake, other;
    if (shape == SHAPE_SWITCH)
        return tracing_decode_switch(tracing, format, data, &change) &&
               take_point(intake, sample, record, &change);
    if (shape == SHAPE_WAKE)
        return tracing_decode_wake(tracing, format, data, &wake) &&
               take_point(intake, sample, record, &wake);
    return tracing_data_decode(tracing, format, data, sample->raw.left, &other) &&
           take_point(intake, sample, record, &other);
}

/* False if its time is damaged. */
static bool take_profile_sample(struct perf_intake *intake, const struct perf_sample *sample,
                                const struct perf_record *record)
{
    if (sample->layout->sample_type & PERF_SAMPLE_TIME && !is_possible(sample->time_ns))
        return false;
    hold_record(intake, record, sample);
    return true;
}

/* perf gives its sums an impossible time, so that they sort last. */
static void take_off_cpu(struct perf_intake *intake, const struct perf_sample *sample,
                         const struct perf_record *record)
{
    if (is_possible(sample->time_ns)) {
        hold_record(intake, record, sample);
        return;
    }
    struct waiting *waiting = perf_backlog_vacancy(&intake->backlog);
    waiting->deferred = defer(record, false, false);
    perf_backlog_hold(&intake->backlog, waiting, EVENT_MAX_TIME_NS, 0);
}

/* Twins write their samples of one hit in a row. Either may have a filter, so both are heard. */
static bool is_echo(struct perf_intake *intake, const struct perf_sample *sample)
{
    bytes *raw = &intake->twin_raw;
    if (!sample->layout->has_twin || !sample->raw.left)
        return false;
    if (intake->twin != sample->layout && intake->twin_cpu == sample->cpu &&
        raw->count == sample->raw.left && memcmp(raw->items, sample->raw.at, raw->count) == 0)
        return true;
    intake->twin = sample->layout;
    intake->twin_cpu = sample->cpu;
    vec_reserve(raw, sample->raw.left);
    memcpy(raw->items, sample->raw.at, raw->count = sample->raw.left);
    return false;
}

static void take_sample(struct perf_intake *intake, const struct perf_record *record)
{
    struct perf_sample sample;
    intake->source->info.samples++;
    bool is_read = perf_sample_parse(&intake->stream.header, record->body, &sample);
    if (is_read && sample.layout->is_bare_switch &&
        !(sample.raw.left && intake->stream.header.tracing))
        is_read = take_bare_switch(intake, &sample);
    else if (is_read && sample.layout->is_tracepoint)
        is_read = is_echo(intake, &sample) || take_parsed(intake, &sample, record);
    else if (is_read && sample.layout->is_sampled && intake->stream.header.has_profile)
        is_read = take_profile_sample(intake, &sample, record);
    else if (is_read && sample.layout->is_off_cpu)
        take_off_cpu(intake, &sample, record);
    else if (is_read)
        is_read = !sample.layout->is_dummy;
    if (!is_read) {
        perf_intake_note_unreadable(intake);
        take_loss(intake, &sample, 1);
    }
}

/* Nearly every record is a plain sample that is in the buffer already. This takes them up to the
 * first that is anything else, or is damaged, with its place in registers. */
__attribute__((noinline, flatten)) static void take_plain_samples(struct perf_intake *intake)
{
    const struct cursor records = perf_stream_peek(&intake->stream);
    size_t used = 0;
    int64_t count = 0;
    for (; records.left - used >= PERF_RECORD_HEADER_BYTES; count++) {
        const uint8_t *data = records.at + used;
        size_t size = (size_t)load_fixed(data + offsetof(struct perf_event_header, size), 2, false);
        /* Another CPU may have just read them in. */
        if (USUALLY(records.left - used > PREFETCH_BYTES + INPUT_LINE_BYTES)) {
            __builtin_prefetch(data + PREFETCH_BYTES);
            __builtin_prefetch(data + PREFETCH_BYTES + INPUT_LINE_BYTES);
        }
        struct perf_sample sample;
        if (RARELY(load_fixed(data, 4, false) != PERF_RECORD_SAMPLE) ||
            RARELY(size < PERF_RECORD_HEADER_BYTES) || RARELY(size > records.left - used) ||
            !perf_sample_parse_plain(&intake->stream.header, data + PERF_RECORD_HEADER_BYTES,
                                     size - PERF_RECORD_HEADER_BYTES, &sample) ||
            !take_parsed(intake, &sample, NULL))
            break;
        used += size;
    }
    perf_stream_pass(&intake->stream, used);
    intake->source->info.samples += count;
}

static void take_comm(struct perf_intake *intake, struct cursor *body)
{
    cursor_take(body, 4); /* the pid */
    struct map_entry *entry = map_put(&intake->comms, cursor_fixed(body, 4));
    const char *comm = strpool_add(&intake->source->strings, (const char *)body->at, body->left);
    if (!entry->pointer)
        entry->pointer = NEW(struct text);
    *(struct text *)entry->pointer = (struct text){comm, strlen(comm)};
}

/* A record whose type has been damaged still has a body that only a sample could have. */
static bool was_sample(struct perf_intake *intake, const struct perf_record *record)
{
    struct perf_sample sample;
    return intake->stream.header.tracing &&
           perf_sample_parse(&intake->stream.header, record->body, &sample) &&
           sample.layout->format && sample.raw.left >= 8 &&
           load_fixed(sample.raw.at, 2, record->body.big_endian) == sample.layout->config;
}

static void take_record(struct perf_intake *intake, struct perf_record *record)
{
    struct cursor *body = &record->body;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(intake, record);
        return;
    }
    if (record->type && was_sample(intake, record)) {
        perf_intake_note_unreadable(intake);
        intake->unplaced++;
        return;
    }
    if (!record->type || record->type >= PERF_RECORD_FIRST_OF_TOOL)
        return;
    struct perf_sample place = perf_sample_place(&intake->stream.header, record->type, *body);
    if (intake->stream.header.has_profile ||
        (perf_intake_follows_tasks(intake) && perf_tasks_follows(record->type)))
        hold_record(intake, record, &place);
    if (record->type == PERF_RECORD_LOST) {
        cursor_take(body, 8); /* the event's id */
        uint64_t count = cursor_fixed(body, 8);
        take_loss(intake, &place, count < EVENT_MAX_LOST ? (int64_t)count : EVENT_MAX_LOST);
    } else if (record->type == PERF_RECORD_COMM) {
        take_comm(intake, body);
    } else if (record->type == PERF_RECORD_THROTTLE) {
        intake->source->info.throttles++;
    }
}

static bool has_lost_formats(const struct perf_header *header)
{
    bool has_tracepoints = false;
    vec_each (layout, &header->layouts)
        has_tracepoints |= layout->is_tracepoint;
    return has_tracepoints && !header->tracing &&
           (header->is_unfinished || header->is_short || header->tracing_offset);
}

bool perf_intake_start(struct perf_intake *intake, struct error *error)
{
    struct perf_stream *stream = &intake->stream;
    intake->order = (struct perf_order){stream, &intake->backlog};
    if (!perf_stream_start(stream, error) || !perf_folder_add_parts(stream, error) ||
        (has_lost_formats(&stream->header) && !perf_prescan(stream, error)))
        return false;
    if (!stream->others.count)
        input_fetch_ahead(&stream->part.input);
    return true;
}

/* The time before which no more records can come. */
static int64_t end_round(struct perf_intake *intake)
{
    struct perf_stream *stream = &intake->stream;
    if (stream->others.count) {
        /* A file that has several rings can go back by any amount. */
        int64_t reached_ns = perf_stream_turn(stream, intake->order.reached_ns);
        return stream->others.count == stream->header.ring_cpus.count
                   ? max64(0, reached_ns - MOST_DISORDER_NS)
                   : 0;
    }
    int64_t safe_ns = intake->round_ns;
    intake->round_ns = intake->order.newest_ns;
    intake->has_rounds = true;
    return safe_ns;
}

/* A pipe has no length, but perf ends every round that it writes. */
static int64_t end_file(struct perf_intake *intake, bool is_inside_round)
{
    struct perf_stream *stream = &intake->stream;
    if (stream->header.pipe_mode && intake->has_rounds && is_inside_round && !stream->is_cut)
        perf_stream_cut(stream, false);
    if (stream->is_unflushed && !stream->is_cut && !is_only_profile(intake))
        return max64(intake->safe_ns, intake->held_ns + 1);
    return INT64_MAX;
}

bool perf_intake_read_round(struct perf_intake *intake, struct error *error)
{
    struct perf_order *order = &intake->order;
    struct perf_record record = {0};
    int64_t held_ns = intake->held_ns;
    do {
        if (intake->stream.header.tracing)
            take_plain_samples(intake);
        if (!perf_stream_next(&intake->stream, &record, error))
            return false;
        take_record(intake, &record);
    } while (record.type && record.type != PERF_RECORD_FINISHED_ROUND);

    perf_order_take_round(order);
    intake->ended = !record.type;
    order->released_ns = intake->translator->time_ns;
    intake->settled_ns = intake->safe_ns;
    intake->safe_ns =
        intake->ended ? end_file(intake, intake->held_ns != held_ns) : end_round(intake);
    perf_order_settle(order, intake->ended ? INT64_MAX : intake->safe_ns);
    if (intake->ended && intake->stream.is_cut &&
        tracing_data_has(intake->stream.header.tracing, TRACEPOINT_SWITCH, 0))
        perf_order_end_early(order);
    intake->unplaced += order->unplaced;
    order->unplaced = 0;
    return true;
}

void perf_intake_free(struct perf_intake *intake)
{
    perf_stream_free(&intake->stream);
    vec_free(&intake->twin_raw);
    map_each (entry, &intake->comms)
        free(entry->pointer);
    map_free(&intake->comms);
    perf_order_free(&intake->order);
    perf_backlog_free(&intake->backlog);
}
