#include "capture/perf/pids.h"

#include <unistd.h>

#include "capture/deferred_event.h"
#include "capture/proc/proc.h"

/* PROC_PID_INIT_INO in the kernel. */
#define HOST_PID_NAMESPACE 0xeffffffc

void pids_init(struct pids *pids)
{
    int64_t inode = proc_pid_namespace(getpid());
    pids->inode = inode == HOST_PID_NAMESPACE ? 0 : inode;
}

void pids_learn(struct pids *pids, int64_t host_id, int32_t id)
{
    if (!pids->inode || host_id <= 0 || id < 0)
        return;
    if (id)
        map_put(&pids->local, (uint64_t)pids_tag(pids, host_id))->number = id;
    else
        map_remove(&pids->local, (uint64_t)pids_tag(pids, host_id));
}

int32_t pids_find(const struct pids *pids, int64_t id)
{
    const struct map_entry *entry = id > TID_OUTSIDE ? map_find(&pids->local, (uint64_t)id) : NULL;
    return (int32_t)(entry ? entry->number : id);
}

static void change_ids(const struct pids *pids, struct event *event,
                       int32_t (*change)(const struct pids *, int64_t))
{
    int kind = event->kind;
    event->tid = change(pids, event->tid);
    if (kind == EVENT_SWITCH || kind == EVENT_WAKING || kind == EVENT_WAKEUP ||
        kind == EVENT_WAKEUP_NEW || kind == EVENT_FORK || kind == DEFERRED_DEPARTURE ||
        kind == DEFERRED_PLAIN_SWITCH || kind == DEFERRED_JOIN_WORD)
        event->current = change(pids, event->current);
    if (kind == EVENT_FORK || kind == EVENT_NAME || kind == EVENT_EXEC)
        event->value = change(pids, event->value);
    if (deferred_has_departure(event)) {
        struct site *site = &((struct departure *)deferred_contents(event))->site;
        site->pid = (uint32_t)change(pids, site->pid);
    }
}

void pids_tag_event(const struct pids *pids, struct event *event)
{
    if (pids->inode)
        change_ids(pids, event, pids_tag);
}

void pids_find_event(struct pids *pids, struct event *event, bool is_late)
{
    int32_t leaving = event->current;
    if (!pids->inode)
        return;
    change_ids(pids, event, pids_find);
    /* A leader's id goes on naming its process while other threads live. */
    if ((event->kind == EVENT_SWITCH || event->kind == DEFERRED_PLAIN_SWITCH) &&
        (event->flags & TASK_STATE_MASK) == TASK_DEAD && event->current != leaving && !is_late &&
        proc_has_ended(event->current))
        map_remove(&pids->local, (uint64_t)leaving);
}
