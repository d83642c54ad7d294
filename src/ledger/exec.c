/* When a thread other than the first runs exec, the first exits and the two trade ids (de_thread()
 * in fs/exec.c). The exec event comes only when the new program is loaded. In between, each of the
 * two can turn up under the other's id, which must not be taken for a missed switch. */
#include "ledger/state.h"

/* `first` is NULL if that thread has ended already. */
static void trade_ids(struct ledger *ledger, struct task *caller, struct task *first, int32_t pid)
{
    thread_table_unindex(ledger, caller);
    if (first) {
        thread_table_unindex(ledger, first);
        first->thread.tid = caller->thread.tid;
        thread_table_index(ledger, first);
    }
    caller->thread.tid = pid;
    thread_table_index(ledger, caller);
}

static bool is_later_thread(const struct task *task)
{
    return task && task->phase == PHASE_RUNNING && !task->exiting && task->thread.process &&
           task->thread.process->pid != task->thread.tid;
}

/* `tid` has shown up on `cpu`. Trades the ids if an exec is what explains that. */
void exec_notice(struct ledger *ledger, int cpu, int32_t tid)
{
    const struct cpu *here = cpu_find(ledger, cpu);
    struct task *caller = here ? here->task : NULL;
    if (is_later_thread(caller) && caller->thread.process->pid == tid) {
        struct task *first = thread_table_find(ledger, tid);
        if (!first || first->exiting)
            trade_ids(ledger, caller, first, tid);
        return;
    }
    caller = thread_table_find(ledger, tid);
    if (is_later_thread(caller) && caller->cpu != cpu) {
        struct task *first = thread_table_find(ledger, caller->thread.process->pid);
        if (first && first->exiting && (first->phase != PHASE_RUNNING || first->cpu == cpu))
            trade_ids(ledger, caller, first, first->thread.tid);
    }
}

static void settle_ids(struct ledger *ledger, const struct event *event)
{
    struct task *caller = thread_table_find(ledger, event->value);
    if (caller && caller->thread.process)
        caller->thread.process->has_execed = true;
    if (!caller || caller->exiting || caller->thread.tid == event->tid)
        return;
    struct task *first = thread_table_find(ledger, event->tid);
    if (caller->phase != PHASE_RUNNING) {
        /* A source without process ids showed it under its new id, as a new thread. */
        thread_table_remove_missing(ledger, caller);
    } else if (first && first->fresh) {
        /* Only its new name was seen under that id. */
        caller->thread.name = first->thread.name;
        offcpu_doubt(ledger, first);
        thread_table_remove(ledger, first);
        trade_ids(ledger, caller, NULL, event->tid);
    } else {
        trade_ids(ledger, caller, first, event->tid);
    }
}

/* A recording of the new program alone must not tell where the old one waited. And what the kernel
 * starts, such as a handler of core dumps, is the kernel's thread no longer. */
void exec_feed(struct ledger *ledger, const struct event *event)
{
    settle_ids(ledger, event);
    struct task *task = thread_table_find(ledger, event->tid);
    if (!task)
        return;
    task->thread.kernel = false;
    task->wait.stack = NULL;
    task->wait.object = NULL;
    if (task->annex)
        task->annex->next_wait = (struct wait){0};
}
