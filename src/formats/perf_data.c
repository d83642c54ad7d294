/* perf empties each CPU's ring in turn, and marks the end of each such round. Nothing after a mark
 * is older than the newest record of the round before, so that much can be put in order and let go.
 */
#include "formats/perf_data.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/perf_backlog.h"
#include "formats/perf_profile.h"
#include "formats/perf_sample.h"
#include "formats/perf_stream.h"
#include "formats/perf_tasks.h"
#include "formats/translator.h"

#define BATCH_TRACEPOINTS 4096
#define PREFETCH_AHEAD 4
/* How far skipped samples may leave the watermark behind. */
#define MOST_SKIPPED_NS (100 * US)
/* A time that is further than this from the newest is taken for damage. */
#define LONGEST_SILENCE_NS (SECOND * 3600 * 24 * 30)
/* So is a sample that is this much older than the rounds before it allow. */
#define MOST_LATE_NS SECOND
#define UNSETTLING_KINDS \
    (1 << TRACEPOINT_LOSS | 1 << TRACEPOINT_FORK | 1 << TRACEPOINT_EXEC | \
     1 << TRACEPOINT_WAKEUP_NEW)

/* A copy of a record that can only be understood in its turn: a switch's sample, for the stack, or
 * a record about a task or of a profile, whose tracepoint has nothing but a place. */
struct deferred {
    struct perf_record record;
    bool is_tracepoint;
    bool has_time;
    uint8_t body[];
};

struct perf_data {
    struct source source;
    struct perf_stream stream;
    struct translator translator;
    struct map comms;        /* a `struct text` by tid, from PERF_RECORD_COMM */
    struct perf_tasks tasks; /* without symbols if no stacks are wanted */

    struct perf_profile profile;
    enum appetite appetite;

    struct perf_backlog backlog;
    int64_t newest_ns, round_ns, safe_ns;
    int64_t settled_ns;   /* all that is older has been let go */
    int64_t held_ns;      /* of the last tracepoint that was held */
    int64_t unsettled_ns; /* of the newest that makes the translator forget something */
    int64_t unplaced;     /* events lost at no known time or CPU */

    /* The last sample of an event that has a twin. */
    const struct perf_layout *twin;
    int64_t twin_cpu;
    bytes twin_raw;

    bool started, released, ended, disordered;
};

/* The records that perf makes up have times near zero, which say nothing of the clock. */
static bool is_credible(const struct perf_data *perf, int64_t time_ns)
{
    return time_ns >= 0 && time_ns <= EVENT_MAX_TIME_NS &&
           (llabs(time_ns - perf->newest_ns) <= LONGEST_SILENCE_NS || perf->newest_ns < SECOND);
}

static bool has_place(const struct perf_data *perf, const struct perf_sample *sample)
{
    return is_credible(perf, sample->time_ns) && sample->cpu >= 0 && sample->cpu < EVENT_MAX_CPUS;
}

static inline void hold_point(struct perf_data *perf, const struct perf_sample *sample,
                              const struct tracepoint *point, struct deferred *deferred)
{
    struct waiting *waiting = perf_backlog_vacancy(&perf->backlog);
    waiting_pack(waiting, point);
    waiting->deferred = deferred;
    perf->held_ns = sample->time_ns;
    perf->newest_ns = max64(perf->newest_ns, sample->time_ns);
    if (UNSETTLING_KINDS >> point->kind & 1)
        perf->unsettled_ns = max64(perf->unsettled_ns, sample->time_ns);
    perf_backlog_hold(&perf->backlog, waiting, sample->time_ns, sample->cpu);
}

/* Two in five of the samples of `perf sched record` are of sched_stat_runtime, and tell nothing. */
static bool tells_nothing(const struct perf_data *perf, const struct perf_sample *sample)
{
    return sample->layout->is_other &&
           (uint64_t)sample->time_ns - (uint64_t)perf->held_ns < MOST_SKIPPED_NS &&
           perf->unsettled_ns < perf->translator.time_ns &&
           translator_knows(&perf->translator, sample->cpu, sample->pid, sample->tid);
}

static struct deferred *defer(const struct perf_record *record, bool is_tracepoint, bool has_time)
{
    struct deferred *deferred = memory_resize(NULL, 1, sizeof(*deferred) + record->body.left);
    *deferred = (struct deferred){*record, is_tracepoint, has_time};
    deferred->record.body.at = memcpy(deferred->body, record->body.at, record->body.left);
    return deferred;
}

