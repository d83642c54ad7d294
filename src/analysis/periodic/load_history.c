#include "analysis/periodic/load_history.h"

#include "analysis/lineage.h"
#include "analysis/profile/hotspots.h"
#include "base/memory.h"

/* Of the threads with one name in one program, this many are kept apart. Past MOST_CREWS new
 * threads are summed by program, and past twice that all together. */
#define MOST_NAMESAKES 32
#define MOST_CREWS 2048
#define MOST_TRACKS 8192
/* How soon it is noticed that a thread has changed its cgroup, or told its process. */
#define MEMBERSHIP_NS (100 * MS)

struct member {
    struct crew *crew;
    const char *name;
    int64_t until_ns;
    int64_t worked_ns; /* its time in workqueue functions is booked up to here */
};

struct historian {
    struct analysis analysis;
    struct load_history history;
    VEC(struct member) members; /* by slot */
    struct map crews, functions, works;
    VEC(struct track *) cpus, claims, irqs;
    struct track *lost;
    struct starters starters;
    int64_t now_ns;

    struct map spot_numbers; /* by stack */
    VEC(struct hotspot) spots;
    struct strpool strings;
};

static struct track *add_track(struct historian *historian, struct track like)
{
    struct track *track = NEW(struct track);
    *track = like;
    load_log_enrol(&historian->history.log, &track->series);
    vec_push(&historian->history.tracks, track);
    return track;
}

static void book(struct historian *historian, struct track *track, int64_t start_ns, int64_t end_ns)
{
    load_log_add(&historian->history.log, &track->series, start_ns, end_ns);
}

static struct crew *crew_at(struct historian *historian, uint64_t key, const struct crew *like)
{
    struct map_entry *entry = map_put(&historian->crews, key);
    if (entry->pointer)
        return entry->pointer;
    struct crew *crew = entry->pointer = NEW(struct crew);
    *crew = *like;
    for (size_t kind = 0; kind < CREW_TRACKS; kind++) {
        crew->tracks[kind] =
            (struct track){.series.is_count = kind == TRACK_SAMPLES, .kind = kind, .crew = crew};
        load_log_enrol(&historian->history.log, &crew->tracks[kind].series);
    }
    vec_push(&historian->history.crews, crew);
    return crew;
}

/* Any kworker may take the next round of some work, so they count as one program. */
static const char *program_of(const struct thread *thread)
{
    const char *program = thread_program(thread);
    return !program ? "[unknown]" : after_prefix(program, "kworker/") ? "kworker" : program;
}

static uint64_t name_key(const struct crew *like)
{
    return map_pair(map_pair((uintptr_t)like->program, (uintptr_t)like->who.comm), like->in_scope);
}

static uint64_t pool_key(const struct crew *like)
{
    return map_pair(name_key(like), (uintptr_t)like->parent);
}

static struct crew *pool_for(struct historian *historian, struct crew like)
{
    size_t count = historian->history.crews.count;
    like.who.tid = NO_VALUE;
    if (count >= MOST_CREWS && !map_get(&historian->crews, pool_key(&like)))
        like.who.comm = like.program;
    if (count >= (size_t)2 * MOST_CREWS && !map_get(&historian->crews, pool_key(&like))) {
        like.who.comm = like.program = "[others]";
        like.parent = NULL;
    }
    return crew_at(historian, pool_key(&like), &like);
}

static struct crew *find_crew(struct historian *historian, const struct thread *thread,
                              int64_t now_ns)
{
    struct crew like = {
        .who = thread_identity(thread),
        .program = program_of(thread),
        .process = thread->process ? thread->process->serial : thread->serial,
        .in_scope = scope_has_thread(historian->analysis.context.scope, thread),
    };
    like.who.comm = like.who.comm ? like.who.comm : like.program;
    uint64_t key = map_pair(map_pair(name_key(&like), like.process), thread->serial);
    struct crew *crew = map_get(&historian->crews, key);
    if (crew)
        return crew;
    like.parent = starters_parent_of(&historian->starters, historian->analysis.context.ledger,
                                     thread->process, now_ns);
    crew = pool_for(historian, like);
    if (crew->joined < MOST_NAMESAKES && historian->history.crews.count < MOST_CREWS) {
        crew->joined++;
        return crew_at(historian, key, &like);
    }
    if (crew->process != like.process) {
        crew->process = 0;
        crew->who.pid = NO_VALUE;
    }
    return crew;
}

