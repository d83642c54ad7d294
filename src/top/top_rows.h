/* The rows of top's table: an interval's threads, grouped, filtered and sorted. */
#pragma once

#include "top/top_filter.h"
#include "top/top_interval.h"

enum top_field {
    TOP_TID,
    TOP_PPID,
    TOP_PID,
    TOP_THREADS,
    TOP_CPU,
    TOP_SAYS,
    TOP_RUNNING,
    TOP_INTERRUPTED,
    TOP_QUEUED,
    TOP_THROTTLED,
    TOP_BLOCKED,
    TOP_UNKNOWN,
    TOP_SLICES,
    TOP_PREEMPTIONS,
    TOP_MIGRATIONS,
    TOP_COMMAND,
    TOP_PARENT,
    TOP_CGROUP,
    TOP_FIELDS
};

/* By field, over a struct thread_row. */
extern const struct column top_columns[];

/* What a row is known by from one interval to the next. Serials would not outlast the source. */
typedef uint64_t top_key;

struct top_query {
    enum group_kind by;
    const struct column *sort; /* one of top_columns */
    bool reversed, hides_idle;
    size_t limit; /* 0 for all */
    struct top_filter filter;
    enum group_kind within; /* unless it is BY_THREAD, only the threads of one such group: */
    top_key group;
};

/* The column with this heading or key, in any case, and with or without a `%`; or NULL. */
const struct column *top_find_column(const char *name, size_t length);
bool top_has_column(enum group_kind by, const struct column *column);

static inline bool top_needs_pids(enum group_kind by)
{
    return by == BY_PROCESS || by == BY_PARENT;
}

top_key top_key_of(const struct thread_row *row, enum group_kind by);

/* Over all the rows that a query takes, also those past its limit. */
struct top_total {
    size_t rows;
    int64_t on_cpu_ns, queued_ns;
};

/* Replaces `rows`, whose texts stay the interval's. */
struct top_total top_select_rows(const struct top_interval *interval_data,
                                 const struct top_query *query, thread_rows *rows);