/* Its records bound the window even if they are not wanted, so that all commands agree on it. */
static bool has_profile(const struct perf_data *perf)
{
    return perf->stream.header.has_profile;
}

static bool reads_profile(const struct perf_data *perf)
{
    return perf->appetite != WANTS_SWITCHES && has_profile(perf);
}

static bool is_only_profile(const struct perf_data *perf)
{
    return reads_profile(perf) &&
           !tracing_data_has(perf->stream.header.tracing, TRACEPOINT_SWITCH, 0);
}

/* One that has no time keeps its place in the file. */
static void hold_record(struct perf_data *perf, const struct perf_record *record,
                        const struct perf_sample *place)
{
    bool has_time = place->time_ns > 0 && is_credible(perf, place->time_ns);
    struct waiting *waiting = perf_backlog_vacancy(&perf->backlog);
    waiting->deferred = defer(record, false, has_time);
    if (has_time && has_profile(perf))
        perf->newest_ns = max64(perf->newest_ns, place->time_ns);
    perf_backlog_hold(&perf->backlog, waiting, has_time ? place->time_ns : perf->newest_ns,
                      has_time && has_place(perf, place) ? place->cpu : 0);
}

static void take_loss(struct perf_data *perf, const struct perf_sample *place, int64_t count)
{
    if (has_place(perf, place) && !is_only_profile(perf)) {
        hold_point(perf, place, &(struct tracepoint){.kind = TRACEPOINT_LOSS, .number = count},
                   NULL);
    } else {
        perf->unplaced = min64(EVENT_MAX_LOST, perf->unplaced + count);
    }
}

__attribute__((noinline)) static void note_unreadable(struct perf_data *perf)
{
    perf->source.info.damaged_parts++;
    source_warn(&perf->source,
                "%s: a record near byte %" PRIu64 " cannot be read, and counts as a lost event",
                perf->stream.input.name, perf->stream.input.offset);
}

static bool follows_tasks(const struct perf_data *perf)
{
    return (perf->stream.header.has_callchains || reads_profile(perf)) && perf->tasks.symbols;
}

static bool take_bare_switch(struct perf_data *perf, const struct perf_sample *sample)
{
    if (!has_place(perf, sample) || sample->tid < 0)
        return false;
    if (perf->appetite == WANTS_PROFILE_FIRST)
        return true;
    const struct text *comm = map_get(&perf->comms, (uint64_t)sample->tid);
    struct tracepoint point = {.kind = TRACEPOINT_LEAVING,
                               .pid = sample->pid,
                               .owner = {comm ? *comm : (struct text){0}, sample->tid}};
    hold_point(perf, sample, &point, NULL);
    return true;
}

/* False, with nothing changed, if it cannot be read. `record` is needed only with a call chain. */
__attribute__((always_inline)) static inline bool take_parsed(struct perf_data *perf,
                                                              const struct perf_sample *sample,
                                                              const struct perf_record *record)
{
    struct tracing_data *tracing = perf->stream.header.tracing;
    if (!sample->raw.left || !tracing)
        return true;
    if (!has_place(perf, sample))
        return false;
    if (tells_nothing(perf, sample)) {
        perf->newest_ns = max64(perf->newest_ns, sample->time_ns);
        return true;
    }
    struct tracepoint point;
    if (!tracing_data_decode(tracing, sample->layout->format, sample->raw.at, sample->raw.left,
                             &point))
        return false;
    /* perf's ids are those of its own pid namespace, and a tracepoint's are the kernel's. */
    if (sample->tid == point.owner.tid) {
        const struct text *comm =
            point.kind == TRACEPOINT_SWITCH ? NULL : map_get(&perf->comms, (uint64_t)sample->tid);
        point.pid = sample->pid;
        if (comm)
            point.owner.comm = *comm;
    }
    struct deferred *deferred = NULL;
    if (sample->chain.left && point.kind == TRACEPOINT_SWITCH && perf->tasks.symbols) {
        perf->source.info.sees |= SEES_STACKS;
        deferred = point.prev.tid ? defer(record, true, true) : NULL;
    }
    hold_point(perf, sample, &point, deferred);
    return true;
}

/* False if its time is damaged. */
static bool take_profile_sample(struct perf_data *perf, const struct perf_sample *sample,
                                const struct perf_record *record)
{
    if (sample->layout->sample_type & PERF_SAMPLE_TIME && !is_credible(perf, sample->time_ns))
        return false;
    hold_record(perf, record, sample);
    return true;
}

