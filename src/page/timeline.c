#include "page/timeline.h"

#include "base/memory.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/input.h"

/* Far above any real one. It keeps the sums of a damaged file's periods within 64 bits. */
#define LONGEST_PERIOD (INT64_C(1) << 36)

static uint32_t number_of(struct timeline *timeline, const struct thread *thread)
{
    return thread ? timeline_tracks_number(&timeline->tracks, thread->serial) : 0;
}

static void count_towards_limit(struct timeline *timeline, bool counts)
{
    timeline->count += counts;
    timeline->log->only_sums = timeline->count > timeline->options.limit;
}

static uint32_t note_span(struct timeline *timeline, const struct span *span)
{
    uint32_t number = number_of(timeline, span->thread);
    if (number) {
        struct timeline_use *use = &timeline->tracks.uses.items[number];
        use->on_scoped_cpu |= scope_has_cpu(timeline->report.context.scope, span->cpu);
        use->is_kept |= span->cpu >= 0;
    }
    return number;
}

/* Puts the interval from the end of `entry` to `end_ns`, and makes `entry` that one. */
static void put_interval(struct timeline *timeline, struct timeline_entry *entry, int64_t end_ns,
                         const struct timeline_state *state)
{
    entry->amount = end_ns - timeline->report.context.start_ns - entry->time_ns;
    if (entry->amount <= 0)
        return;
    entry->time_ns += entry->amount;
    entry->state = timeline_states_number(&timeline->states, state);
    timeline_log_put(timeline->log, entry);
    entry->is_joined = true;
}

static struct timeline_entry entry_before(struct timeline *timeline, const struct span *span)
{
    return (struct timeline_entry){.time_ns = span->start_ns - timeline->report.context.start_ns,
                                   .thread = note_span(timeline, span),
                                   .cpu = span->cpu};
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    struct timeline *timeline = (struct timeline *)sink;
    timeline_irqs_add(
        &timeline->irqs, span->cpu,
        (struct irq_stretch){span->start_ns, span->end_ns, span->irq, span->victim != NULL});
    count_towards_limit(timeline, span->whole_ns >= 0);
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    struct timeline *timeline = (struct timeline *)sink;
    struct timeline_entry entry = entry_before(timeline, span);
    struct timeline_state own = {.kind = span->term == TERM_RUNNING ? TIMELINE_TASK
                                         : span->term == TERM_IDLE  ? TIMELINE_IDLE
                                                                    : TIMELINE_GAP,
                                 .lost = span->lost};
    for (size_t i = 0, count = timeline_irqs_count(&timeline->irqs, span->cpu); i < count; i++) {
        const struct irq_stretch *stretch = timeline_irqs_get(&timeline->irqs, span->cpu, i);
        struct timeline_state handler = {.kind = stretch->irq->class == IRQ_SOFT ? TIMELINE_SOFTIRQ
                                                                                 : TIMELINE_HARDIRQ,
                                         .irq = stretch->irq,
                                         .lands = stretch->lands};
        put_interval(timeline, &entry, stretch->start_ns, &own);
        put_interval(timeline, &entry, stretch->end_ns, &handler);
    }
    put_interval(timeline, &entry, span->end_ns, &own);
    timeline_irqs_clear(&timeline->irqs, span->cpu);
}

static void on_thread_span(struct sink *sink, const struct span *span)
{
    struct timeline *timeline = (struct timeline *)sink;
    if (span->term == TERM_RUNNING)
        return; /* the CPU's span stands for both */
    struct timeline_entry entry = entry_before(timeline, span);
    struct timeline_state state = timeline_states_learn(&timeline->states, span);
    if (span->waker && span->waker->kind == WOKEN_BY_THREAD) {
        entry.waker = timeline_tracks_number(&timeline->tracks, span->waker->serial);
        timeline->tracks.uses.items[entry.waker].is_kept = true;
    }
    put_interval(timeline, &entry, span->end_ns, &state);
}

