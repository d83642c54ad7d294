#include "analysis/periodic/starters.h"

#include "analysis/lineage.h"
#include "base/memory.h"

/* Past this many, a new parent's children count as its own parent's. */
#define MOST_STARTERS 4096
#define FEWEST_CHILDREN 2

static uint64_t key_of(const struct starter *parent, const char *name)
{
    return map_pair((uintptr_t)parent, (uintptr_t)name);
}

static struct starter *add(struct starters *starters, const struct process *process,
                           struct starter *parent)
{
    if (starters->list.count == MOST_STARTERS)
        return parent;
    struct starter *starter = NEW(struct starter);
    *starter = (struct starter){{process->pid, process->pid, process->name},
                                process->serial,
                                memory_printf("started by number %zu", starters->list.count),
                                parent};
    vec_push(&starters->list, starter);
    return starter;
}

/* While it is young, a process is taken to be as short-lived as the last of its name. */
// NOLINTNEXTLINE(misc-no-recursion): only through living ancestors that have no entry yet
struct starter *starters_parent_of(struct starters *starters, const struct ledger *ledger,
                                   const struct process *process, int64_t now_ns)
{
    const struct process *ancestor =
        process && lineage_is_young(process, now_ns) ? lineage_ancestor(ledger, process) : NULL;
    if (!ancestor)
        return NULL;
    struct starter *starter = map_get(&starters->living, ancestor->serial);
    if (starter && starter->serial == ancestor->serial)
        starter->who.comm = ancestor->name; /* a wrapper may have run the real program since */
    if (starter && (!starter->is_short_lived || lineage_is_young(ancestor, now_ns)))
        return starter;
    struct starter *parent = starters_parent_of(starters, ledger, ancestor, now_ns);
    starter = map_get(&starters->short_lived, key_of(parent, ancestor->name));
    starter = starter ? starter : add(starters, ancestor, parent);
    map_put(&starters->living, ancestor->serial)->pointer = starter;
    return starter;
}

void starters_note_end(struct starters *starters, const struct ledger *ledger,
                       const struct process *process, int64_t now_ns)
{
    struct starter *parent = starters_parent_of(starters, ledger, process, now_ns);
    struct starter *own = map_get(&starters->living, process->serial);
    map_remove(&starters->living, process->serial);
    if (!parent)
        return;
    parent->short_lived_children++;
    if (own && own->serial == process->serial && own->parent) {
        own->is_short_lived = true;
        map_put(&starters->short_lived, key_of(own->parent, own->who.comm))->pointer = own;
    }
}

void starters_free(struct starters *starters)
{
    vec_each (starter, &starters->list) {
        free((*starter)->label);
        free(*starter);
    }
    vec_free(&starters->list);
    map_free(&starters->living);
    map_free(&starters->short_lived);
}

const struct starter *starters_resolve(const struct starter *parent, const char **script)
{
    for (; parent && parent->is_short_lived; parent = parent->parent)
        *script = lineage_script(parent->parent->who.comm, parent->who.comm, *script);
    return parent && parent->short_lived_children >= FEWEST_CHILDREN ? parent : NULL;
}
