/* The last thread before each CPU went idle. An interval may begin in the idle time, so this sink
 * is a view's companion, and outlives each report. */
#pragma once

#include "ledger/ledger.h"

/* The thread may have ended since, so this is a copy. */
struct predecessor {
    int64_t time_ns;
    struct thread thread;
    struct process process;
    const struct stack *stack;
};

struct predecessors {
    struct sink sink;
    VEC(struct predecessor) by_cpu;
};

void predecessors_init(struct predecessors *predecessors);
void predecessors_free(struct predecessors *predecessors);

/* NULL if the start of the idle time was not seen. */
const struct predecessor *predecessors_find(struct predecessors *predecessors,
                                            const struct episode *idle);
