/* The time for which a batch of work, such as a build, has just one job going. A job is a thread
 * that wants a CPU for most of its life. */
#pragma once

#include "diagnosis/input.h"

struct serial {
    int64_t alone_ns;             /* with one job alive */
    int64_t served_ns;            /* the part of that by jobs that mostly had a CPU too */
    int64_t threads;              /* that were ever alone */
    int64_t on_cpu_ns, others_ns; /* of all threads, and of those that are no jobs */
    /* Of the name with most of that time, the job with most. */
    const struct thread_activity *longest;
    int64_t longest_ns, name_ns;
};

struct serial serial_measure(const struct diagnosis_input *input, const struct program *program);
