/* The reports behind top, as one. Its tables are `threads`, `cpus`, `findings` and `limits`. */
#pragma once

#include "top/top_interval.h"

struct report *top_report_create(const struct analysis_context *context,
                                 const struct threads_options *threads, bool with_thread_details);

/* Once for a finished one, whose threads were not grouped. The caller owns the interval. */
struct top_interval *top_report_interval(const struct report *report, const struct period *period,
                                         struct top_history *history);
