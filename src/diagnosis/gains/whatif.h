/* The report behind `whatif`. */
#pragma once

#include "diagnosis/gains/question.h"

struct estimate_row {
    const char *change, *next_limit, *summary;
    const char *reason; /* why the figures are NAN */
    double speedup, low, high, latency, replay_error;
    int64_t finding;
    size_t order;
};

extern const struct column whatif_columns[];

/* `question` must outlive it. */
struct report *whatif_report_create(const struct analysis_context *context,
                                    const struct question *question);
/* Once it is finished. False if the question names what the trace does not have. */
bool whatif_check(const struct report *report, struct error *error);
