/* What led up to the slice that is under way on each CPU. The ledger tells it at the switch-in, and
 * timehist shows it at the switch-out. An interval may begin between the two, so this sink is a
 * view's companion, and outlives each report. */
#pragma once

#include "ledger/ledger.h"

/* How a thread, or the idle task, came to the CPU. Numbers are NO_VALUE where unknown. */
struct arrival {
    int64_t time_ns;
    uint64_t serial;    /* 0 for the idle task */
    int64_t off_ns;     /* since its last switch-out; 0 for a thread that has had none */
    int64_t queued_ns;  /* of that, runnable */
    int64_t unmoved_ns; /* of that, before its last move to another CPU */
    int64_t priority;
    enum task_state state; /* in which it was off */
};

/* The last thread before a CPU went idle. It may have ended since, so this is a copy. */
struct predecessor {
    int64_t time_ns;
    struct thread thread;
    struct process process;
    const struct stack *stack;
};

struct slice_start {
    struct sink sink;
    VEC(struct arrival) arrivals;         /* by CPU */
    VEC(struct predecessor) predecessors; /* by CPU */
    VEC(int64_t) moves_ns;                /* by slot: the time of the thread's last move */
};

void slice_start_init(struct slice_start *slice_start, bool keeps_predecessors);
void slice_start_free(struct slice_start *slice_start);

/* For a slice or an idle time. */
const struct arrival *slice_start_arrival(const struct slice_start *slice_start,
                                          const struct episode *slice)
    __attribute__((returns_nonnull));
/* NULL if the start of the idle time was not seen. */
const struct predecessor *slice_start_predecessor(struct slice_start *slice_start,
                                                  const struct episode *idle);
