/* What this kernel's perf_event_open() can do. Each feature is tried, because a vendor's kernel
 * may have more or less than its version says. */
#pragma once

#include "capture/perf/perf_ring.h"

/* A zeroed one is ready to be probed. */
struct perf_features {
    bool has_dummy;         /* since Linux 3.12 */
    bool has_mmap2;         /* 3.16 */
    bool has_exec_flag;     /* 3.16 */
    bool has_user_state;    /* registers and stacks: 3.7 on x86, 3.13 on ARM */
    bool has_clock;         /* 4.1 */
    bool has_switches;      /* 4.3 */
    bool tells_preemptions; /* 4.17, by the version: no attribute asks for it */

    /* Without a choice of clock, this added to a record's time gives CLOCK_MONOTONIC. */
    int64_t clock_offset_ns;
    struct perf_ring clock_ring;
};

void perf_features_probe(struct perf_features *features);
/* Brings the offset up to date. */
void perf_features_sync(struct perf_features *features);
void perf_features_free(struct perf_features *features);

/* Opens the event without the features that are lacking. Returns -1, with errno set, on failure. */
int perf_features_open(const struct perf_features *features, struct perf_event_attr attribute,
                       int32_t tid, int cpu);