/* Twins write their samples of one hit in a row. Either may have a filter, so both are heard. */
static bool is_echo(struct perf_data *perf, const struct perf_sample *sample)
{
    bytes *raw = &perf->twin_raw;
    if (!sample->layout->has_twin || !sample->raw.left)
        return false;
    if (perf->twin != sample->layout && perf->twin_cpu == sample->cpu &&
        raw->count == sample->raw.left && memcmp(raw->items, sample->raw.at, raw->count) == 0)
        return true;
    perf->twin = sample->layout;
    perf->twin_cpu = sample->cpu;
    vec_reserve(raw, sample->raw.left);
    memcpy(raw->items, sample->raw.at, raw->count = sample->raw.left);
    return false;
}

static void take_sample(struct perf_data *perf, const struct perf_record *record)
{
    struct perf_sample sample;
    perf->source.info.samples++;
    bool is_read = perf_sample_parse(&perf->stream.header, record->body, &sample);
    if (is_read && sample.layout->is_bare_switch &&
        !(sample.raw.left && perf->stream.header.tracing))
        is_read = take_bare_switch(perf, &sample);
    else if (is_read && sample.layout->is_tracepoint)
        is_read = is_echo(perf, &sample) || take_parsed(perf, &sample, record);
    else if (is_read && sample.layout->is_sampled && has_profile(perf))
        is_read = take_profile_sample(perf, &sample, record);
    if (!is_read) {
        note_unreadable(perf);
        take_loss(perf, &sample, 1);
    }
}

/* Nearly every record is a plain sample that is in the buffer already. This takes them up to the
 * first that is anything else, or is damaged, with its place in registers. */
__attribute__((noinline, flatten)) static void take_plain_samples(struct perf_data *perf)
{
    const struct cursor records = perf_stream_peek(&perf->stream);
    size_t used = 0;
    int64_t count = 0;
    for (; records.left - used >= PERF_RECORD_HEADER_BYTES; count++) {
        const uint8_t *data = records.at + used;
        size_t size = (size_t)load_fixed(data + offsetof(struct perf_event_header, size), 2, false);
        struct perf_sample sample;
        if (load_fixed(data, 4, false) != PERF_RECORD_SAMPLE || size < PERF_RECORD_HEADER_BYTES ||
            size > records.left - used ||
            !perf_sample_parse_plain(&perf->stream.header, data + PERF_RECORD_HEADER_BYTES,
                                     size - PERF_RECORD_HEADER_BYTES, &sample) ||
            !take_parsed(perf, &sample, NULL))
            break;
        used += size;
    }
    perf_stream_pass(&perf->stream, used);
    perf->source.info.samples += count;
}

static void take_comm(struct perf_data *perf, struct cursor *body)
{
    cursor_take(body, 4); /* the pid */
    struct map_entry *entry = map_put(&perf->comms, cursor_fixed(body, 4));
    const char *comm = strpool_add(&perf->source.strings, (const char *)body->at, body->left);
    if (!entry->pointer)
        entry->pointer = NEW(struct text);
    *(struct text *)entry->pointer = (struct text){comm, strlen(comm)};
}

static void take_record(struct perf_data *perf, struct perf_record *record)
{
    struct cursor *body = &record->body;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(perf, record);
        return;
    }
    if (!record->type || record->type >= PERF_RECORD_FIRST_OF_TOOL)
        return;
    struct perf_sample place = perf_sample_place(&perf->stream.header, record->type, *body);
    if (has_profile(perf) || (follows_tasks(perf) && perf_tasks_follows(record->type)))
        hold_record(perf, record, &place);
    if (record->type == PERF_RECORD_LOST) {
        cursor_take(body, 8); /* the event's id */
        uint64_t count = cursor_fixed(body, 8);
        take_loss(perf, &place, count < EVENT_MAX_LOST ? (int64_t)count : EVENT_MAX_LOST);
    } else if (record->type == PERF_RECORD_COMM) {
        take_comm(perf, body);
    } else if (record->type == PERF_RECORD_THROTTLE) {
        perf->source.info.throttles++;
    }
}

