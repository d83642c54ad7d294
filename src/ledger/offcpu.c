/* A thread between its slices: blocked, then throttled, then queued. This books that time. */
#include "ledger/offcpu.h"

static struct span span_of(const struct task *task, enum term term, int64_t start_ns,
                           int64_t end_ns)
{
    return (struct span){
        .start_ns = start_ns,
        .end_ns = end_ns,
        .wait_ns = term == TERM_QUEUED ? end_ns - task->queued_ns - task->throttled_ns : 0,
        .term = term,
        .cpu = term == TERM_QUEUED || term == TERM_THROTTLED ? task->queue_cpu : -1,
        .thread = &task->thread,
        .last_cpu = task->left_cpu,
        .wait = &task->wait,
    };
}

/* Why a span stops where it does. */
enum stop { STOP_ENDED, STOP_SETTLED, STOP_CUT };

static void describe_sleep(const struct ledger *ledger, const struct task *task, enum stop stop,
                           struct span *span)
{
    bool has_start = task->off_whole || task->ending == ENDING_NEW;
    span->open = stop == STOP_CUT || !has_start || task->off_ns < ledger->floor_ns;
    if (stop == STOP_ENDED && task->waker.kind != WOKEN_TO_DIE) {
        span->waker = &task->waker;
        span->wait_ns = has_start ? span->end_ns - task->off_ns : 0;
    }
}

static void tell_span(struct ledger *ledger, const struct task *task, enum term term, int64_t to_ns,
                      enum stop stop, int64_t idle_ns)
{
    struct span span = span_of(task, term, task->since_ns, to_ns);
    span.idle_ns = idle_ns;
    if (term == TERM_BLOCKED)
        describe_sleep(ledger, task, stop, &span);
    EMIT(ledger, thread_span, &span);
}

static inline void book(struct ledger *ledger, struct task *task, enum term term, int64_t to_ns,
                        enum stop stop)
{
    if (to_ns <= task->since_ns)
        return;
    int64_t length_ns = to_ns - task->since_ns;
    int64_t idle_ns = 0;
    /* The mark of a wait that has ended is never read again. */
    bool is_over = term == TERM_QUEUED && stop == STOP_ENDED;
    if ((term == TERM_QUEUED || term == TERM_THROTTLED) &&
        (!is_over || IS_HEARD(ledger, thread_span))) {
        int64_t so_far_ns = idle_so_far_ns(ledger, task);
        idle_ns = max64(0, min64(so_far_ns - task->idle_mark_ns, length_ns));
        task->idle_mark_ns = to_ns < ledger->now_ns ? task->idle_mark_ns + idle_ns : so_far_ns;
    }
    if (IS_HEARD(ledger, thread_span))
        tell_span(ledger, task, term, to_ns, stop, idle_ns);
    task->throttled_ns += term == TERM_THROTTLED ? length_ns : 0;
    task->unknown_ns += term == TERM_UNKNOWN ? length_ns : 0;
    task->since_ns = to_ns;
}

/* Its next event contradicts its state, so all since its last event is unknown. */
COLD void offcpu_doubt(struct ledger *ledger, struct task *task)
{
    if (task->phase == PHASE_QUEUED && !task->guessed)
        book(ledger, task, TERM_BLOCKED, task->queued_ns, STOP_ENDED);
    book(ledger, task, TERM_UNKNOWN, ledger->now_ns, STOP_SETTLED);
    task->phase = PHASE_UNKNOWN;
    task->wake = WAKE_NONE;
}

/* A CPU that we do not see can take a thread from any queue. One that stays where it is, behind
 * others, is given the benefit of the doubt, or a trace of one CPU would show no wait. */
__attribute__((noinline)) static bool may_have_left(const struct ledger *ledger,
                                                    const struct task *task, const struct cpu *cpu)
{
    if (ledger->info->strict || task->queue_cpu < 0)
        return false;
    return !cpu || !cpu->known ||
           (was_any_unseen(ledger, task->queued_ns) &&
            (task->roams || idle_so_far_ns(ledger, task) - task->idle_mark_ns > BRIEF_WAIT_NS));
}

