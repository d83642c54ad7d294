/* Idle time by cause, each with the chain of the threads that account for it. The rows add up to
 * the idle time of the scope's CPUs. */
#pragma once

#include "analysis/idle/attribution.h"
#include "report/links.h"
#include "report/report.h"

struct cause_row {
    const char *cause;
    int64_t idle_ns, forbidden_ns;
    double share, cpus;
    struct table chain;

    enum cause code;
    const struct link *root; /* its children are the places where its threads wait */
};

extern const struct column idle_columns[];

/* With a NULL `thread history` it keeps one of its own. */
struct report *idle_report_create(const struct analysis_context *context,
                                  struct thread_history *thread_history);

/* Once it is finished. The row may have no time. */
const struct cause_row *idle_cause(const struct report *report, enum cause cause);
/* The part of a CPU's idle time that is queued-elsewhere. */
int64_t idle_elsewhere_ns(const struct report *report, int64_t cpu);
