#include "run/descendants.h"

#include <signal.h>
#include <unistd.h>

/* A process that we may not stop could go on forking for ever. */
#define MOST_SCANS 100

static bool has(const id_list *pids, int32_t pid)
{
    vec_each (each, pids)
        if (*each == pid)
            return true;
    return false;
}

void descendants_add(id_list *pids, int32_t pid)
{
    if (!has(pids, pid))
        vec_push(pids, pid);
}

void descendants_from_ledger(id_list *pids, const struct ledger *ledger)
{
    for (size_t slot = 0; slot < ledger_slots(ledger); slot++) {
        const struct thread *thread = ledger_thread(ledger, slot);
        if (thread && thread->in_program && thread->process && thread->process->pid > 0 &&
            thread->process->pid < TID_OUTSIDE && thread->process->pid != getpid())
            descendants_add(pids, thread->process->pid);
    }
    descendants_prune(pids);
}

void descendants_prune(id_list *pids)
{
    size_t kept = 0;
    vec_each (pid, pids)
        if (!proc_has_ended(*pid))
            pids->items[kept++] = *pid;
    pids->count = kept;
}

static void add_children(id_list *pids)
{
    id_list all = {0};
    struct proc_thread process;
    proc_list(0, &all);
    vec_each (pid, &all)
        if (proc_read_thread(*pid, *pid, &process) && has(pids, process.parent))
            descendants_add(pids, *pid);
    vec_free(&all);
}

/* They are stopped first, or else one could fork after the scan and die, and so hide its child. */
void descendants_signal(id_list *pids, int number)
{
    size_t stopped = 0;
    for (int scan = 0; scan < MOST_SCANS && stopped < pids->count; scan++) {
        while (stopped < pids->count)
            kill(pids->items[stopped++], SIGSTOP);
        add_children(pids);
    }
    vec_each (pid, pids)
        kill(*pid, number);
    /* Children first, so that a shell does not find its job stopped. */
    while (stopped)
        kill(pids->items[--stopped], SIGCONT);
}
