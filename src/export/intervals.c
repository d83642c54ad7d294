#include "export/intervals.h"

#include <errno.h>

#include "base/memory.h"

#define SPOOLED_BYTES offsetof(struct interval, thread)

_Static_assert(SPOOLED_BYTES <= SPOOL_MOST_WORDS * sizeof(uint64_t), "for the spool");
_Static_assert(SPOOLED_BYTES % sizeof(uint64_t) == 0, "the spool takes whole words");
_Static_assert(EVENT_MAX_CPUS <= INT16_MAX, "for an interval's CPUs");

/* The address holds until the next call. */
static struct actor *actor_of(const struct intervals *intervals, uint64_t serial)
{
    size_t known = intervals_actor_count(intervals);
    struct actor *actor = paged_map_at(intervals->actors, serial);
    if (actor->record.number > known)
        actor->start_ns = actor->end_ns = NO_VALUE;
    return actor;
}

/* A thread gets its id when it is first named. */
static uint64_t serial_of(struct intervals *intervals, const struct thread *thread)
{
    return thread ? actor_of(intervals, thread->serial)->record.key : 0;
}

static int16_t priority_of(const struct thread *thread)
{
    return thread && thread->priority != NO_VALUE ? (int16_t)thread->priority
                                                  : INTERVAL_USUAL_PRIORITY;
}

static void release_held(struct intervals *intervals)
{
    if (intervals->is_holding)
        spool_put(&intervals->spool, &intervals->held);
    intervals->is_holding = false;
}

/* Starts the next interval, for the caller to fill in. */
static struct interval *hold(struct intervals *intervals, enum interval_kind kind,
                             const struct span *span)
{
    const struct thread *thread = span->thread;
    struct interval *interval = &intervals->held;
    release_held(intervals);
    intervals->is_holding = true;
    *interval = (struct interval){
        .start_ns = span->start_ns,
        .end_ns = span->end_ns,
        .serial = serial_of(intervals, thread),
        .tid = thread ? thread->tid : 0,
        .priority = priority_of(thread),
        .cpu = (int16_t)span->cpu,
        .other_cpu = -1,
        .kind = kind,
        .term = span->term,
    };
    return interval;
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    hold((struct intervals *)sink, INTERVAL_CPU, span)->irq_ns = span->irq_ns;
}

static void describe_sleep(struct intervals *intervals, const struct span *span,
                           struct interval *interval)
{
    struct place *place = places_of_span(&intervals->places, span);
    const struct wakeup_seen *wakeup = vec_at(&intervals->wakeups, span->thread->slot);
    place_learn(place, span);
    interval->place = place;
    interval->call = span->wait->call;
    interval->object = span->wait->object;
    if (!span->waker)
        return;
    interval->waker = span->waker->kind;
    interval->irq = span->waker->irq;
    if (wakeup->time_ns == span->end_ns)
        interval->other_cpu = (int16_t)wakeup->cpu;
    if (span->waker->kind == WOKEN_BY_THREAD) {
        actor_of(intervals, span->waker->serial)->is_mentioned = true;
        interval->other_serial = span->waker->serial;
    }
}

/* Running time comes right after the same span of its CPU. */
static void on_thread_span(struct sink *sink, const struct span *span)
{
    struct intervals *intervals = (struct intervals *)sink;
    struct actor *actor = actor_of(intervals, span->thread->serial);
    if (actor->start_ns == NO_VALUE)
        actor->start_ns = span->start_ns;
    actor->end_ns = span->end_ns;
    if (span->term == TERM_RUNNING) {
        intervals->held.interrupted_ns = span->irq_ns;
        actor->is_mentioned |= scope_has_cpu(intervals->report.context.scope, span->cpu);
        return;
    }
    struct interval *interval = hold(intervals, INTERVAL_OFF, span);
    interval->other_cpu = (int16_t)span->last_cpu;
    interval->stack = span->term == TERM_UNKNOWN ? NULL : span->wait->stack;
    if (span->term == TERM_BLOCKED)
        describe_sleep(intervals, span, interval);
}

static void on_irq_span(struct sink *sink, const struct irq_span *span)
{
    struct intervals *intervals = (struct intervals *)sink;
    if (!scope_has_cpu(intervals->report.context.scope, span->cpu))
        return;
    struct span part = {.start_ns = span->start_ns,
                        .end_ns = span->end_ns,
                        .cpu = span->cpu,
                        .thread = span->victim};
    struct interval *interval = hold(intervals, INTERVAL_IRQ, &part);
    interval->irq = span->irq;
    interval->ended = span->whole_ns >= 0;
    if (span->victim)
        actor_of(intervals, span->victim->serial)->is_mentioned = true;
}

