/* Finds stalls in one pass. It times each thread's wake-ups and turns, and takes the parts of one
 * from the moment that it is longer than usual, while the histories still have them. */
#pragma once

#include "analysis/stalls/stall.h"

struct stalls_options {
    int64_t over_ns; /* 0 to go by each thread's habit */
    /* Otherwise it spends time and memory only on what might make a finding. */
    bool is_complete;
};

/* The two analyses must be the older. */
struct analysis *stalls_create(const struct analysis_context *context,
                               const struct thread_history *thread_history,
                               const struct activity *activity, struct stalls_options options);
/* Takes the place of the analysis's `finish`. */
const struct stall_list *stalls_finish(struct analysis *analysis, const struct graph *graph);