static bool read_round(struct perf_data *perf, struct error *error)
{
    struct perf_record record = {0};
    do {
        take_plain_samples(perf);
        if (!perf_stream_next(&perf->stream, &record, error))
            return false;
        take_record(perf, &record);
    } while (record.type && record.type != PERF_RECORD_FINISHED_ROUND);

    /* In a round that is cut short, some CPUs lack events that the others have. */
    perf->ended = !record.type;
    bool is_whole = !perf->source.info.truncated || is_only_profile(perf);
    perf->settled_ns = perf->safe_ns;
    perf->safe_ns = perf->ended && is_whole ? INT64_MAX
                    : perf->ended           ? perf->safe_ns
                                            : perf->round_ns;
    if (perf->stream.is_unflushed)
        perf->safe_ns = max64(perf->safe_ns, perf->held_ns + 1);
    perf->round_ns = perf->newest_ns;
    return true;
}

static void note_recorded_events(struct perf_data *perf)
{
    const struct tracing_data *tracing = perf->stream.header.tracing;
    perf->translator.lacks_switches = !tracing_data_has(tracing, TRACEPOINT_SWITCH, 0);
    perf->profile.names_all = perf->translator.lacks_switches;
    for (int class = IRQ_DEVICE; class <= IRQ_SOFT; class ++)
        perf->translator.lacks_exits[class] =
            !tracing_data_has(tracing, TRACEPOINT_IRQ_EXIT, class);
}

/* Beside tracepoints, only a sample opens the window: perf's other records start well before. */
static void feed_profile(struct perf_data *perf, const struct deferred *deferred, int64_t time_ns)
{
    struct translator *translator = &perf->translator;
    const struct perf_record *record = &deferred->record;
    if (translator->in_window || record->type == PERF_RECORD_SAMPLE ||
        (perf->profile.names_all && perf_profile_spans(record, deferred->has_time)))
        translator_advance(translator, time_ns);
    if (!perf_profile_apply(&perf->profile, record, max64(time_ns, translator->time_ns)))
        note_unreadable(perf);
}

/* False if there is no tracepoint with it. It is the first of `count`. */
__attribute__((noinline)) static bool resolve(struct perf_data *perf, const struct waiting *waiting,
                                              size_t count, const char **stack)
{
    if (count > PREFETCH_AHEAD)
        __builtin_prefetch(waiting[PREFETCH_AHEAD].deferred);
    AUTO_FREE struct deferred *deferred = waiting->deferred;
    if (deferred->is_tracepoint) {
        *stack = perf_tasks_stack(&perf->tasks, deferred->record.body);
        return true;
    }
    if (follows_tasks(perf) && perf_tasks_follows(deferred->record.type))
        perf_tasks_apply(&perf->tasks, &deferred->record);
    if (has_profile(perf))
        feed_profile(perf, deferred, waiting->time_ns);
    return false;
}

/* The file has no checksums, so this is all that shows of a time that is wrong but credible. */
__attribute__((noinline)) static void note_late(struct perf_data *perf, const struct waiting *late)
{
    if (perf->disordered || (late->deferred && late->deferred->record.type != PERF_RECORD_SAMPLE))
        return;
    perf->disordered = true;
    /* A ring that is overwritten is emptied only at the end, whatever the rounds say. */
    vec_each (layout, &perf->stream.header.layouts)
        if (layout->traits & TRAIT_OVERWRITTEN)
            return;
    perf->source.info.damaged_parts++;
    source_warn(&perf->source,
                "%s goes back in time by %.1f s, before byte %" PRIu64
                "; a time in it is damaged, so its durations cannot be trusted",
                perf->stream.input.name, ratio(perf->settled_ns - late->time_ns, SECOND),
                perf->stream.input.offset);
}

/* Flat, so that the translator saves and restores no registers between tracepoints. */
__attribute__((noinline, flatten)) static void release_due(struct perf_data *perf)
{
    struct translator *translator = &perf->translator;
    if (!translator->in_window)
        note_recorded_events(perf);
    if (reads_profile(perf))
        perf_profile_describe(&perf->profile);
    struct tracepoint point = {0};
    for (size_t room = BATCH_TRACEPOINTS;
         room && perf_backlog_has_due(&perf->backlog, perf->safe_ns);) {
        struct waiting *due = NULL;
        size_t count = perf_backlog_take(&perf->backlog, perf->safe_ns, room, &due, &point.cpu);
        if (due->time_ns < perf->settled_ns - MOST_LATE_NS)
            note_late(perf, due);
        for (room -= count; count; count--, due++) {
            __builtin_prefetch(due + PREFETCH_AHEAD);
            point.stack = NULL;
            if (due->deferred && !resolve(perf, due, count, &point.stack))
                continue;
            waiting_unpack(due, &point);
            if (!translator_feed(translator, &point))
                note_unreadable(perf);
        }
    }
    perf->released = !perf_backlog_has_due(&perf->backlog, perf->safe_ns);
    if (perf->unplaced && translator->in_window) {
        vec_push(&translator->events, (struct event){.time_ns = translator->time_ns,
                                                     .kind = EVENT_GAP,
                                                     .flags = GAP_UNPLACED,
                                                     .value = perf->unplaced});
        perf->unplaced = 0;
    }
}

