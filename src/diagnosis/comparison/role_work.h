/* The threads of two traces, summed by role. */
#pragma once

#include "diagnosis/comparison/work.h"

/* Fewer on a side say little of a rate. */
#define LEAST_ROUNDS 20

struct function_work {
    int64_t samples[SIDES];
};

struct site_work {
    const char *call, *function;
    enum reason reason; /* a harmful one, if either side has that */
    int64_t count[SIDES], ns[SIDES];
    const struct role_work *waker[SIDES]; /* or NULL */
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

/* `roles` has the role of each thread of that side. */
void role_work_add(struct role_work *role, enum side side, const struct thread_work *thread,
                   struct role_work *const *roles);
void role_work_free(struct role_work *role);

/* Whether the site has a fair part of the time in which the role runs or waits there. */
bool role_work_is_usual(const struct role_work *role, const struct site_work *site, enum side side);
/* The busiest site at which it waits round after round on both sides; or NULL. */
const struct site_work *role_work_habit(const struct role_work *role);

static inline int64_t fewer_of(const int64_t count[SIDES])
{
    return min64(count[BEFORE], count[AFTER]);
}
