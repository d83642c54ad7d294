/* Who had the CPU while each thread was queued for it. A thread's rows add up to its queued time.
 */
#pragma once

#include "report/report.h"

struct blame_row {
    int64_t tid, pid;
    const char *comm, *cause;
    int64_t queued_ns;
};

extern const struct column blame_columns[];

struct report *blame_report_create(const struct analysis_context *context);

/* The rows for one thread, largest first, once the interval has ended. The report owns them. */
struct table blame_table(struct report *report, uint64_t serial);
