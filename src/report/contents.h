/* What a trace holds: counts of its events, CPUs and threads. */
#pragma once

#include "report/report.h"

struct report *contents_report_create(const struct report_context *context);
