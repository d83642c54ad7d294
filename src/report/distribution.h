/* Power-of-two histograms of slices, of time off the CPU, or of waits for it. */
#pragma once

#include "report/report.h"

enum grouping { GROUP_ALL, GROUP_PROCESS, GROUP_THREAD, GROUP_PIDNS };

struct distribution_options {
    enum episode_kind kind; /* EPISODE_SLICE, EPISODE_OFF or EPISODE_WAIT */
    enum grouping grouping;
    bool milliseconds;
    bool include_idle;
};

struct bucket_row {
    int64_t low, high, count;
    int64_t endings[ENDINGS];
};

struct histogram_row {
    int64_t pid, tid, pidns;
    const char *comm, *unit;
    int64_t count, total_ns;
    int64_t min_ns, p50_ns, p90_ns, p99_ns, max_ns;
    int64_t open_count, open_ns;
    struct table buckets;
};

extern const struct column distribution_columns[];

/* Bucket n holds the lengths from 2^n whole units, and the first also those below one. */
static inline int distribution_bucket(int64_t units)
{
    return 63 - __builtin_clzll((uint64_t)units | 1);
}

const char *distribution_ending_name(enum ending ending);

struct report *distribution_report_create(const struct analysis_context *context,
                                          const struct distribution_options *options);
