/* What a trace holds: counts of its events, CPUs and threads, and the questions it answers. */
#pragma once

#include "report/report.h"

struct runtime_row {
    const char *name;
    int64_t processes;
    const char *frames;
};

struct report *contents_report_create(const struct analysis_context *context);
