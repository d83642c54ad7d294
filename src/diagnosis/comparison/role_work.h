/* The threads of two traces, summed by role, and what one role says of the change in work. */
#pragma once

#include "diagnosis/comparison/work.h"

struct function_work {
    int64_t samples[SIDES];
};

struct site_work {
    const char *call, *function;
    enum reason reason; /* a harmful one, if either side has that */
    int64_t count[SIDES], ns[SIDES];
    size_t waker[SIDES]; /* a thread's index on that side, or SIZE_MAX */
};

/* Threads whose programs, names and first functions agree. */
struct role_work {
    const struct thread_work *first;
    const char *program;
    bool in_scope;
    struct role_sums {
        int64_t threads, jobs, on_cpu_ns, denied_ns, held_ns, free_ns;
        int64_t samples, wasted_samples, own_samples;
        double seconds; /* of the side */
    } sums[SIDES];
    VEC(struct function_work) functions;
    VEC(struct site_work) sites;
    struct map function_numbers, site_numbers;
};

void role_work_add(struct role_work *role, enum side side, const struct thread_work *thread);
void role_work_free(struct role_work *role);

/* The busiest site at which it waits round after round on both sides; or NULL. */
const struct site_work *role_work_habit(const struct role_work *role);
/* For a role that both sides have. Its trend is unsure if its signs allow two readings. */
struct work_change role_work_change(const struct role_work *role);
