/* Where a thread blocks, and who wakes it. The ledger only carries these from the events that tell
 * them to the spans that they are about. */
#include "ledger/state.h"

/* A timer that was due this long before its sleep began tells of a clock that was set. */
#define CLOCK_STEP_NS SECOND

static void describe(struct wait *wait, const struct event *event)
{
    if (event->kind == EVENT_WAIT) {
        unsigned reason = event->flags & REASON_MASK;
        wait->has_site = true;
        wait->reason = reason < REASONS ? reason : REASON_OTHER;
        wait->call = event->name;
        wait->depth = event->current;
        wait->object = NULL;
        wait->address = 0;
    } else if (event->kind == EVENT_OBJECT) {
        wait->object = event->name;
        wait->address = event->value;
    } else {
        wait->stack = event->stack;
        wait->stack_weight = event->value;
    }
}

void wait_feed(struct task *task, const struct event *event)
{
    if (!(event->flags & ABOUT_TASK_SNAPSHOT))
        describe(&thread_table_extras(task)->next_wait, event);
    else if (task->rolled)
        describe(&task->wait, event);
}

/* The thread may have run while it was looked at, and be in another sleep by now. */
void wait_feed_sleep(const struct ledger *ledger, struct task *task, const struct event *event)
{
    if (task->phase != PHASE_BLOCKED ||
        (!task->rolled && task->off_ns > ledger->now_ns - event->value))
        return;
    task->rolled = true;
    task->wait.owner = event->current;
    task->wait.is_untimed = event->flags & SLEEP_IS_UNTIMED;
}

const struct wait *ledger_sleep(const struct thread *thread, int64_t *start_ns)
{
    const struct task *task = (const struct task *)thread;
    *start_ns = task->off_ns;
    return task->phase == PHASE_BLOCKED ? &task->wait : NULL;
}

void wait_begin(struct task *task, enum task_state state)
{
    if (task->annex) {
        task->wait = task->annex->next_wait;
        task->annex->next_wait.stack = NULL;
        task->annex->next_wait.stack_weight = 0;
    } else {
        task->wait = (struct wait){0};
    }
    task->wait.state = state;
    if (RARELY(state == TASK_PARKED))
        task->thread.work = NULL;
    if (RARELY(task->thread.work))
        task->wait.object = task->thread.work;
}

/* A softirq that a thread's own system call raised, as on a loopback socket, is that thread's
 * doing. `cpu` is the event's, and `task` its current thread or NULL. */
void wait_note_waker(const struct cpu *cpu, const struct task *task, struct task *woken,
                     const struct event *event)
{
    const struct irq_frame *frame = RARELY(cpu->depth) ? &cpu->frames[cpu->depth - 1] : NULL;
    if (RARELY(event->flags == WAKER_KILL))
        woken->waker = (struct waker){.kind = WOKEN_TO_DIE};
    else if (frame ? frame->uninvited || !task || task->is_ksoftirqd
                   : event->flags != WAKER_UNSTATED || event->current == 0)
        woken->waker = (struct waker){.kind = WOKEN_BY_INTERRUPT, .irq = frame ? frame->irq : NULL};
    else if (!task)
        woken->waker = (struct waker){.kind = WOKEN_UNSEEN};
    else
        woken->waker = (struct waker){
            .kind = WOKEN_BY_THREAD, .serial = task->thread.serial, .work = task->thread.work};
}

/* A softirq's timer can be interrupted, and what the interrupt wakes is not the timer's doing. */
void wait_feed_timer(const struct ledger *ledger, struct task *task, const struct event *event)
{
    const struct cpu *cpu = cpu_find(ledger, event->cpu);
    int64_t due_ns = event_timer_due_ns(event);
    if (ledger->overflows || !due_ns || due_ns < task->off_ns - CLOCK_STEP_NS ||
        (event->flags == WAKER_SOFTIRQ && cpu && cpu_is_in_hardirq(cpu)))
        return;
    task->waker.due_ns = due_ns;
    task->waker.slack_ns = event->current;
    if (event->stack && cpu && cpu->task) {
        task->waker.interrupted = event->stack;
        task->waker.interrupted_serial = cpu->task->thread.serial;
    }
}

static void restate(const struct wait *wait, struct event about, event_list *out)
{
    struct event event = about;
    event.kind = EVENT_WAIT;
    event.flags |= wait->reason;
    event.name = wait->call;
    event.current = wait->depth;
    if (wait->has_site)
        vec_push(out, event);
    event = about;
    event.kind = EVENT_OBJECT;
    event.name = wait->object;
    event.value = wait->address;
    if (event.name || event.value)
        vec_push(out, event);
    event.kind = EVENT_STACK;
    event.stack = wait->stack;
    event.value = 0;
    if (event.stack)
        vec_push(out, event);
}

void wait_checkpoint(const struct task *task, struct event about, event_list *out)
{
    if (task->annex)
        restate(&task->annex->next_wait, about, out);
    if (task->phase != PHASE_BLOCKED)
        return;
    about.flags = ABOUT_TASK_SNAPSHOT;
    restate(&task->wait, about, out);
    about.kind = EVENT_SLEEP;
    about.flags = task->wait.is_untimed ? SLEEP_IS_UNTIMED : 0;
    about.current = task->wait.owner;
    if (about.flags || about.current)
        vec_push(out, about);
}