/* In a reported loss on the CPU where it waits, it has most likely had its turn. One missed switch
 * is no reason to think so. */
static inline bool had_loss(const struct ledger *ledger, const struct task *task,
                            const struct cpu *queue)
{
    return (queue && RARELY(queue->loss_ns > task->queued_ns)) ||
           (RARELY(has_waited_long(ledger, task)) && may_have_left(ledger, task, queue));
}

static inline bool queue_had_loss(const struct ledger *ledger, const struct task *task)
{
    return had_loss(ledger, task, cpu_find(ledger, task->queue_cpu));
}

static inline void book_wait(struct ledger *ledger, struct task *task, enum stop stop)
{
    book(ledger, task, TERM_BLOCKED, task->queued_ns, STOP_ENDED);
    if (RARELY(task->throttled)) {
        task->advance_ns += ledger->now_ns - task->since_ns;
        book(ledger, task, TERM_THROTTLED, ledger->now_ns, stop);
    } else {
        book(ledger, task, TERM_QUEUED, ledger->now_ns, stop);
    }
}

__attribute__((noinline)) static void settle(struct ledger *ledger, struct task *task,
                                             enum stop stop)
{
    if (task->phase == PHASE_BLOCKED) {
        book(ledger, task, TERM_BLOCKED, ledger->now_ns, stop);
    } else if (task->phase == PHASE_QUEUED && !queue_had_loss(ledger, task)) {
        book_wait(ledger, task, stop);
    } else {
        task->roams |= task->phase == PHASE_QUEUED;
        offcpu_doubt(ledger, task);
    }
}

/* Books it up to now, as we believe it to be. */
void offcpu_settle(struct ledger *ledger, struct task *task)
{
    settle(ledger, task, STOP_SETTLED);
}

/* Any thread that is not on a CPU we still see may run, unseen, from now on. Those that are unknown
 * already are not visited, or each of many gaps would cost as much as there are threads. */
void offcpu_forget_all(struct ledger *ledger)
{
    vec_each (waiter, &ledger->waiters) {
        (*waiter)->waiter_number = 0;
        if ((*waiter)->phase != PHASE_RUNNING) {
            offcpu_settle(ledger, *waiter);
            offcpu_doubt(ledger, *waiter);
        }
    }
    ledger->waiters.count = 0;
    ledger->snapshot_ns = NO_VALUE;
}

void offcpu_list(struct ledger *ledger, struct task *task)
{
    if (USUALLY(task->waiter_number))
        return;
    vec_push(&ledger->waiters, task);
    task->waiter_number = (uint32_t)ledger->waiters.count;
}

void offcpu_unlist(struct ledger *ledger, struct task *task)
{
    if (!task->waiter_number)
        return;
    struct task *moved = ledger->waiters.items[--ledger->waiters.count];
    ledger->waiters.items[task->waiter_number - 1] = moved;
    moved->waiter_number = task->waiter_number;
}

/* The kernel tells only how much of a wait was throttled. It is booked as the first part. */
void offcpu_throttle(struct ledger *ledger, struct task *task, const struct event *event)
{
    if (event->value > task->advance_ns && task->phase == PHASE_QUEUED &&
        !queue_had_loss(ledger, task)) {
        book(ledger, task, TERM_BLOCKED, task->queued_ns, STOP_ENDED);
        book(ledger, task, TERM_THROTTLED,
             min64(ledger->now_ns, task->since_ns + event->value - task->advance_ns), STOP_ENDED);
    }
    task->advance_ns = 0;
    task->throttled = event->flags & 1;
}

/* A strict source would have shown us a thread that ran in a gap. */
static bool is_off_whole(const struct ledger *ledger, const struct task *task)
{
    return task->off_whole && (USUALLY(ledger->gap_ns <= task->off_ns) || ledger->info->strict);
}

static bool is_wait_whole(const struct ledger *ledger, const struct task *task,
                          const struct cpu *queue)
{
    return task->wait_whole && (USUALLY(!queue_had_gap(task, queue)) || ledger->info->strict);
}

