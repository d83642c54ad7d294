/* Which threads descend from the processes that a scope names. A thread is marked at its birth, so
 * it stays in the tree when the processes between it and the root have ended. */
#include "ledger/state.h"

int32_t trees_root_of(const struct ledger *ledger, const struct thread *thread)
{
    int32_t pid = thread->process ? thread->process->pid : thread->tid;
    return map_find(&ledger->tree_roots, (uint64_t)pid) ? pid : thread->tree_root;
}

const struct process *ledger_process(const struct ledger *ledger, int32_t pid)
{
    return map_get(&ledger->processes, (uint64_t)pid);
}

/* A damaged file may have a cycle of parents. */
static int32_t find_root(struct ledger *ledger, const struct process *process)
{
    for (size_t left = ledger->processes.count; process && left; left--) {
        const struct task *leader = thread_table_find(ledger, process->pid);
        if (leader && map_find(&ledger->tree_roots, (uint64_t)leader->thread.tree_root))
            return leader->thread.tree_root;
        if (map_find(&ledger->tree_roots, (uint64_t)process->ppid))
            return process->ppid;
        process = ledger_process(ledger, process->ppid);
    }
    return 0;
}

void trees_mark(struct ledger *ledger)
{
    if (!ledger->tree_roots.count)
        return;
    vec_each (task, &ledger->tasks) {
        int32_t root = *task ? find_root(ledger, (*task)->thread.process) : 0;
        if (root)
            (*task)->thread.tree_root = root;
    }
}

void ledger_follow_tree(struct ledger *ledger, int32_t pid)
{
    map_put(&ledger->tree_roots, (uint64_t)pid);
    trees_mark(ledger);
}
