/* The ledger of each thread, beside what /proc said. */
#pragma once

#include "report/report.h"

struct thread_row {
    int64_t tid, pid, ppid;
    const char *comm, *parent_comm, *cgroup, *cgroup_name;

    /* A group's row has the sums of these, from the first to the last. */
    int64_t wall_ns;
    int64_t running_ns, interrupted_ns, queued_ns, throttled_ns, blocked_ns, unknown_ns;
    int64_t blocked_open_ns;
    int64_t slices, preemptions, migrations;
    int64_t claimed_ns;   /* the steps of its counter in /proc, whatever they cover */
    int64_t uncovered_ns; /* time on CPU that those miss, or that is another interval's */
    int64_t rounding_ns;  /* what /proc's coarse steps may have kept from them; signed */
    int64_t short_lived;  /* processes that are summed under the ancestor in `ppid` */
    int64_t runners;      /* threads that were on a CPU */
    int64_t on_cpu_ns;

    int64_t procstat_cpu_ns;
    int64_t interval_ns;
    int64_t machine_steal_ns; /* of all CPUs, since the kernel does not say whose it was */
    int64_t serial, process_serial, sort_value;
    const char *process_name;
    int64_t threads; /* in a group */
    const char *role, *script;
    struct table waited_for;
};

typedef VEC(struct thread_row) thread_rows;

enum group_kind { BY_THREAD, BY_PROCESS, BY_PARENT, BY_COMM, BY_CGROUP, BY_ROLE };

enum { THREADS_ROWS, THREADS_PATH };

extern const struct column threads_columns[];

struct threads_options {
    const struct column *sort; /* largest first; NULL for the time on CPU */
    size_t limit;              /* 0 for all */
    enum group_kind by;
    bool blame, path; /* only BY_THREAD */
    bool sums_short_lived;
    bool is_fetched; /* its reader needs one row at a time, so that they need not be in memory */
    /* If set, it gets each row at the thread's end instead, with 0 for what the source does not
     * see. */
    void (*take)(void *user, const struct thread_row *row);
    void *user;
};

/* What top would have shown for a thread or a group; NO_VALUE unless the readings vouch for it. */
int64_t threads_top_says_ns(const struct thread_row *row);

struct report *threads_report_create(const struct analysis_context *context,
                                     const struct threads_options *options);
