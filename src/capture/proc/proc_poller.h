/* Periodic readings of what top would show. They fall on a grid that starts with the window and
 * divides the reporting interval, so that each interval has a reading at both ends. */
#pragma once

#include "capture/feed.h"
#include "capture/live.h"
#include "capture/proc/proc.h"

struct proc_poller {
    const struct live_options *options;
    int64_t start_ns, interval_ns;
    int64_t steps; /* of the grid, in an interval */
    int64_t next;  /* the step that is due next */
    bool has_frequency;
    proc_cpu_list cpus; /* online at the last reading */
    thread_id_list threads;
};

void proc_poller_init(struct proc_poller *poller, const struct live_options *options);
void proc_poller_free(struct proc_poller *poller);

/* Moves the grid, whose next reading is then at `start_ns`. */
void proc_poller_set_grid(struct proc_poller *poller, int64_t start_ns, int64_t interval_ns);
/* Whether the reading that is due next ends an interval. */
bool proc_poller_is_at_edge(const struct proc_poller *poller);
/* Takes the first reading, and returns its time: the start of the window. */
int64_t proc_poller_start(struct proc_poller *poller, struct feed *feed);
int64_t proc_poller_due_ns(const struct proc_poller *poller);
/* Takes the reading that is due, skipping any that we slept through. True if it was one of
 * those that include the threads. */
bool proc_poller_step(struct proc_poller *poller, struct feed *feed, int64_t now_ns);
void proc_poller_finish(struct proc_poller *poller, struct feed *feed, int64_t now_ns,
                        int64_t end_ns);
