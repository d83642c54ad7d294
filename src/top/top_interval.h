/* All that top can show of one interval. It owns its texts, so it outlives its reports and its
 * source, and can pass to another thread. */
#pragma once

#include "report/cpus.h"
#include "report/threads.h"
#include "top/thread_detail.h"

#define TOP_HISTORY 60

/* Busy time in the last intervals, in percent, the latest last; -1 where it is not known. */
struct top_trail {
    int16_t truth[TOP_HISTORY], claimed[TOP_HISTORY];
    int64_t count; /* of the intervals so far */
};

/* A zeroed one is empty. */
struct top_history {
    VEC(struct top_trail) cpus; /* by number */
    struct top_trail all;
    int64_t interval_datas;
};

struct top_cpu {
    struct cpu_row row;
    struct top_trail trail;
};

struct top_finding {
    const char *id, *severity, *title, *summary, *advice, *command;
};

struct top_interval {
    struct strpool strings;
    int64_t number; /* from 0 */
    int64_t start_ns, end_ns, window_ns;
    int64_t realtime_offset_ns;
    const char *path;  /* NULL if live */
    const char *scope; /* as in "process 10, CPU 1"; NULL for everything */
    unsigned sees;
    bool per_task;

    VEC(struct top_cpu) cpus;
    struct top_cpu all;
    thread_rows threads;
    VEC(struct top_finding) findings;
    VEC(const char *) limits;
    thread_detail_list details;
};

/* Copies the tables of a cpus and a threads report, and adds the interval to `history`. */
struct top_interval *top_interval_create(const struct analysis_context *context,
                                         const struct period *period, const struct table *cpus,
                                         const struct table *threads, struct top_history *history);
void top_interval_destroy(struct top_interval *interval_data);
