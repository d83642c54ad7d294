/* What may be wrong with a session's trace as a whole: what ends the run, and what is warned of. */
#pragma once

#include "run/session.h"

/* Zero it, then set the first four members. */
struct trace_check {
    const struct session_options *options;
    const struct source_info *info;
    const struct ledger *ledger;
    int64_t first_ns; /* of the window; NO_VALUE at first */
    bool warned_of_loss;
};

/* As the window opens: fails if it lacks the profile that is asked for. */
bool trace_check_check_profile(const struct trace_check *check, struct error *error);
/* Before a batch for its times, and after it for the threads and CPUs that it brought. The source
 * has been read up to `read_ns`. */
bool trace_check_check_span(struct trace_check *check, const struct batch *batch, int64_t read_ns,
                            struct error *error);
/* At the end of each interval. */
void trace_check_warn(struct trace_check *check, const struct scope *scope,
                      const struct period *period, bool last, void (*warn)(const char *message));
