/* The stalls of the scope's threads with their parts, their groups, and the periodic threads. */
#pragma once

#include "analysis/stalls/stall.h"
#include "report/report.h"
#include "report/stack_view.h"

enum { STALLS_ROWS, STALLS_GROUPS, STALLS_PERIODIC, STALLS_NOTES };

extern const struct column stalls_columns[];

/* `over_ns` and `limit`, the number of stalls in the table, may be 0. */
struct report *stalls_report_create(const struct analysis_context *context, int64_t over_ns,
                                    size_t limit);
/* Once it is finished. */
const struct stall_list *stalls_list(const struct report *report);
