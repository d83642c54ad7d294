/* A thread's critical path: all of its time, each wait followed to whoever it was waiting for at
 * that moment. The rows are a tree, depth first, and their own times add up to the thread's. */
#pragma once

#include "report/links.h"
#include "report/report.h"

struct path_row {
    struct link_row link; /* first, for the columns that they share */
    int64_t depth, own_ns;
};

struct report *path_report_create(const struct analysis_context *context);
