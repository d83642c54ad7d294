/* Gives the tracepoints and records that are due to those who know them, and makes batches. */
#include "formats/perf/perf_data.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/perf/perf_features.h"
#include "formats/perf/perf_intake.h"
#include "formats/perf/perf_profile.h"
#include "formats/perf/perf_tasks.h"

#define BATCH_TRACEPOINTS 4096
#define PREFETCH_AHEAD 4
/* A sample that is this much older than the rounds before it allow is taken for damage. */
#define MOST_LATE_NS SECOND

struct perf_data {
    struct source source;
    struct perf_intake intake;
    struct translator translator;
    struct perf_tasks tasks; /* without symbols if no stacks are wanted */
    struct perf_profile profile;
    bool started, released, disordered;
};

static void note_recorded_events(struct perf_data *perf)
{
    const struct tracing_data *tracing = perf->intake.stream.header.tracing;
    perf->translator.lacks_switches = !tracing_data_has(tracing, TRACEPOINT_SWITCH, 0);
    perf->profile.wants_off_cpu = perf_intake_reads_off_cpu(&perf->intake);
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
        translator_advance(translator, deferred->has_time ? time_ns : translator->time_ns);
    if (!perf_profile_apply(&perf->profile, record,
                            translator->in_window ? translator->time_ns : time_ns))
        perf_intake_note_unreadable(&perf->intake);
}

/* False if there is no tracepoint with it. It is the first of `count`. */
__attribute__((noinline)) static bool resolve(struct perf_data *perf, const struct waiting *waiting,
                                              size_t count, const struct stack **stack)
{
    if (count > PREFETCH_AHEAD)
        __builtin_prefetch(waiting[PREFETCH_AHEAD].deferred);
    AUTO_FREE struct deferred *deferred = waiting->deferred;
    if (!deferred->record.type)
        return false;
    if (deferred->is_tracepoint) {
        *stack = perf_tasks_stack(&perf->tasks, deferred->record.body);
        return true;
    }
    if (perf_intake_follows_tasks(&perf->intake) && perf_tasks_follows(deferred->record.type))
        perf_tasks_apply(&perf->tasks, &deferred->record);
    if (perf->intake.stream.header.has_profile)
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
    vec_each (layout, &perf->intake.stream.header.layouts)
        if (layout->traits & TRAIT_OVERWRITTEN)
            return;
    perf->source.info.damaged_parts++;
    source_warn(&perf->source,
                "%s goes back in time by %.1f s, before byte %" PRIu64
                "; a time in it is damaged, so its durations cannot be trusted",
                perf->intake.stream.name, ratio(perf->intake.settled_ns - late->time_ns, SECOND),
                perf->intake.stream.part.input.offset);
}

/* Flat, so that the translator saves and restores no registers between tracepoints. */
__attribute__((noinline, flatten)) static void release_due(struct perf_data *perf)
{
    struct translator *translator = &perf->translator;
    if (!translator->in_window)
        note_recorded_events(perf);
    if (perf_intake_reads_profile(&perf->intake))
        perf_profile_describe(&perf->profile);
    struct tracepoint point = {0};
    for (size_t room = BATCH_TRACEPOINTS;
         room && perf_backlog_has_due(&perf->intake.backlog, perf->intake.safe_ns);) {
        struct waiting *due = NULL;
        size_t count =
            perf_backlog_take(&perf->intake.backlog, perf->intake.safe_ns, room, &due, &point.cpu);
        if (due->time_ns < perf->intake.settled_ns - MOST_LATE_NS)
            note_late(perf, due);
        for (room -= count; count; count--, due++) {
            __builtin_prefetch(due + PREFETCH_AHEAD);
            point.stack = NULL;
            if (due->deferred && !resolve(perf, due, count, &point.stack))
                continue;
            waiting_unpack(due, &point);
            if (!translator_feed(translator, &point))
                perf_intake_note_unreadable(&perf->intake);
        }
    }
    perf->released = !perf_backlog_has_due(&perf->intake.backlog, perf->intake.safe_ns);
    if (perf->intake.unplaced && translator->in_window) {
        vec_push(&translator->events, (struct event){.time_ns = translator->time_ns,
                                                     .kind = EVENT_GAP,
                                                     .flags = GAP_UNPLACED,
                                                     .value = perf->intake.unplaced});
        perf->intake.unplaced = 0;
    }
}

