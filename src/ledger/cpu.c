/* A CPU and the thread on it: switches, and what happens when we learn that we missed one. */
#include "base/memory.h"
#include "ledger/state.h"

static const struct arrival unseen = {
    .off_ns = NO_VALUE, .queued_ns = NO_VALUE, .unmoved_ns = NO_VALUE, .priority = NO_VALUE};

__attribute__((noinline)) struct cpu *cpu_get(struct ledger *ledger, int id)
{
    struct cpu **slot = vec_at(&ledger->cpus, id);
    if (!*slot) {
        *slot = NEW(struct cpu);
        **slot = (struct cpu){.id = id,
                              .taskless = ledger->info->per_task ? TERM_UNKNOWN : TERM_IDLE,
                              .since_ns = ledger->floor_ns,
                              .edge_ns = ledger->floor_ns,
                              .busy_ns = NO_VALUE,
                              .gap_ns = NO_VALUE,
                              .loss_ns = NO_VALUE,
                              .irq_tail_ns = NO_VALUE};
    }
    return *slot;
}

static void tell_spans(struct ledger *ledger, const struct cpu *cpu)
{
    struct span span = {
        .start_ns = cpu->since_ns,
        .end_ns = cpu->edge_ns,
        .irq_ns = cpu->irq_ns,
        .term = cpu_term(cpu),
        .cpu = cpu->id,
        .lost = cpu->lost,
        .thread = cpu->task ? &cpu->task->thread : NULL,
    };
    EMIT(ledger, cpu_span, &span);
    span.irq_ns = cpu->stolen_ns;
    if (cpu->task)
        EMIT(ledger, thread_span, &span);
}

/* Books the CPU, and its thread, up to its last edge. */
void cpu_book(struct ledger *ledger, struct cpu *cpu)
{
    struct task *task = cpu->task;
    int64_t length_ns = cpu->edge_ns - cpu->since_ns;
    if (IS_HEARD(ledger, cpu_span) || IS_HEARD(ledger, thread_span))
        tell_spans(ledger, cpu);
    if (task) {
        task->on_cpu_ns += length_ns;
        task->since_ns = cpu->edge_ns;
    } else if (cpu_term(cpu) == TERM_IDLE) {
        cpu->idle_ns += length_ns - cpu->irq_ns;
    } else {
        cpu->unknown_ns += length_ns - cpu->irq_ns;
    }
    cpu->since_ns = cpu->edge_ns;
    cpu->irq_ns = cpu->stolen_ns = 0;
}

static enum ending ending_of(enum task_state state, const struct event *event)
{
    if (state == TASK_RUNNABLE)
        return event->flags & SWITCH_THROTTLED ? ENDING_THROTTLED : ENDING_PREEMPTED;
    return state == TASK_DEAD ? ENDING_EXITED : ENDING_BLOCKED;
}

/* `task` is the CPU's. `end` is the switch that ends it, or NULL. */
static void tell_slice(struct ledger *ledger, const struct cpu *cpu, const struct task *task,
                       const struct event *end, enum ending ending, const struct task *next)
{
    if (!IS_EPISODE_HEARD(ledger, task ? EPISODE_SLICE : EPISODE_IDLE) ||
        (!task && cpu->taskless != TERM_IDLE))
        return;
    struct episode episode = {
        .start_ns = cpu->slice_ns,
        .end_ns = cpu->since_ns,
        .kind = task ? EPISODE_SLICE : EPISODE_IDLE,
        .ending = task ? ending : ENDING_IDLE,
        .cpu = cpu->id,
        .ended = end != NULL,
        .whole = end && cpu->slice_whole,
        .thread = task ? &task->thread : NULL,
        .wait = end && task ? &task->wait : NULL,
        .arrival = end && cpu->slice_whole ? &cpu->arrival : &unseen,
        .next = next ? &next->thread : NULL,
        .next_tid = end ? end->tid : 0,
    };
    emit_episode(ledger, &episode);
}

static void end_busy(struct ledger *ledger, struct cpu *cpu)
{
    cpu->arrival.off_ns = ledger->now_ns - cpu->busy_ns;
    struct episode episode = {.start_ns = cpu->busy_ns,
                              .end_ns = ledger->now_ns,
                              .kind = EPISODE_BUSY,
                              .ending = ENDING_IDLE,
                              .cpu = cpu->id,
                              .ended = true,
                              .whole = true};
    emit_episode(ledger, &episode);
}

/* From `since_ns` on, we do not know who ran here. */
static void forget(struct ledger *ledger, struct cpu *cpu)
{
    if (cpu->known)
        tell_slice(ledger, cpu, cpu->task, NULL, ENDING_PREEMPTED, NULL);
    if (cpu->task) {
        cpu->task->phase = PHASE_UNKNOWN;
        cpu->task->wake = WAKE_NONE;
    }
    cpu->task = NULL;
    cpu->known = false;
    cpu->lost = true;
    cpu->busy_ns = NO_VALUE;
    cpu->depth = 0;
    cpu->gap_ns = ledger->gap_ns = ledger->now_ns;
}