static void note_arrival(const struct ledger *ledger, const struct task *task, struct cpu *cpu)
{
    struct arrival *arrival = &cpu->arrival;
    bool is_new = RARELY(task->ending == ENDING_NEW), is_queued = task->phase == PHASE_QUEUED;
    if (task->phase == PHASE_UNKNOWN || (is_new && !is_queued))
        return;
    arrival->priority = task->thread.priority;
    arrival->state = task->wait.state;
    if (RARELY(is_new))
        arrival->off_ns = 0;
    else if (USUALLY(is_off_whole(ledger, task)))
        arrival->off_ns = ledger->now_ns - task->off_ns;
    if (is_queued && USUALLY(is_wait_whole(ledger, task, cpu))) {
        arrival->queued_ns = ledger->now_ns - task->queued_ns;
        arrival->unmoved_ns = max64(0, task->moved_ns - task->queued_ns);
    }
}

/* `taker` is the CPU that ends them, or NULL. */
static void tell_episodes(struct ledger *ledger, const struct task *task, int cpu,
                          const struct cpu *taker)
{
    if (task->phase == PHASE_UNKNOWN ||
        !(IS_EPISODE_HEARD(ledger, EPISODE_OFF) || IS_EPISODE_HEARD(ledger, EPISODE_WAIT)))
        return;
    struct episode episode = {
        .start_ns = task->off_ns,
        .end_ns = ledger->now_ns,
        .kind = EPISODE_OFF,
        .ending = task->ending,
        .cpu = cpu,
        .ended = taker != NULL,
        .whole = taker && is_off_whole(ledger, task),
        .thread = &task->thread,
        .wait = &task->wait,
    };
    if (task->ending != ENDING_NEW)
        emit_episode(ledger, &episode);
    if (task->phase == PHASE_QUEUED) {
        episode.start_ns = task->queued_ns;
        episode.kind = EPISODE_WAIT;
        episode.whole = taker && is_wait_whole(ledger, task, taker);
        emit_episode(ledger, &episode);
    }
}

void offcpu_cut(struct ledger *ledger, struct task *task)
{
    settle(ledger, task, STOP_CUT);
    tell_episodes(ledger, task, task->phase == PHASE_QUEUED ? task->queue_cpu : task->cpu, NULL);
}

/* The thread, booked up to now, is off the CPU. Only a switch-out makes what follows whole. */
static void begin(struct ledger *ledger, struct task *task, enum ending ending, int cpu)
{
    bool woken_early = RARELY(task->wake == WAKE_EARLY) && ending == ENDING_BLOCKED;
    task->off_whole = task->wait_whole = task->phase == PHASE_RUNNING;
    bool runnable = ending == ENDING_PREEMPTED || ending == ENDING_THROTTLED;
    if (RARELY(task->phase != PHASE_RUNNING))
        task->wait = (struct wait){.state = runnable ? TASK_RUNNABLE : TASK_SLEEPING};
    if (!woken_early)
        task->waker = (struct waker){0};
    task->phase = RARELY(ledger->overflows) ? PHASE_UNKNOWN
                  : runnable                ? PHASE_QUEUED
                                            : PHASE_BLOCKED;
    task->throttled = ending == ENDING_THROTTLED;
    task->throttled_ns = task->advance_ns = 0;
    task->left_cpu = cpu;
    task->wake = woken_early ? WAKE_EARLY : WAKE_NONE;
    task->ending = ending;
    task->off_ns = task->queued_ns = task->heard_ns = ledger->now_ns;
    task->fresh = task->guessed = task->rolled = false;
    offcpu_list(ledger, task);
}

void offcpu_begin(struct ledger *ledger, struct task *task, enum ending ending, int cpu)
{
    begin(ledger, task, ending, cpu);
    queue_on(ledger, task, cpu);
}

void offcpu_leave(struct ledger *ledger, struct task *task, enum ending ending,
                  const struct cpu *cpu)
{
    begin(ledger, task, ending, cpu->id);
    task->queue_cpu = cpu->id;
    task->idle_mark_ns = cpu->idle_ns;
}

void offcpu_confirm_early_wake(struct task *task)
{
    if (task->phase == PHASE_BLOCKED && task->wake == WAKE_EARLY) {
        task->phase = PHASE_QUEUED;
        task->wake = WAKE_BEGUN;
    }
}

