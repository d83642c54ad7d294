/* How long each task waited for a CPU, as perf sched latency has it. */
#pragma once

#include "report/report.h"

#define LATENCY_SORT_KEYS 5

/* Largest first, by each member in turn. */
struct latency_order {
    size_t offsets[LATENCY_SORT_KEYS];
    size_t count;
};

struct latency_row {
    const char *comm;
    int64_t tid, pid, threads;
    int64_t runtime_ns, switches;
    int64_t delay_ns, avg_delay_ns, max_delay_ns, max_start_ns, max_end_ns;

    int64_t first_tid; /* the lowest among its threads */
    const struct latency_order *order;
};

extern const struct column latency_columns[];

/* A list of perf's keys, or NULL for its default. False if one is unknown. */
bool latency_parse_order(const char *list, struct latency_order *order);

/* Threads of one name share a row, unless it is `per_thread`. */
struct report *latency_report_create(const struct analysis_context *context,
                                     const struct latency_order *order, bool per_thread);
