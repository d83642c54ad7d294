/* Ids in our pid namespace. Tracepoints give those of the host, and /proc and perf's other records
 * give ours. A host's id enters the feed with TID_OUTSIDE added, and leaves it as our id for the
 * task if by then one is known. In the host's namespace all this does nothing. */
#pragma once

#include "base/map.h"
#include "event/event.h"

struct pids {
    int64_t inode; /* of our namespace; 0 if that is the host's */
    struct map local;
};

void pids_init(struct pids *pids);

static inline int32_t pids_tag(const struct pids *pids, int64_t host_id)
{
    return (int32_t)(pids->inode && host_id > 0 ? host_id + TID_OUTSIDE : host_id);
}

/* An `id` of 0 says that the task is outside. */
void pids_learn(struct pids *pids, int64_t host_id, int32_t id);
/* For an id that is tagged, or is ours already. */
int32_t pids_find(const struct pids *pids, int64_t id);

/* For all the ids in an event, or in a deferred event. */
void pids_tag_event(const struct pids *pids, struct event *event);
/* For one that is late, /proc cannot tell whether its process had ended by then. */
void pids_find_event(struct pids *pids, struct event *event, bool is_late);