static inline struct member *member_of(struct historian *historian, const struct thread *thread,
                                       int64_t now_ns)
{
    struct member *member = vec_at(&historian->members, thread->slot);
    if (!member->crew || now_ns >= member->until_ns || member->name != thread->name) {
        member->crew = find_crew(historian, thread, now_ns);
        member->crew->is_niced = thread->priority > DEFAULT_PRIORITY;
        member->name = thread->name;
        member->until_ns = now_ns + MEMBERSHIP_NS;
    }
    return member;
}

/* NULL if there is no room for another. */
static struct track *detail_of(struct historian *historian, struct map *known,
                               const struct track *like)
{
    uint64_t key =
        map_pair(map_pair((uintptr_t)like->name, (uintptr_t)like->owner), (uintptr_t)like->crew);
    struct track *track = map_get(known, key);
    if (!track && known->count < MOST_TRACKS)
        track = map_put(known, key)->pointer = add_track(historian, *like);
    return track;
}

/* A slice may hold many works, and no span ends between them. Each interrupt shows the present one.
 */
static void book_work(struct historian *historian, struct member *member, const char *work,
                      int64_t start_ns, int64_t end_ns)
{
    struct track *track =
        detail_of(historian, &historian->works,
                  &(struct track){.kind = TRACK_WORK, .crew = member->crew, .name = work});
    start_ns = max64(start_ns, member->worked_ns);
    if (track && end_ns > start_ns)
        book(historian, track, start_ns, end_ns);
    member->worked_ns = end_ns;
}

static bool has_cpu(const struct historian *historian, int cpu)
{
    return cpu >= 0 && scope_has_cpu(historian->analysis.context.scope, cpu);
}

static struct track *cpu_track(struct historian *historian, int cpu)
{
    struct track **track = vec_at(&historian->cpus, cpu);
    if (!*track)
        *track = add_track(historian, (struct track){.kind = TRACK_CPU, .cpu = cpu});
    return *track;
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct historian *historian = (struct historian *)sink;
    historian->now_ns = span->end_ns;
    if (span->term == TERM_BLOCKED || span->term == TERM_UNKNOWN || !has_cpu(historian, span->cpu))
        return;
    struct member *member = member_of(historian, span->thread, span->end_ns);
    enum track_kind kind = TRACK_HELD;
    if (span->term == TERM_RUNNING) {
        kind = TRACK_ON_CPU;
        book(historian, cpu_track(historian, span->cpu), span->start_ns, span->end_ns);
        if (span->thread->work)
            book_work(historian, member, span->thread->work, span->start_ns, span->end_ns);
    } else if (span->term == TERM_QUEUED && span->idle_ns <= (span->end_ns - span->start_ns) / 2) {
        kind = TRACK_QUEUED;
    }
    member->crew->cpus |= load_history_cpu_bit(span->cpu);
    book(historian, &member->crew->tracks[kind], span->start_ns, span->end_ns);
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    struct historian *historian = (struct historian *)sink;
    if (span->lost && span->term == TERM_UNKNOWN && has_cpu(historian, span->cpu))
        book(historian, historian->lost, span->start_ns, span->end_ns);
}

/* Returns whether the interrupt concerns the scope. */
static bool book_landing(struct historian *historian, const struct irq_span *span)
{
    const struct analysis_context *context = &historian->analysis.context;
    if (!span->victim) {
        if (ledger_open_span(context->ledger, span->cpu).term == TERM_IDLE)
            book(historian, cpu_track(historian, span->cpu), span->start_ns, span->end_ns);
        return !scope_limits_threads(context->scope);
    }
    struct member *member = member_of(historian, span->victim, span->end_ns);
    if (span->victim->work)
        book_work(historian, member, span->victim->work,
                  ledger_open_span(context->ledger, span->cpu).start_ns, span->end_ns);
    if (span->uninvited)
        book(historian, &member->crew->tracks[TRACK_INTERRUPTED], span->start_ns, span->end_ns);
    return span->uninvited && member->crew->in_scope;
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    struct historian *historian = (struct historian *)sink;
    if (!has_cpu(historian, span->cpu) || !book_landing(historian, span))
        return;
    struct track **track = vec_at(&historian->irqs, span->irq->index);
    if (!*track)
        *track =
            add_track(historian,
                      (struct track){.kind = TRACK_IRQ, .name = span->irq->name, .irq = span->irq});
    book(historian, *track, span->start_ns, span->end_ns);
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    struct historian *historian = (struct historian *)sink;
    if (reading->thread || reading->claimed_ns <= 0 || !has_cpu(historian, reading->cpu))
        return;
    struct track **track = vec_at(&historian->claims, reading->cpu);
    if (!*track)
        *track = add_track(historian, (struct track){.kind = TRACK_CLAIMED, .cpu = reading->cpu});
    load_log_spread(&historian->history.log, &(*track)->series, reading->end_ns - reading->span_ns,
                    reading->end_ns,
                    ratio(min64(reading->claimed_ns, reading->span_ns), reading->span_ns));
}

