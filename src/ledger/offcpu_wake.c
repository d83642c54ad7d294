/* What others do to a thread between its slices: wake it, and move it.
 *
 * A wake-up only notes its time. The sleep is booked with the wait that follows it, so that a
 * later wake-up can still take the place of a stale one. */
#include "ledger/offcpu.h"

/* The thread has run since it was queued. If its CPU has said nothing meanwhile, that is a loss yet
 * to be reported; or, if it never has, a CPU that is not traced. */
static void suspect_silence(struct ledger *ledger, struct task *task)
{
    if (ledger->info->strict || task->queue_cpu < 0 || !has_waited_long(ledger, task))
        return;
    struct cpu *cpu = cpu_get(ledger, task->queue_cpu);
    if (!cpu->known && !cpu->lost) {
        ledger->tally.oddities[ODDITY_MISSED_SWITCHES]++;
        cpu_lose(ledger, cpu, ledger->now_ns);
    }
    if (cpu->heard_ns <= task->queued_ns) {
        ledger->unseen_ns = ledger->now_ns;
        task->roams = true;
    }
}

/* A second wake-up with no slice in between: the later one counts. */
__attribute__((noinline)) static void replace_stale_wake(struct ledger *ledger, struct task *task)
{
    ledger->tally.oddities[ODDITY_STALE_WAKEUPS]++;
    suspect_silence(ledger, task);
    if (ledger->info->strict || ledger->gap_ns > task->queued_ns || ledger->unseen_cpus)
        offcpu_doubt(ledger, task);
    else
        task->phase = PHASE_BLOCKED;
}

static struct task *find_woken(struct ledger *ledger, const struct event *event)
{
    if (USUALLY(event->kind != EVENT_WAKEUP_NEW))
        return thread_table_get(ledger, event->tid);
    struct task *task = thread_table_find(ledger, event->tid);
    if (task && task->ending == ENDING_NEW && task->wake == WAKE_NONE)
        return task;
    return thread_table_add_new(ledger, event->tid);
}

static void tell_wakeup(struct ledger *ledger, const struct task *current, const struct task *task,
                        const struct event *event)
{
    struct queue_event wakeup = {.time_ns = ledger->now_ns,
                                 .cpu = event->cpu,
                                 .current = current ? &current->thread : NULL,
                                 .thread = &task->thread};
    EMIT(ledger, wakeup, &wakeup);
}

__attribute__((flatten)) void offcpu_wake(struct ledger *ledger, struct cpu *cpu,
                                          const struct event *event)
{
    struct task *task = event->tid ? find_woken(ledger, event) : NULL;
    const struct task *current = event->current ? thread_table_find(ledger, event->current) : NULL;
    cpu->heard_ns = ledger->now_ns;
    if (RARELY(!task))
        return;
    enum wake stage = event->kind == EVENT_WAKING ? WAKE_BEGUN : WAKE_DONE;
    int target =
        event->value > 0 && event->value <= EVENT_MAX_CPUS ? (int)event->value - 1 : task->cpu;
    task->heard_ns = ledger->now_ns;

    ledger->sees_wakings |= stage == WAKE_BEGUN;
    if (IS_HEARD(ledger, wakeup) && (event->kind != EVENT_WAKEUP || !ledger->sees_wakings))
        tell_wakeup(ledger, current, task, event);

    if (RARELY(task->phase == PHASE_RUNNING)) {
        wait_note_waker(cpu, current, task, event);
        task->wake = stage == WAKE_BEGUN ? WAKE_EARLY : WAKE_NONE;
        return;
    }
    if (RARELY(ledger->overflows))
        return;
    if (stage == WAKE_DONE)
        offcpu_confirm_early_wake(task);
    if (stage == WAKE_DONE && task->wake == WAKE_BEGUN) {
        task->wake = WAKE_DONE;
        if (target != task->queue_cpu)
            queue_on(ledger, task, target);
        return;
    }
    if (RARELY(task->phase == PHASE_QUEUED)) {
        if (task->wake != WAKE_NONE)
            replace_stale_wake(ledger, task);
        else if (queue_had_gap(task, cpu_find(ledger, task->queue_cpu)) ||
                 was_any_unseen(ledger, task->queued_ns))
            offcpu_doubt(ledger, task);
        else
            return; /* preempted on its way to sleep: it has been runnable all along */
    } else if (RARELY(task->wake == WAKE_EARLY)) {
        ledger->tally.oddities[ODDITY_STALE_WAKEUPS]++;
    }
    if (task->phase == PHASE_UNKNOWN)
        offcpu_presume_asleep(ledger, task);
    queue_on(ledger, task, target);
    wait_note_waker(cpu, current, task, event);
    task->phase = PHASE_QUEUED;
    task->wake = stage;
    task->queued_ns = ledger->now_ns;
    task->throttled_ns = 0;
    task->wait_whole = true;
}

/* A sleeper can be moved too, so a migration says nothing about the thread's state. */
void offcpu_migrate(struct ledger *ledger, const struct event *event)
{
    if (event->tid == 0 || event->value < 0 || event->value >= EVENT_MAX_CPUS)
        return;
    struct task *task = thread_table_get(ledger, event->tid);
    int target = (int)event->value;
    if (task->phase == PHASE_RUNNING || task->cpu == target)
        return;
    if (task->phase == PHASE_QUEUED)
        offcpu_settle(ledger, task);
    task->throttled &= !is_held_with_cpu(task);
    const struct cpu *here = cpu_find(ledger, event->cpu);
    struct queue_event migration = {.time_ns = ledger->now_ns,
                                    .cpu = event->cpu,
                                    .current = here && here->task ? &here->task->thread : NULL,
                                    .thread = &task->thread,
                                    .from_cpu = task->cpu,
                                    .to_cpu = target};
    task->cpu = target;
    task->moved_ns = ledger->now_ns;
    queue_on(ledger, task, target);
    EMIT(ledger, migration, &migration);
}
