#include "analysis/periodic/load_history.h"

#include "analysis/lineage.h"
#include "analysis/profile/hotspots.h"
#include "base/memory.h"

/* Of the threads with one name in one program, this many are kept apart. Past MOST_THREAD_SETS new
 * threads are summed by program, and past twice that all together. */
#define MOST_NAMESAKES 32
#define MOST_THREAD_SETS 2048
#define MOST_TRACKS 8192
/* How soon it is noticed that a thread has changed its cgroup, or told its process. */
#define MEMBERSHIP_NS (100 * MS)

struct member {
    struct thread_set *thread_set;
    const char *name;
    int64_t until_ns;
    int64_t worked_ns; /* its time in workqueue functions is booked up to here */
};

struct load_analysis {
    struct analysis analysis;
    struct load_history history;
    VEC(struct member) members; /* by slot */
    struct map thread_sets, functions, works;
    VEC(struct track *) cpus, claims, irqs;
    struct track *lost;
    struct starters starters;
    int64_t now_ns;

    struct map spot_numbers; /* by stack */
    VEC(struct hotspot) spots;
    struct strpool strings;
};

static struct track *add_track(struct load_analysis *analysis_state, struct track like)
{
    struct track *track = NEW(struct track);
    *track = like;
    load_log_enrol(&analysis_state->history.log, &track->series);
    vec_push(&analysis_state->history.tracks, track);
    return track;
}

static void book(struct load_analysis *analysis_state, struct track *track, int64_t start_ns,
                 int64_t end_ns)
{
    load_log_add(&analysis_state->history.log, &track->series, start_ns, end_ns);
}

static struct thread_set *thread_set_at(struct load_analysis *analysis_state, uint64_t key,
                                        const struct thread_set *like)
{
    struct map_entry *entry = map_put(&analysis_state->thread_sets, key);
    if (entry->pointer)
        return entry->pointer;
    struct thread_set *thread_set = entry->pointer = NEW(struct thread_set);
    *thread_set = *like;
    for (size_t kind = 0; kind < THREAD_SET_TRACKS; kind++) {
        thread_set->tracks[kind] = (struct track){
            .series.is_count = kind == TRACK_SAMPLES, .kind = kind, .thread_set = thread_set};
        load_log_enrol(&analysis_state->history.log, &thread_set->tracks[kind].series);
    }
    vec_push(&analysis_state->history.thread_sets, thread_set);
    return thread_set;
}

/* Any kworker may take the next round of some work, so they count as one program. */
static const char *program_of(const struct thread *thread)
{
    const char *program = thread_program(thread);
    return !program ? "[unknown]" : after_prefix(program, "kworker/") ? "kworker" : program;
}

static uint64_t name_key(const struct thread_set *like)
{
    return map_pair(map_pair((uintptr_t)like->program, (uintptr_t)like->who.comm), like->in_scope);
}

static uint64_t pool_key(const struct thread_set *like)
{
    return map_pair(name_key(like), (uintptr_t)like->parent);
}

static struct thread_set *pool_for(struct load_analysis *analysis_state, struct thread_set like)
{
    size_t count = analysis_state->history.thread_sets.count;
    like.who.tid = NO_VALUE;
    if (count >= MOST_THREAD_SETS && !map_get(&analysis_state->thread_sets, pool_key(&like)))
        like.who.comm = like.program;
    if (count >= (size_t)2 * MOST_THREAD_SETS &&
        !map_get(&analysis_state->thread_sets, pool_key(&like))) {
        like.who.comm = like.program = "[others]";
        like.parent = NULL;
    }
    return thread_set_at(analysis_state, pool_key(&like), &like);
}

static struct thread_set *find_thread_set(struct load_analysis *analysis_state,
                                          const struct thread *thread, int64_t now_ns)
{
    struct thread_set like = {
        .who = thread_identity(thread),
        .program = program_of(thread),
        .process = thread->process ? thread->process->serial : thread->serial,
        .in_scope = scope_has_thread(analysis_state->analysis.context.scope, thread),
    };
    like.who.comm = like.who.comm ? like.who.comm : like.program;
    uint64_t key = map_pair(map_pair(name_key(&like), like.process), thread->serial);
    struct thread_set *thread_set = map_get(&analysis_state->thread_sets, key);
    if (thread_set)
        return thread_set;
    like.parent =
        starters_parent_of(&analysis_state->starters, analysis_state->analysis.context.ledger,
                           thread->process, now_ns);
    thread_set = pool_for(analysis_state, like);
    if (thread_set->joined < MOST_NAMESAKES &&
        analysis_state->history.thread_sets.count < MOST_THREAD_SETS) {
        thread_set->joined++;
        return thread_set_at(analysis_state, key, &like);
    }
    if (thread_set->process != like.process) {
        thread_set->process = 0;
        thread_set->who.pid = NO_VALUE;
    }
    return thread_set;
}