static bool refuse(const struct perf_data *perf, struct error *error)
{
    const char *name = perf->stream.input.name;
    if (perf->source.info.truncated)
        return error_set(error,
                         "%s is cut off or damaged at byte %" PRIu64
                         ", before any scheduler event can be trusted; record it again",
                         name, perf->stream.input.offset);
    if (perf->source.info.damaged_parts && perf->source.info.warning)
        return error_set(error, "%s; no scheduler event is left, so record it again",
                         perf->source.info.warning);
    if (perf->appetite == WANTS_PROFILE_FIRST)
        return source_lacks_profile(name, error);
    if (perf->stream.header.tracing_offset && !perf->stream.header.tracing)
        return error_set(error,
                         "%s has formats for its tracepoints at byte %" PRIu64
                         ", but they are damaged; copy it again, or record it again",
                         name, perf->stream.header.tracing_offset);
    vec_each (layout, &perf->stream.header.layouts)
        if (layout->is_tracepoint && !perf->stream.header.tracing)
            return error_set(error,
                             "%s has tracepoints, but their formats are missing; record "
                             "with `perf sched record`",
                             name);
    return error_set(error,
                     "%s has no sched:sched_switch events with a time and a CPU; record them with "
                     "`perf sched record`, adding -e 'irq:*' for interrupts",
                     name);
}

static bool perf_data_read(struct source *source, struct batch *batch, struct error *error)
{
    struct perf_data *perf = (struct perf_data *)source;
    struct translator *translator = &perf->translator;
    translator->events.count = 0;
    if (!perf->started && !perf_header_read(&perf->stream.header, &perf->stream.input, error))
        return false;
    if ((!perf->started || perf->released) && !read_round(perf, error))
        return false;
    perf->started = true;
    release_due(perf);

    bool last = perf->ended && perf->released;
    bool profile_will_do = reads_profile(perf) && perf->appetite != WANTS_SWITCHES_FIRST;
    bool nothing_will_do = perf->appetite == WANTS_ANYTHING && !source->info.truncated;
    if (last && !translator->switches && !profile_will_do && !nothing_will_do)
        return refuse(perf, error);
    if (last)
        translator_advance(translator, translator->time_ns); /* a profile may have no record */
    if (last && !source->info.truncated)
        translator->time_ns = perf->newest_ns; /* which may be that of a skipped sample */
    if (last && perf->appetite != WANTS_PROFILE_FIRST)
        translator_finish(translator, perf->stream.input.name);
    *batch = (struct batch){translator->events.items, translator->events.count, translator->time_ns,
                            last};
    return true;
}

static void perf_data_destroy(struct source *source)
{
    struct perf_data *perf = (struct perf_data *)source;
    perf_stream_free(&perf->stream);
    vec_free(&perf->twin_raw);
    translator_free(&perf->translator);
    map_each (entry, &perf->comms)
        free(entry->pointer);
    map_free(&perf->comms);
    perf_backlog_free(&perf->backlog);
    perf_tasks_free(&perf->tasks);
    perf_profile_free(&perf->profile);
}

struct source *perf_data_create(const struct input *input, const struct symbol_options *symbols,
                                enum appetite appetite)
{
    struct perf_data *perf = NEW(struct perf_data);
    source_init(&perf->source, "perf.data");
    perf->source.info.backend = "perf";
    perf->source.read = perf_data_read;
    perf->source.destroy = perf_data_destroy;
    perf->stream.input = *input;
    perf->stream.header.source = perf->translator.source = &perf->source;
    perf->appetite = appetite;
    perf->profile =
        (struct perf_profile){&perf->stream.header, &perf->tasks, &perf->translator.events};
    perf->profile.only_names = appetite == WANTS_SWITCHES;
    if (symbols)
        perf_tasks_init(&perf->tasks, &perf->stream, symbols);
    return &perf->source;
}
