#include "report/short_lived.h"

#include "analysis/lineage.h"
#include "base/memory.h"
#include "report/groups.h"

/* Fewer processes than this keep their own rows. */
#define FEWEST_SUMMED 3

struct family {
    int32_t pid;
    uint64_t serial;
    const char *name;
    thread_rows own; /* of its threads that have ended, while it may yet be short-lived itself */
    thread_rows descendants; /* once they are summed, one for each cgroup */
    int64_t processes;       /* in those */
    const char *script;      /* that of the child which, with its own, used the most CPU */
    int64_t script_ns;
};

static struct family *family_of(struct short_lived *sums, const struct process *process)
{
    struct map_entry *entry = map_put(&sums->families, process->serial);
    if (!entry->pointer)
        entry->pointer = NEW(struct family);
    struct family *family = entry->pointer;
    family->pid = process->pid;
    family->serial = process->serial;
    family->name = process->name;
    return family;
}

/* Returns their time on a CPU. */
static int64_t move_rows(thread_rows *from, thread_rows *to)
{
    int64_t on_cpu_ns = 0;
    vec_each (row, from) {
        on_cpu_ns += row->on_cpu_ns;
        vec_push(to, *row);
    }
    vec_free(from);
    return on_cpu_ns;
}

static void pass_up(struct family *child, struct family *parent)
{
    if (child->own.count)
        child->own.items[0].short_lived = 1;
    parent->processes += child->processes + (child->own.count > 0);
    int64_t on_cpu_ns = move_rows(&child->own, &parent->descendants) +
                        move_rows(&child->descendants, &parent->descendants);
    if (on_cpu_ns >= parent->script_ns) {
        parent->script = lineage_script(parent->name, child->name, child->script);
        parent->script_ns = on_cpu_ns;
    }
    if (parent->processes >= FEWEST_SUMMED)
        groups_sum(&parent->descendants, BY_CGROUP);
}

static void hand_over(struct family *family, thread_rows *out)
{
    vec_each (row, &family->descendants) {
        if (family->processes < FEWEST_SUMMED) {
            row->short_lived = 0;
            continue;
        }
        row->pid = NO_VALUE;
        row->process_name = NULL;
        row->process_serial = -(int64_t)family->serial;
        row->ppid = family->pid;
        row->parent_comm = family->name;
        row->script = family->script;
    }
    move_rows(&family->own, out);
    move_rows(&family->descendants, out);
    free(family);
}

bool short_lived_take(struct short_lived *sums, const struct ledger *ledger,
                      const struct thread *thread, int64_t now_ns, const struct thread_row *row,
                      thread_rows *out)
{
    const struct process *process = thread->process;
    if (!process || !lineage_is_young(process, now_ns))
        return false;
    struct family *family = family_of(sums, process);
    if (row)
        vec_push(&family->own, *row);
    if (process->threads > 1)
        return true;
    const struct process *ancestor = lineage_ancestor(ledger, process);
    if (ancestor)
        pass_up(family, family_of(sums, ancestor));
    map_remove(&sums->families, process->serial);
    hand_over(family, out);
    return true;
}

void short_lived_flush(struct short_lived *sums, thread_rows *out)
{
    map_each (entry, &sums->families)
        hand_over(entry->pointer, out);
    map_free(&sums->families);
}