static inline struct member *member_of(struct load_analysis *analysis_state,
                                       const struct thread *thread, int64_t now_ns)
{
    struct member *member = vec_at(&analysis_state->members, thread->slot);
    if (!member->thread_set || now_ns >= member->until_ns || member->name != thread->name) {
        member->thread_set = find_thread_set(analysis_state, thread, now_ns);
        member->thread_set->is_niced = thread->priority > DEFAULT_PRIORITY;
        member->name = thread->name;
        member->until_ns = now_ns + MEMBERSHIP_NS;
    }
    return member;
}

/* NULL if there is no room for another. */
static struct track *detail_of(struct load_analysis *analysis_state, struct map *known,
                               const struct track *like)
{
    uint64_t key = map_pair(map_pair((uintptr_t)like->name, (uintptr_t)like->owner),
                            (uintptr_t)like->thread_set);
    struct track *track = map_get(known, key);
    if (!track && known->count < MOST_TRACKS)
        track = map_put(known, key)->pointer = add_track(analysis_state, *like);
    return track;
}

/* A slice may hold many works, and no span ends between them. Each interrupt shows the present one.
 */
static void book_work(struct load_analysis *analysis_state, struct member *member, const char *work,
                      int64_t start_ns, int64_t end_ns)
{
    struct track *track = detail_of(
        analysis_state, &analysis_state->works,
        &(struct track){.kind = TRACK_WORK, .thread_set = member->thread_set, .name = work});
    start_ns = max64(start_ns, member->worked_ns);
    if (track && end_ns > start_ns)
        book(analysis_state, track, start_ns, end_ns);
    member->worked_ns = end_ns;
}

static bool has_cpu(const struct load_analysis *analysis_state, int cpu)
{
    return cpu >= 0 && scope_has_cpu(analysis_state->analysis.context.scope, cpu);
}

static struct track *cpu_track(struct load_analysis *analysis_state, int cpu)
{
    struct track **track = vec_at(&analysis_state->cpus, cpu);
    if (!*track)
        *track = add_track(analysis_state, (struct track){.kind = TRACK_CPU, .cpu = cpu});
    return *track;
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct load_analysis *analysis_state = (struct load_analysis *)sink;
    analysis_state->now_ns = span->end_ns;
    if (span->term == TERM_BLOCKED || span->term == TERM_UNKNOWN ||
        !has_cpu(analysis_state, span->cpu))
        return;
    struct member *member = member_of(analysis_state, span->thread, span->end_ns);
    enum track_kind kind = TRACK_HELD;
    if (span->term == TERM_RUNNING) {
        kind = TRACK_ON_CPU;
        book(analysis_state, cpu_track(analysis_state, span->cpu), span->start_ns, span->end_ns);
        if (span->thread->work)
            book_work(analysis_state, member, span->thread->work, span->start_ns, span->end_ns);
    } else if (span->term == TERM_QUEUED && span->idle_ns <= (span->end_ns - span->start_ns) / 2) {
        kind = TRACK_QUEUED;
    }
    member->thread_set->cpus |= load_history_cpu_bit(span->cpu);
    book(analysis_state, &member->thread_set->tracks[kind], span->start_ns, span->end_ns);
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    struct load_analysis *analysis_state = (struct load_analysis *)sink;
    if (span->lost && span->term == TERM_UNKNOWN && has_cpu(analysis_state, span->cpu))
        book(analysis_state, analysis_state->lost, span->start_ns, span->end_ns);
}

/* Returns whether the interrupt concerns the scope. */
static bool book_landing(struct load_analysis *analysis_state, const struct irq_span *span)
{
    const struct analysis_context *context = &analysis_state->analysis.context;
    if (!span->victim) {
        if (ledger_open_span(context->ledger, span->cpu).term == TERM_IDLE)
            book(analysis_state, cpu_track(analysis_state, span->cpu), span->start_ns,
                 span->end_ns);
        return !scope_limits_threads(context->scope);
    }
    struct member *member = member_of(analysis_state, span->victim, span->end_ns);
    if (span->victim->work)
        book_work(analysis_state, member, span->victim->work,
                  ledger_open_span(context->ledger, span->cpu).start_ns, span->end_ns);
    if (span->uninvited)
        book(analysis_state, &member->thread_set->tracks[TRACK_INTERRUPTED], span->start_ns,
             span->end_ns);
    return span->uninvited && member->thread_set->in_scope;
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    struct load_analysis *analysis_state = (struct load_analysis *)sink;
    if (!has_cpu(analysis_state, span->cpu) || !book_landing(analysis_state, span))
        return;
    struct track **track = vec_at(&analysis_state->irqs, span->irq->index);
    if (!*track)
        *track =
            add_track(analysis_state,
                      (struct track){.kind = TRACK_IRQ, .name = span->irq->name, .irq = span->irq});
    book(analysis_state, *track, span->start_ns, span->end_ns);
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    struct load_analysis *analysis_state = (struct load_analysis *)sink;
    if (reading->thread || reading->claimed_ns <= 0 || !has_cpu(analysis_state, reading->cpu))
        return;
    struct track **track = vec_at(&analysis_state->claims, reading->cpu);
    if (!*track)
        *track =
            add_track(analysis_state, (struct track){.kind = TRACK_CLAIMED, .cpu = reading->cpu});
    load_log_spread(&analysis_state->history.log, &(*track)->series,
                    reading->end_ns - reading->span_ns, reading->end_ns,
                    ratio(min64(reading->claimed_ns, reading->span_ns), reading->span_ns));
}

