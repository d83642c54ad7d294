/* Queues of goroutines that do harm. No thread loses that time, and it is only sampled, so they are
 * judged beside the losses, by the same policy. */
#pragma once

#include "analysis/waits/goroutine_sums.h"
#include "diagnosis/loss.h"

/* Of a process's queues, and of the places that wait in one. */
#define GOROUTINES_MOST_JUDGED 8

/* What those do for whom a queue waits. */
struct goroutine_work {
    const struct stack *stack;       /* of their largest wait; NULL if they compute more */
    const struct goroutine_sum *sum; /* that wait, if it is inside the run time */
    const struct wait_site *site;    /* or else */
    double waiting, running;         /* goroutines, on average */
    struct samples samples;
    bool is_further_on; /* they are in the waiters' own function, past the wait */
};

struct goroutine_fault {
    enum loss_cause cause; /* LOSS_LOCK, LOSS_BOTTLENECK, LOSS_STUCK or LOSS_FULL_THREAD */
    enum severity severity;
    const struct goroutine_process *process;
    const struct thread_activity *thread; /* one of that */
    const char *function; /* that a full goroutine was started with; it has no queue */
    const struct goroutine_queue *queue;
    VEC(const struct goroutine_sum *) waiters; /* the largest first */
    int64_t ns, ended;
    const struct frame *gate; /* of those at a pool: whoever has a place is further on in it */
    struct goroutine_work work;
};

typedef VEC(struct goroutine_fault) goroutine_faults;

static inline const struct goroutine_sum *main_waiters(const struct goroutine_fault *fault)
{
    return fault->waiters.items[0];
}

/* The gravest first. */
void goroutine_faults_find(const struct diagnosis_input *input, goroutine_faults *faults);
void goroutine_faults_free(goroutine_faults *faults);
/* goroutine_work.c. Each sets the fault's `work`. */
void goroutines_find_holder(const struct diagnosis_input *input, struct goroutine_fault *fault);
void goroutines_find_workers(const struct diagnosis_input *input, struct goroutine_fault *fault);
/* Whether receivers wait for what others of them have taken from the channel and will put back. */
bool goroutines_await_tokens(const struct diagnosis_input *input, struct goroutine_fault *fault);
/* full_goroutine.c. `fault` has its process and its thread. */
bool full_goroutine_find(const struct diagnosis_input *input, struct goroutine_fault *fault);

bool goroutines_run_on(const struct graph *graph, const struct thread_activity *thread);
/* Whether it is a Go program, and the trace has no reading of its goroutines. */
bool goroutines_are_unseen(const struct diagnosis_input *input, const struct program *program);
