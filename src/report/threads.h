/* The ledger of each thread, beside what /proc said. */
#pragma once

#include "report/report.h"

struct thread_row {
    int64_t tid, pid;
    const char *comm;
    int64_t wall_ns;
    int64_t running_ns, interrupted_ns, queued_ns, throttled_ns, blocked_ns, unknown_ns;
    int64_t blocked_open_ns;
    int64_t slices, preemptions, migrations;
    int64_t procstat_cpu_ns;
    int64_t on_cpu_ns, interval_ns;
    int64_t serial, sort_value;
    struct table waited_for;
};

extern const struct column threads_columns[];

struct threads_options {
    const struct column *sort; /* largest first; NULL for the time on CPU */
    size_t limit;              /* 0 for all */
    bool blame;
};

/* The numeric column that `name` means, with or without its `_ns`; NULL if there is none. */
const struct column *threads_sort_column(const char *name);

struct report *threads_report_create(const struct report_context *context,
                                     const struct threads_options *options);