static struct hotspot spot_of(struct load_analysis *analysis_state, const struct stack *stack)
{
    size_t index =
        map_index(&analysis_state->spot_numbers, (uintptr_t)stack, analysis_state->spots.count);
    if (index == analysis_state->spots.count)
        vec_push(&analysis_state->spots, hotspot_of(stack, &analysis_state->strings));
    return analysis_state->spots.items[index];
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct load_analysis *analysis_state = (struct load_analysis *)sink;
    if (mark->kind != MARK_SAMPLE || !mark->thread || !mark->stack || mark->event != 0 ||
        !sampled_follows_time(analysis_state->analysis.context.info->sampled) ||
        (mark->cpu >= 0 && !has_cpu(analysis_state, mark->cpu)))
        return;
    struct thread_set *thread_set =
        member_of(analysis_state, mark->thread, mark->time_ns)->thread_set;
    struct hotspot spot = spot_of(analysis_state, mark->stack);
    struct track *track =
        detail_of(analysis_state, &analysis_state->functions,
                  &(struct track){.series.is_count = true,
                                  .kind = TRACK_FUNCTION,
                                  .thread_set = thread_set,
                                  .name = spot.symbol,
                                  .owner = spot.caller ? spot.caller : spot.symbol});
    book(analysis_state, &thread_set->tracks[TRACK_SAMPLES], mark->time_ns, mark->time_ns + 1);
    if (track)
        book(analysis_state, track, mark->time_ns, mark->time_ns + 1);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct load_analysis *analysis_state = (struct load_analysis *)sink;
    const struct ledger *ledger = analysis_state->analysis.context.ledger;
    const struct process *process = thread->process;
    struct member *member = vec_at(&analysis_state->members, thread->slot);
    bool is_alive = ledger_is_cutting(ledger);
    if (process && member->thread_set && member->thread_set->process == process->serial &&
        (is_alive || !lineage_is_young(process, analysis_state->now_ns)))
        member->thread_set->parent = NULL;
    if (process && !is_alive && process->threads == 1)
        starters_note_end(&analysis_state->starters, ledger, process, analysis_state->now_ns);
    *member = (struct member){0};
}

static void finish(struct analysis *analysis, const struct period *period)
{
    struct load_history *history = &((struct load_analysis *)analysis)->history;
    load_log_close(&history->log, period->end_ns);
    vec_each (thread_set, &history->thread_sets) {
        (*thread_set)->script = (*thread_set)->program;
        (*thread_set)->starter = starters_resolve((*thread_set)->parent, &(*thread_set)->script);
    }
}

static void release(struct analysis *analysis)
{
    struct load_analysis *analysis_state = (struct load_analysis *)analysis;
    struct load_history *history = &analysis_state->history;
    load_log_free(&history->log);
    vec_each (thread_set, &history->thread_sets)
        free(*thread_set);
    vec_each (track, &history->tracks)
        free(*track);
    vec_free(&history->thread_sets);
    vec_free(&history->tracks);
    vec_free(&analysis_state->members);
    vec_free(&analysis_state->cpus);
    vec_free(&analysis_state->claims);
    vec_free(&analysis_state->irqs);
    vec_free(&analysis_state->spots);
    starters_free(&analysis_state->starters);
    map_free(&analysis_state->thread_sets);
    map_free(&analysis_state->functions);
    map_free(&analysis_state->works);
    map_free(&analysis_state->spot_numbers);
    strpool_free(&analysis_state->strings);
}

struct analysis *load_history_create(const struct analysis_context *context)
{
    static const struct analysis prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_span,
                 .irq_span = on_irq,
                 .reading = on_reading,
                 .mark = on_mark,
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct load_analysis *analysis_state =
        analysis_create(sizeof(*analysis_state), &prototype, context);
    analysis_state->history.log = load_log_make(context->start_ns);
    analysis_state->lost = add_track(analysis_state, (struct track){.kind = TRACK_LOST});
    return &analysis_state->analysis;
}

const struct load_history *load_history_of(const struct analysis *analysis)
{
    return &((const struct load_analysis *)analysis)->history;
}
