/* Forgets the threads and processes whose end went unseen, which would pile up over months. An id
 * must be missing at two checks in a row, so that no event about it is still on its way. */
#pragma once

#include "capture/perf/pids.h"
#include "capture/resolver.h"

/* A zeroed one is ready. */
struct ended_tasks {
    struct map missing; /* the ids that the last check did not find */
    int64_t due_ns;
};

/* It checks only now and then, however often it is called. */
void ended_tasks_forget(struct ended_tasks *ended_tasks, struct pids *pids,
                        struct resolver *resolver, int64_t now_ns);
void ended_tasks_free(struct ended_tasks *ended_tasks);
