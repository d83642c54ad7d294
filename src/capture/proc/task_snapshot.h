/* The task snapshot: every thread that exists, with its name, state and cgroups, from /proc. It is
 * how a thread that never switches is known, at the start and again after a loss. */
#pragma once

#include "capture/feed.h"

struct snapshot_taker {
    void (*add_answers)(void *context, event_list *answers); /* after those from /proc */
    void *context;
    const struct map *processes; /* only those with these ids; NULL for all */
};

void task_snapshot(struct feed *feed, const struct snapshot_taker *caller);

/* The cgroups of the threads of `pid`, which has moved at `time_ns`. If the feed is late, they are
 * unknown from then until now. */
void task_snapshot_cgroups(struct feed *feed, int cpu, int64_t time_ns, int32_t pid);

/* If `answer` is that of a thread that sleeps, adds its kernel stack to `answers`. It takes root.
 */
void task_snapshot_kernel_stack(struct feed *feed, struct event answer, event_list *answers);