/* What we believed held until `sure_ns`, and no longer. */
void cpu_lose(struct ledger *ledger, struct cpu *cpu, int64_t sure_ns)
{
    irq_advance(ledger, cpu, max64(sure_ns, cpu->edge_ns), false);
    cpu_book(ledger, cpu);
    forget(ledger, cpu);
    ledger->unseen_cpus += cpu->loss_ns != INT64_MAX;
    cpu->loss_ns = INT64_MAX;
}

/* Somebody else is on the CPU. A strict source vouched for the old task at the last interrupt;
 * with any other the switch may have come at any time in the slice. */
COLD void cpu_contradict(struct ledger *ledger, struct cpu *cpu)
{
    ledger->tally.oddities[ODDITY_MISSED_SWITCHES]++;
    if (ledger->info->strict)
        cpu_book(ledger, cpu);
    forget(ledger, cpu);
}

/* An interrupt's entry or exit is missing. The task is the same, but we cannot say how the time
 * since the last edge divides between it and the handler. */
COLD void cpu_stumble(struct ledger *ledger, struct cpu *cpu)
{
    cpu->depth = 0;
    if (!cpu->known)
        return;
    ledger->tally.oddities[ODDITY_UNPAIRED_IRQS]++;
    cpu_book(ledger, cpu);

    struct task *task = cpu->task;
    cpu->task = NULL;
    cpu->known = false;
    cpu->edge_ns = ledger->now_ns;
    cpu_book(ledger, cpu);
    cpu->task = task;
    cpu->known = true;
    if (task) {
        task->phase = PHASE_UNKNOWN;
        offcpu_settle(ledger, task);
        task->phase = PHASE_RUNNING;
    }
}

static void put_on(struct ledger *ledger, struct cpu *cpu, struct task *task, bool whole)
{
    cpu->task = task;
    cpu->known = true;
    cpu->lost = false;
    cpu->slice_ns = ledger->now_ns;
    cpu->slice_whole = whole;
    if (!task)
        return;
    if (RARELY(task->cpu != cpu->id) && task->cpu >= 0) {
        struct queue_event migration = {ledger->now_ns, -1,        NULL,
                                        &task->thread,  task->cpu, cpu->id};
        EMIT(ledger, migration, &migration);
        cpu->arrival.unmoved_ns = NO_VALUE; /* no event told the time of the move */
    }
    task->cpu = cpu->id;
    task->phase = PHASE_RUNNING;
    task->wake = WAKE_NONE;
    task->ending = ENDING_PREEMPTED; /* no longer new */
    task->fresh = task->rolled = false;
    task->heard_ns = ledger->now_ns;
    if (task->annex && RARELY(task->annex->softirq.irq)) {
        if (whole)
            cpu->frames[cpu->depth++] = task->annex->softirq;
        task->annex->softirq.irq = NULL;
    }
}

/* The thread `tid`, or NULL for the idle task, taken off any other CPU that we had it on. */
__attribute__((noinline)) static struct task *claim(struct ledger *ledger, const struct cpu *cpu,
                                                    int32_t tid)
{
    if (tid == 0)
        return NULL;
    struct task *task = thread_table_get(ledger, tid);
    if (task->phase == PHASE_RUNNING) {
        exec_notice(ledger, cpu->id, tid);
        task = thread_table_get(ledger, tid);
    }
    if (task->phase == PHASE_RUNNING)
        cpu_contradict(ledger, ledger->cpus.items[task->cpu]);
    return task;
}

bool cpu_is_running(const struct cpu *cpu, int32_t tid)
{
    return cpu->known && (cpu->task ? cpu->task->thread.tid : 0) == tid;
}

__attribute__((noinline)) void cpu_witness(struct ledger *ledger, struct cpu *cpu, int32_t tid)
{
    if (cpu_is_running(cpu, tid))
        return;
    exec_notice(ledger, cpu->id, tid);
    if (cpu_is_running(cpu, tid))
        return;
    if (cpu->known)
        cpu_contradict(ledger, cpu);
    struct task *task = claim(ledger, cpu, tid);
    if (task)
        offcpu_doubt(ledger, task);
    irq_advance(ledger, cpu, ledger->now_ns, false);
    cpu_book(ledger, cpu);
    if (cpu->lost)
        cpu->gap_ns = ledger->gap_ns = ledger->now_ns;
    if (cpu->loss_ns == INT64_MAX) {
        cpu->loss_ns = ledger->unseen_ns = ledger->now_ns;
        ledger->unseen_cpus--;
    }
    put_on(ledger, cpu, task, false);
}

