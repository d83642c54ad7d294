/* The signs of work that each thread of one trace left, kept apart from that trace. */
#pragma once

#include "diagnosis/comparison/names.h"
#include "diagnosis/input.h"

struct function_samples {
    const char *function; /* or the image, if that has no symbols */
    int64_t count;
};

/* A thread's waits at one site. */
struct thread_rounds {
    const char *call, *function;
    enum reason reason;
    int64_t count, ns;
    size_t waker; /* the index of the thread that ends them, or SIZE_MAX */
};

struct thread_work {
    const char *comm;                     /* of its process */
    const char *program, *thread, *entry; /* two stems, and the function that it starts in */
    bool is_servant;
    bool in_scope; /* and no servant */
    int64_t jobs;  /* short-lived threads or processes that ended */
    int64_t on_cpu_ns;
    int64_t denied_ns; /* queued or throttled */
    int64_t held_ns;   /* by a lock, a file, memory, or a sleep in the middle of work */
    int64_t free_ns;   /* in other waits, which also grow when it is the quicker party */
    /* Waste is spinning, locking, reclaim and garbage collection. The rest of the samples in user
     * space are of its own code. */
    int64_t samples, wasted_samples;
    VEC(struct function_samples) own;
    VEC(struct thread_rounds) rounds;
};

typedef VEC(struct thread_work) thread_work_list;

/* In the order of the activity's threads. It notes the names of those in the scope. */
void thread_work_gather(thread_work_list *list, const struct diagnosis_input *input,
                        struct names *names, enum side side);
void thread_work_free(thread_work_list *list);