/* A switch, too, is told right after the span of its CPU. */
static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct intervals *intervals = (struct intervals *)sink;
    struct interval *interval = &intervals->held;
    if (!episode->ended || (episode->kind != EPISODE_SLICE && episode->kind != EPISODE_IDLE))
        return;
    interval->ended = true;
    interval->ending = episode->ending;
    interval->state = episode->wait ? episode->wait->state : TASK_RUNNABLE;
    interval->other_serial = serial_of(intervals, episode->next);
    interval->other_tid = episode->next_tid;
    interval->other_priority = priority_of(episode->next);
}

static void on_wakeup(struct sink *sink, const struct queue_event *wakeup)
{
    *vec_at(&((struct intervals *)sink)->wakeups, wakeup->thread->slot) =
        (struct wakeup_seen){wakeup->time_ns, wakeup->cpu};
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct intervals *intervals = (struct intervals *)sink;
    struct actor *actor = actor_of(intervals, thread->serial);
    actor->who = thread_identity(thread);
    actor->program = thread_program(thread);
    actor->cgroup = thread_cgroup(thread);
    actor->process_serial = thread->process ? thread->process->serial : 0;
    actor->parent = thread->parent;
    actor->ppid = thread->process ? thread->process->ppid : 0;
    if (ledger_is_cutting(intervals->report.context.ledger) || actor->end_ns == NO_VALUE)
        return;
    struct span end = {
        .start_ns = actor->end_ns, .end_ns = actor->end_ns, .cpu = -1, .thread = thread};
    hold(intervals, INTERVAL_END, &end)->ends_process =
        thread->process && thread->process->threads == 1;
    paged_map_close(intervals->actors, thread->serial);
}

static void take_totals(void *intervals, const struct thread_row *row)
{
    struct actor *actor = actor_of(intervals, (uint64_t)row->serial);
    actor->in_scope = true;
    actor->totals = (struct actor_totals){
        row->wall_ns,    row->running_ns, row->interrupted_ns, row->queued_ns,   row->throttled_ns,
        row->blocked_ns, row->unknown_ns, row->slices,         row->preemptions, row->migrations};
}

static void finish(struct report *report, const struct period *period)
{
    struct intervals *intervals = (struct intervals *)report;
    release_held(intervals);
    spool_seal(&intervals->spool);
    intervals->cpus->finish(intervals->cpus, period);
    if (intervals->wall)
        intervals->wall->finish(intervals->wall, period);
    /* It takes a walk over the site's wakers, which is too much for each of its sleeps. */
    vec_each (place, &intervals->places.list)
        (*place)->reason = place_reason(*place);
}

static void release(struct report *report)
{
    struct intervals *intervals = (struct intervals *)report;
    report_destroy(intervals->cpus);
    report_destroy(intervals->threads);
    report_destroy(intervals->wall);
    paged_map_free(intervals->actors);
    free(intervals->actors);
    vec_free(&intervals->wakeups);
    places_free(&intervals->places);
    spool_free(&intervals->spool);
}

struct report *intervals_report_create(const struct analysis_context *context, FILE *scratch,
                                       struct report *wall)
{
    static const struct report prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_thread_span,
                 .irq_span = on_irq_span,
                 .episode = on_episode,
                 .wakeup = on_wakeup,
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct intervals *intervals = report_create(sizeof(*intervals), &prototype, context);
    intervals->spool = (struct spool){scratch, SPOOLED_BYTES / sizeof(uint64_t)};
    intervals->actors = NEW(struct paged_map);
    *intervals->actors = PAGED_MAP(struct actor);
    intervals->cpus = cpus_report_create(context);
    intervals->threads = threads_report_create(
        context, &(struct threads_options){.take = take_totals, .user = intervals});
    intervals->wall = wall;
    return &intervals->report;
}

struct replay {
    struct paged_map *actors;
    bool (*take)(void *user, const struct interval *interval);
    void *user;
};

/* An actor is open for as long as the thread lives. */
static bool hand_over(void *user, const void *record)
{
    const struct replay *replay = user;
    struct interval interval;
    memcpy(&interval, record, SPOOLED_BYTES);
    interval.thread = interval.serial ? paged_map_open(replay->actors, interval.serial) : NULL;
    interval.other =
        interval.other_serial ? paged_map_at(replay->actors, interval.other_serial) : NULL;
    bool wants_more = replay->take(replay->user, &interval);
    if (interval.kind == INTERVAL_END)
        paged_map_close(replay->actors, interval.serial);
    return wants_more;
}

bool intervals_replay(const struct intervals *intervals,
                      bool (*take)(void *user, const struct interval *interval), void *user,
                      struct error *error)
{
    return spool_replay(&intervals->spool, hand_over,
                        &(struct replay){intervals->actors, take, user}) ||
           error_set(error,
                     "cannot keep the intervals in a scratch file: %s; free some space, or set "
                     "TMPDIR to another folder",
                     strerror(errno));
}