static struct hotspot spot_of(struct historian *historian, const struct stack *stack)
{
    size_t index = map_index(&historian->spot_numbers, (uintptr_t)stack, historian->spots.count);
    if (index == historian->spots.count)
        vec_push(&historian->spots, hotspot_of(stack, &historian->strings));
    return historian->spots.items[index];
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct historian *historian = (struct historian *)sink;
    if (mark->kind != MARK_SAMPLE || !mark->thread || !mark->stack || mark->event != 0 ||
        !sampled_follows_time(historian->analysis.context.info->sampled) ||
        (mark->cpu >= 0 && !has_cpu(historian, mark->cpu)))
        return;
    struct crew *crew = member_of(historian, mark->thread, mark->time_ns)->crew;
    struct hotspot spot = spot_of(historian, mark->stack);
    struct track *track =
        detail_of(historian, &historian->functions,
                  &(struct track){.series.is_count = true,
                                  .kind = TRACK_FUNCTION,
                                  .crew = crew,
                                  .name = spot.symbol,
                                  .owner = spot.caller ? spot.caller : spot.symbol});
    book(historian, &crew->tracks[TRACK_SAMPLES], mark->time_ns, mark->time_ns + 1);
    if (track)
        book(historian, track, mark->time_ns, mark->time_ns + 1);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct historian *historian = (struct historian *)sink;
    const struct ledger *ledger = historian->analysis.context.ledger;
    const struct process *process = thread->process;
    struct member *member = vec_at(&historian->members, thread->slot);
    bool is_alive = ledger_is_cutting(ledger);
    if (process && member->crew && member->crew->process == process->serial &&
        (is_alive || !lineage_is_young(process, historian->now_ns)))
        member->crew->parent = NULL;
    if (process && !is_alive && process->threads == 1)
        starters_note_end(&historian->starters, ledger, process, historian->now_ns);
    *member = (struct member){0};
}

static void finish(struct analysis *analysis, const struct period *period)
{
    struct load_history *history = &((struct historian *)analysis)->history;
    load_log_close(&history->log, period->end_ns);
    vec_each (crew, &history->crews) {
        (*crew)->script = (*crew)->program;
        (*crew)->starter = starters_resolve((*crew)->parent, &(*crew)->script);
    }
}

static void release(struct analysis *analysis)
{
    struct historian *historian = (struct historian *)analysis;
    struct load_history *history = &historian->history;
    load_log_free(&history->log);
    vec_each (crew, &history->crews)
        free(*crew);
    vec_each (track, &history->tracks)
        free(*track);
    vec_free(&history->crews);
    vec_free(&history->tracks);
    vec_free(&historian->members);
    vec_free(&historian->cpus);
    vec_free(&historian->claims);
    vec_free(&historian->irqs);
    vec_free(&historian->spots);
    starters_free(&historian->starters);
    map_free(&historian->crews);
    map_free(&historian->functions);
    map_free(&historian->works);
    map_free(&historian->spot_numbers);
    strpool_free(&historian->strings);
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
    struct historian *historian = analysis_create(sizeof(*historian), &prototype, context);
    historian->history.log = load_log_make(context->start_ns);
    historian->lost = add_track(historian, (struct track){.kind = TRACK_LOST});
    return &historian->analysis;
}

const struct load_history *load_history_of(const struct analysis *analysis)
{
    return &((const struct historian *)analysis)->history;
}