/* The limit on real-time threads is a CPU's, and is over when one that it held runs there. */
__attribute__((noinline)) static void release_realtime(struct ledger *ledger, int cpu)
{
    vec_each (waiter, &ledger->waiters)
        if ((*waiter)->phase == PHASE_QUEUED && (*waiter)->queue_cpu == cpu &&
            is_held_with_cpu(*waiter)) {
            offcpu_settle(ledger, *waiter);
            (*waiter)->throttled = false;
        }
}

/* It is switched in where we did not have it waiting. */
__attribute__((noinline)) static void reconcile(struct ledger *ledger, struct task *task,
                                                const struct cpu *cpu)
{
    /* With no wake-up since, an early one must be the one, unless a gap could hide a later. */
    if (ledger->gap_ns <= task->off_ns)
        offcpu_confirm_early_wake(task);
    if (task->phase == PHASE_BLOCKED && (ledger->info->sees & SEES_WAKEUPS)) {
        ledger->tally.oddities[ODDITY_MISSED_WAKEUPS]++;
        if (ledger->info->strict || ledger->gap_ns > task->off_ns || ledger->unseen_cpus)
            offcpu_doubt(ledger, task);
    }
    if (task->phase == PHASE_QUEUED && task->queue_cpu != cpu->id) {
        task->roams |= was_any_unseen(ledger, task->queued_ns);
        if (queue_had_loss(ledger, task))
            offcpu_doubt(ledger, task);
        queue_on(ledger, task, cpu->id);
    }
}

/* The thread is switched in on `cpu`. */
void offcpu_end(struct ledger *ledger, struct task *task, struct cpu *cpu)
{
    if (RARELY(task->phase != PHASE_QUEUED || task->queue_cpu != cpu->id))
        reconcile(ledger, task, cpu);
    if (USUALLY(task->phase == PHASE_QUEUED && !had_loss(ledger, task, cpu)))
        book_wait(ledger, task, STOP_ENDED);
    else
        settle(ledger, task, STOP_ENDED);
    note_arrival(ledger, task, cpu);
    tell_episodes(ledger, task, cpu->id, cpu);
    if (RARELY(is_held_with_cpu(task)))
        release_realtime(ledger, cpu->id);
}

/* A wake-up proves that the thread slept. If this is the first we hear of it, it has slept since
 * the start, or since a gap last could have hidden it. */
COLD void offcpu_presume_asleep(struct ledger *ledger, struct task *task)
{
    bool guess = task->fresh && !ledger->info->strict;
    book(ledger, task, TERM_UNKNOWN, guess ? ledger->gap_ns : ledger->now_ns, STOP_SETTLED);
    offcpu_begin(ledger, task, ENDING_BLOCKED, task->cpu);
    task->off_ns = task->since_ns;
    task->guessed = guess;
}

size_t ledger_open_waits(const struct ledger *ledger, size_t slot, struct span spans[2])
{
    const struct task *task = ledger->tasks.items[slot];
    if (!task || (task->phase != PHASE_BLOCKED && task->phase != PHASE_QUEUED))
        return 0;
    size_t count = 0;
    int64_t woken_ns =
        task->phase == PHASE_QUEUED ? max64(task->since_ns, task->queued_ns) : ledger->now_ns;
    if (woken_ns > task->since_ns)
        spans[count++] = span_of(task, TERM_BLOCKED, task->since_ns, woken_ns);
    if (woken_ns < ledger->now_ns)
        spans[count++] =
            span_of(task, task->throttled ? TERM_THROTTLED : TERM_QUEUED, woken_ns, ledger->now_ns);
    return count;
}

int64_t ledger_oldest_wait_ns(const struct ledger *ledger)
{
    int64_t oldest_ns = ledger->now_ns;
    vec_each (slot, &ledger->tasks) {
        const struct task *task = *slot;
        if (task && (task->phase == PHASE_QUEUED ||
                     (task->phase == PHASE_BLOCKED && task->wake == WAKE_EARLY)))
            oldest_ns = min64(oldest_ns, max64(task->since_ns, task->queued_ns));
    }
    return oldest_ns;
}
