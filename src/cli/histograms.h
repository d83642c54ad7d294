/* What cpudist and runqlat share. They differ only in what they measure. */
#pragma once

#include "cli/command.h"
#include "report/distribution.h"

struct flags {
    enum episode_kind measured;
    bool off_cpu, include_idle, extension;
    bool timestamp, milliseconds, why;
    bool per_process, per_thread, per_pidns;
    bool is_checked; /* the trace can be grouped so, or the user has been told */
};

#define HISTOGRAM_OPTIONS \
    OWN_FLAG('T', "timestamp", timestamp, "print the time above each result"), \
        OWN_FLAG('m', "milliseconds", milliseconds, "buckets in milliseconds, not microseconds"), \
        OWN_FLAG('P', "pids", per_process, "a histogram for each process"), \
        OWN_FLAG('L', "tids", per_thread, "a histogram for each thread"), \
        OWN_FLAG(0, "why", why, "split each bucket by how the thread left the CPU"), \
        COMMON_VALUE('c', "cgroup", "PATH", LIST, session.scope.cgroups, \
                     "only threads in these cgroups, or below them")

bool histograms_run(struct options *options, enum episode_kind measured, const char *banner,
                    struct error *error);
