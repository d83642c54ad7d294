/* The time for which a batch of work, such as a build, has just one job going. A job is a thread
 * that wants a CPU for most of its life. */
#pragma once

#include "diagnosis/finding.h"

struct serial {
    int64_t alone_ns, threads;             /* in which one job was alive */
    int64_t served_ns;                     /* the part of that by jobs that mostly had a CPU */
    int64_t others_ns;                     /* the scope's time on CPU outside jobs */
    const struct thread_activity *longest; /* of the program with the most time alone; or NULL */
    int64_t program_ns, longest_ns;
};

struct serial serial_measure(const struct survey *survey);