/* Under PREEMPT_RT a softirq can be preempted, or wait for a lock. No handler ever sleeps
 * otherwise. */
static bool can_suspend_handler(const struct cpu *cpu, enum task_state state)
{
    return cpu->task && cpu->depth == 1 && cpu->frames[0].irq->class == IRQ_SOFT &&
           (state == TASK_RUNNABLE || state == TASK_UNINTERRUPTIBLE);
}

COLD static void leave_handler(struct ledger *ledger, struct cpu *cpu, enum task_state state)
{
    if (!can_suspend_handler(cpu, state))
        cpu_stumble(ledger, cpu);
    irq_advance(ledger, cpu, ledger->now_ns, false);
    if (cpu->depth)
        thread_table_extras(cpu->task)->softirq = cpu->frames[--cpu->depth];
}

static void switch_out(struct ledger *ledger, struct cpu *cpu, const struct event *event,
                       enum task_state state, const struct task *next)
{
    struct task *prev = cpu->task;
    enum ending ending = ending_of(state, event);
    wait_begin(prev, state);
    tell_slice(ledger, cpu, prev, event, ending, next);
    cpu->task = NULL;
    if (RARELY(ending == ENDING_EXITED)) {
        thread_table_remove(ledger, prev);
        return;
    }
    offcpu_leave(ledger, prev, ending, cpu);
    if (RARELY(event->flags & SWITCH_WAKE_UNDER_WAY))
        offcpu_confirm_early_wake(prev);
    if (state == TASK_UNSURE)
        offcpu_doubt(ledger, prev);
}

/* Flat, because a dozen small calls would cost as much as the work in them. */
__attribute__((flatten)) void cpu_switch(struct ledger *ledger, struct cpu *cpu,
                                         const struct event *event)
{
    enum task_state state = event->flags & TASK_STATE_MASK;
    if (RARELY(!cpu_is_running(cpu, event->current)))
        cpu_witness(ledger, cpu, event->current);
    if (cpu->depth)
        leave_handler(ledger, cpu, state);
    struct task *prev = cpu->task;
    struct task *next = event->tid ? thread_table_find(ledger, event->tid) : NULL;
    bool is_free = next && next != prev && next->phase != PHASE_RUNNING;
    cpu->heard_ns = cpu->edge_ns = ledger->now_ns;
    cpu_book(ledger, cpu);
    /* With a constant for the commonest state, the compiler drops the tests for all others. */
    if (!prev)
        tell_slice(ledger, cpu, NULL, event, ENDING_IDLE, next);
    else if (state == TASK_SLEEPING)
        switch_out(ledger, cpu, event, TASK_SLEEPING, next);
    else
        switch_out(ledger, cpu, event, state, next);

    if (event->tid && RARELY(!is_free))
        next = claim(ledger, cpu, event->tid);
    cpu->arrival = unseen;
    if (next) {
        offcpu_end(ledger, next, cpu);
        /* A CPU's stopper preempts a thread in order to move it. */
        if (RARELY(next->is_stopper) && prev && ending_of(state, event) == ENDING_PREEMPTED)
            prev->roams = true;
    }
    put_on(ledger, cpu, next, true);
    if (!prev)
        cpu->busy_ns = ledger->now_ns;
    else if (!next && cpu->busy_ns != NO_VALUE && cpu->taskless == TERM_IDLE)
        end_busy(ledger, cpu);
}

void cpu_cut(struct ledger *ledger, struct cpu *cpu)
{
    irq_advance(ledger, cpu, ledger->now_ns, false);
    cpu_book(ledger, cpu);
    if (cpu->known)
        tell_slice(ledger, cpu, cpu->task, NULL, ENDING_PREEMPTED, NULL);
}

/* All the time that it has been idle, booked or not. */
int64_t cpu_idle_ns(const struct cpu *cpu, int64_t now_ns)
{
    if (cpu_term(cpu) != TERM_IDLE)
        return cpu->idle_ns;
    return cpu->idle_ns + (cpu->depth ? cpu->edge_ns : now_ns) - cpu->since_ns - cpu->irq_ns;
}

struct span ledger_open_span(const struct ledger *ledger, int id)
{
    const struct cpu *cpu = cpu_find(ledger, id);
    return (struct span){
        .start_ns = cpu ? cpu->since_ns : ledger->floor_ns,
        .end_ns = ledger->now_ns,
        .term = cpu ? cpu_term(cpu) : TERM_UNKNOWN,
        .cpu = id,
        .thread = cpu && cpu->task ? &cpu->task->thread : NULL,
    };
}

bool ledger_has_cpu(const struct ledger *ledger, int cpu)
{
    return cpu_find(ledger, cpu) != NULL;
}

int ledger_cpu_limit(const struct ledger *ledger)
{
    return (int)ledger->cpus.count;
}
