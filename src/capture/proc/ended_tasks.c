#include "capture/proc/ended_tasks.h"

#include <errno.h>
#include <sched.h>

#include "base/util.h"
#include "capture/proc/proc.h"

#define CHECK_NS (30 * SECOND)

struct check {
    const struct map *before;
    struct map missing;
};

/* The call takes the id of any thread, and needs no privilege. */
static bool has_gone(struct check *check, int64_t id)
{
    if (id <= 0 || id >= TID_OUTSIDE || sched_getscheduler((pid_t)id) >= 0 || errno != ESRCH)
        return false;
    map_put(&check->missing, (uint64_t)id);
    return map_find(check->before, (uint64_t)id) != NULL;
}

/* The keys of the entries that have gone. The id is the key, or with `by_value` the number. */
static id_list list_gone(struct check *check, const struct map *map, bool by_value)
{
    id_list keys = {0};
    map_each (entry, map)
        if (has_gone(check, by_value ? entry->number : (int64_t)entry->key))
            vec_push(&keys, (int32_t)entry->key);
    return keys;
}

void ended_tasks_forget(struct ended_tasks *ended_tasks, struct pids *pids,
                        struct resolver *resolver, int64_t now_ns)
{
    if (now_ns < ended_tasks->due_ns)
        return;
    struct check check = {&ended_tasks->missing};
    id_list gone = list_gone(&check, &pids->local, true);
    vec_each (key, &gone)
        map_remove(&pids->local, (uint64_t)*key);
    vec_free(&gone);

    gone = list_gone(&check, &resolver->threads, false);
    vec_each (tid, &gone)
        resolver_forget_thread(resolver, *tid);
    vec_free(&gone);

    if (resolver->symbols)
        gone = list_gone(&check, symbols_processes(resolver->symbols), false);
    vec_each (pid, &gone)
        symbols_exit(resolver->symbols, *pid);
    vec_free(&gone);

    map_free(&ended_tasks->missing);
    *ended_tasks = (struct ended_tasks){check.missing, now_ns + CHECK_NS};
}

void ended_tasks_free(struct ended_tasks *ended_tasks)
{
    map_free(&ended_tasks->missing);
}
