#include "analysis/lineage.h"

#include "base/util.h"

/* Longer than a health check or a compiler's run, and shorter than a usual trace. */
#define YOUNG_NS (5 * SECOND)
#define INIT_PID 1

bool lineage_is_young(const struct process *process, int64_t now_ns)
{
    return process->birth_ns != NO_VALUE && now_ns - process->birth_ns < YOUNG_NS;
}

/* A process that came later has only reused the id. */
static const struct process *find_older(const struct ledger *ledger, const struct process *process,
                                        int32_t pid)
{
    const struct process *found = ledger_process(ledger, pid);
    return found && (found->birth_ns == NO_VALUE || found->serial < process->serial) ? found : NULL;
}

const struct process *lineage_parent(const struct ledger *ledger, const struct process *process)
{
    return find_older(ledger, process, process->ppid);
}

const struct process *lineage_ancestor(const struct ledger *ledger, const struct process *process)
{
    const struct process *found = lineage_parent(ledger, process);
    found = found ? found : find_older(ledger, process, process->starter);
    return found ? found : find_older(ledger, process, INIT_PID);
}

const struct process *lineage_starter(const struct ledger *ledger, const struct process *process,
                                      int64_t now_ns)
{
    const struct process *found = process;
    while (found && lineage_is_young(found, now_ns))
        found = lineage_ancestor(ledger, found);
    return found == process ? NULL : found;
}

/* A child with its parent's name has run no program. And `sh -c` stands before a script, whose name
 * mostly has a suffix. */
const char *lineage_script(const char *starter, const char *child, const char *inner)
{
    if (!child || !inner)
        return child ? child : inner;
    return child == starter || (!strchr(child, '.') && strchr(inner, '.')) ? inner : child;
}
