/* Every name that the ledger holds on to, for a source that frees the rest. */
#include "ledger/state.h"

static void keep_wait(const struct wait *wait, struct strpool *strings)
{
    strpool_keep(strings, wait->stack);
    strpool_keep(strings, wait->call);
    strpool_keep(strings, wait->object);
}

static void keep_task(const struct task *task, struct strpool *strings)
{
    const struct thread *thread = &task->thread;
    strpool_keep(strings, thread->name);
    strpool_keep(strings, thread->process ? thread->process->name : NULL);
    strpool_keep(strings, thread->process ? thread->process->runtime : NULL);
    for (int hierarchy = 0; hierarchy < CGROUP_HIERARCHIES; hierarchy++)
        strpool_keep(strings, thread->cgroups[hierarchy]);
    for (int kind = 0; kind < LIMIT_KINDS; kind++)
        strpool_keep(strings, thread->limits[kind].cgroup);
    strpool_keep(strings, thread->affinity);
    strpool_keep(strings, thread->work);
    strpool_keep(strings, task->waker.work);
    strpool_keep(strings, task->waker.interrupted);
    keep_wait(&task->wait, strings);
    if (task->annex)
        keep_wait(&task->annex->next_wait, strings);
}

void ledger_keep_names(const struct ledger *ledger, struct strpool *strings)
{
    vec_each (task, &ledger->tasks)
        if (*task)
            keep_task(*task, strings);
    vec_each (irq, &ledger->irqs)
        strpool_keep(strings, (*irq)->name);
}