static bool refuse(const struct perf_data *perf, struct error *error)
{
    const struct perf_stream *stream = &perf->intake.stream;
    const char *name = stream->name;
    const struct perf_header *header = &stream->header;
    bool lacks_formats = false;
    vec_each (layout, &header->layouts)
        lacks_formats |= layout->is_tracepoint && !header->tracing;
    if (perf->source.info.truncated && lacks_formats && !header->pipe_mode)
        return error_set(error,
                         "%s is cut off or damaged at byte %" PRIu64
                         ", so the formats of its tracepoints, which come last, are missing, and "
                         "too few of its records show themselves to be switches; record it again",
                         name, stream->part.input.offset);
    if (perf->source.info.truncated && (lacks_formats || header->tracing || !header->has_profile))
        return error_set(error,
                         "%s is cut off or damaged at byte %" PRIu64 ", before %s; record it again",
                         name, stream->part.input.offset,
                         header->tracing || !header->pipe_mode
                             ? "its first sched_switch"
                             : "the end of its events' attributes and formats");
    if (perf->source.info.damaged_parts && perf->source.info.warning)
        return error_set(error, "%s; no scheduler event is left, so record it again",
                         perf->source.info.warning);
    if (perf->intake.wanted == WANTS_PROFILE_FIRST)
        return source_lacks_profile(name, error);
    if (stream->header.tracing_offset && !stream->header.tracing)
        return error_set(error,
                         "%s has formats for its tracepoints at byte %" PRIu64
                         ", but they are damaged; copy it again, or record it again",
                         name, stream->header.tracing_offset);
    if (lacks_formats)
        return error_set(error,
                         "%s has tracepoints, but their formats are missing; record "
                         "with `perf sched record`",
                         name);
    if (header->has_off_cpu)
        return error_set(error,
                         "%s has no sched:sched_switch events, only sums of time off the CPU; "
                         "`cpuwhy offcputime` shows those, for the whole file and all states",
                         name);
    return error_set(error,
                     "%s has no sched:sched_switch events with a time and a CPU; record them with "
                     "`perf sched record`, adding -e 'irq:*' for interrupts",
                     name);
}

/* Last, since a warning about the records matters more. */
static void note_lost_sections(struct perf_data *perf)
{
    const struct perf_stream *stream = &perf->intake.stream;
    const struct perf_header *header = &stream->header;
    bool has_bad_formats =
        header->tracing_offset && (stream->remark || perf_features_has_misnamed_format(header));
    perf->source.info.truncated |= header->is_short;
    perf->source.info.damaged_parts += has_bad_formats;
    if (has_bad_formats)
        source_warn(&perf->source,
                    "%s has damaged formats for its tracepoints at byte %" PRIu64 "%s",
                    stream->name, header->tracing_offset, stream->remark ? stream->remark : "");
    else if (header->missing_at)
        source_warn(&perf->source,
                    "%s is cut off or damaged after its events, in its section at byte %" PRIu64
                    "%s",
                    stream->name, header->missing_at, stream->remark ? stream->remark : "");
}

static bool perf_data_read(struct source *source, struct batch *batch, struct error *error)
{
    struct perf_data *perf = (struct perf_data *)source;
    struct translator *translator = &perf->translator;
    translator->events.count = 0;
    if (!perf->started && !perf_intake_start(&perf->intake, error))
        return false;
    if ((!perf->started || perf->released) && !perf_intake_read_round(&perf->intake, error))
        return false;
    perf->started = true;
    release_due(perf);

    bool last = perf->intake.ended && perf->released;
    if (last)
        note_lost_sections(perf);
    bool profile_will_do =
        (perf_intake_reads_profile(&perf->intake) && perf->intake.wanted != WANTS_SWITCHES_FIRST) ||
        perf_intake_reads_off_cpu(&perf->intake);
    bool nothing_will_do = perf->intake.wanted == WANTS_ANYTHING && !source->info.truncated;
    if (last && !translator->switches && !profile_will_do && !nothing_will_do)
        return refuse(perf, error);
    if (last)
        translator_advance(translator, translator->time_ns); /* a profile may have no record */
    if (last && !perf->intake.stream.is_unflushed)
        translator_advance(translator, perf->intake.skipped_ns);
    if (last && perf->intake.wanted != WANTS_PROFILE_FIRST)
        translator_finish(translator, perf->intake.stream.name);
    *batch = (struct batch){translator->events.items, translator->events.count, translator->time_ns,
                            last};
    return true;
}

static void perf_data_destroy(struct source *source)
{
    struct perf_data *perf = (struct perf_data *)source;
    perf_intake_free(&perf->intake);
    translator_free(&perf->translator);
    perf_tasks_free(&perf->tasks);
    perf_profile_free(&perf->profile);
}

struct source *perf_data_create(const struct input *input, const struct symbol_options *symbols,
                                enum wanted_events wanted)
{
    bool wants_off_cpu = wanted == WANTS_OFF_CPU;
    wanted = wants_off_cpu ? WANTS_SWITCHES : wanted;
    struct perf_data *perf = NEW(struct perf_data);
    source_init(&perf->source, "perf.data");
    perf->source.info.backend = "perf";
    perf->source.read = perf_data_read;
    perf->source.destroy = perf_data_destroy;
    perf->intake =
        (struct perf_intake){&perf->source, &perf->translator, wanted, symbols != NULL, {{*input}}};
    perf->intake.stream.part.input.name = perf->intake.stream.name =
        strpool_add_text(&perf->source.strings, input->name);
    perf->intake.stream.header.source = perf->translator.source = &perf->source;
    perf->profile =
        (struct perf_profile){&perf->intake.stream.header, &perf->tasks, &perf->translator.events};
    perf->translator.doubts_ids = true;
    perf->intake.wants_off_cpu = wants_off_cpu;
    perf->profile.only_names = wanted == WANTS_SWITCHES;
    if (symbols)
        perf_tasks_init(&perf->tasks, &perf->intake.stream, symbols);
    return &perf->source;
}