/* A mark that has no time takes that of the point before it. */
static void put_point(struct timeline *timeline, int64_t time_ns, struct timeline_entry entry,
                      const struct timeline_state *state)
{
    timeline->point_ns = max64(timeline->point_ns, time_ns - timeline->report.context.start_ns);
    entry.time_ns = timeline->point_ns;
    entry.is_point = true;
    entry.state = timeline_states_number(&timeline->states, state);
    timeline_log_put(timeline->log, &entry);
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct timeline *timeline = (struct timeline *)sink;
    struct timeline_state state = {.kind = episode->kind == EPISODE_OFF    ? TIMELINE_OFF
                                           : episode->kind == EPISODE_WAIT ? TIMELINE_WAIT
                                                                           : TIMELINE_SLICE,
                                   .ending = episode->ending};
    if (episode->whole && episode->thread)
        state.bucket =
            64 - __builtin_clzll((uint64_t)((episode->end_ns - episode->start_ns) / US) | 1);
    count_towards_limit(timeline, episode->ended && (episode->kind == EPISODE_SLICE ||
                                                     episode->kind == EPISODE_IDLE));
    /* One that is not whole still counts as a switch. */
    if (episode->kind != EPISODE_BUSY &&
        (episode->whole || (episode->ended && state.kind == TIMELINE_SLICE)))
        put_point(timeline, episode->end_ns,
                  (struct timeline_entry){.amount = 1,
                                          .thread = number_of(timeline, episode->thread),
                                          .cpu = episode->cpu},
                  &state);
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct timeline *timeline = (struct timeline *)sink;
    struct timeline_entry entry = {.amount = 1, .cpu = mark->cpu};
    const struct analysis_context *context = &timeline->report.context;
    if (mark->event < 0 || (size_t)mark->event >= context->info->sampled_count)
        return;
    if (mark->kind == MARK_THROTTLE && (mark->tid < 0 || timeline->options.admits(context, mark)))
        put_point(timeline, mark->time_ns, entry,
                  &(struct timeline_state){.kind = TIMELINE_THROTTLE, .event = mark->event});
    if (mark->kind != MARK_SAMPLE || !timeline->options.admits(context, mark))
        return;
    struct timeline_state state = {.kind = TIMELINE_SAMPLE,
                                   .stack = mark->stack,
                                   .event = mark->event,
                                   .idle = mark->tid == 0 && !mark->in_softirq};
    count_towards_limit(timeline, true);
    entry.thread = number_of(timeline, mark->thread);
    if (entry.thread)
        timeline->tracks.uses.items[entry.thread].is_kept = true;
    put_point(timeline, mark->time_ns, entry, &state);
    state.kind = TIMELINE_PERIOD;
    entry.amount = min64(max64(1, mark->value), LONGEST_PERIOD);
    put_point(timeline, mark->time_ns, entry, &state);
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    struct timeline *timeline = (struct timeline *)sink;
    timeline_tracks_read(&timeline->tracks, reading, timeline->report.context.start_ns,
                         timeline_log_step_ns(timeline->log));
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct timeline *timeline = (struct timeline *)sink;
    timeline_tracks_name(&timeline->tracks, thread, &timeline->report.context);
}

static void on_graph(void *tracks, const struct diagnosis_input *input)
{
    timeline_tracks_set_roles(tracks, input->graph);
}

bool timeline_next(const struct timeline *timeline, struct timeline_position *position,
                   struct timeline_entry *entry)
{
    while (timeline_log_next(timeline->log, position, entry))
        if (!entry->thread || timeline->tracks.uses.items[entry->thread].is_kept)
            return true;
    return false;
}

/* So that a reader can make room for them at once. */
static void count_entries(struct timeline *timeline)
{
    struct timeline_entry entry;
    for (struct timeline_position position = {0}; timeline_next(timeline, &position, &entry);) {
        struct timeline_state *state = &timeline->states.list.items[entry.state];
        state->entries++;
        if (state->kind <= TIMELINE_GAP)
            vec_at(&timeline->tracks.cpus, entry.cpu)->intervals++;
        if (entry.thread && !entry.is_point)
            timeline->tracks.uses.items[entry.thread].intervals++;
    }
}

static void finish(struct report *report, const struct period *period)
{
    struct timeline *timeline = (struct timeline *)report;
    timeline->options.findings->context.recording = report->context.recording;
    timeline->options.findings->finish(timeline->options.findings, period);

    timeline_log_finish(timeline->log, period->end_ns - period->start_ns);
    count_entries(timeline);
    timeline_states_describe(&timeline->states, timeline->tables + TIMELINE_STATE_TABLES);
    timeline_tracks_describe(&timeline->tracks, &report->context,
                             timeline_log_step_ns(timeline->log),
                             timeline->tables + TIMELINE_TRACK_TABLES);
}

static void release(struct report *report)
{
    struct timeline *timeline = (struct timeline *)report;
    report_destroy(timeline->options.findings);
    timeline_log_free(timeline->log);
    free(timeline->log);
    timeline_states_free(&timeline->states);
    timeline_tracks_free(&timeline->tracks);
    timeline_irqs_free(&timeline->irqs);
}

struct report *timeline_report_create(const struct analysis_context *context,
                                      const struct timeline_options *options)
{
    static const struct report prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_thread_span,
                 .irq_span = on_irq,
                 .episode = on_episode,
                 .reading = on_reading,
                 .mark = on_mark,
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct timeline *timeline = report_create(sizeof(*timeline), &prototype, context);
    timeline->options = *options;
    timeline->log = NEW(struct timeline_log);
    *timeline->log = TIMELINE_LOG;
    timeline->tracks = TIMELINE_TRACKS;
    timeline_irqs_init(&timeline->irqs);
    diagnosis_observe(options->findings, on_graph, &timeline->tracks);
    return &timeline->report;
}
