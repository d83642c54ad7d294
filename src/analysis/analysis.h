/* What every analysis has in common. An analysis lives for one interval: it is created, hears the
 * ledger's spans, is finished, and is destroyed. It computes, and knows nothing of tables. */
#pragma once

#include "analysis/identity.h"
#include "analysis/scope.h"
#include "base/util.h"

/* Takes the rows of a report that has too many to keep. A row holds only during the call. */
struct outlet {
    void (*put)(void *user, const void *row);
    void *user;
};

struct analysis_context {
    struct outlet outlet;
    int cpu_count; /* as far as the start of the trace tells */
    struct ledger *ledger;
    const struct source_info *info;
    struct scope *scope;
    const char *recording; /* a file that holds this trace, for suggested commands; or NULL */
    int64_t start_ns;      /* of the interval */
    /* The traced program's command line, or NULL. A page or an export is made to be passed on, and
     * an argument may be a password, so there it is only the program's name. */
    const char *command;
    bool is_passed_on;
};

struct period {
    int64_t start_ns, end_ns;
    int64_t window_ns; /* the start of the source's window, from which `+` times count */
    bool partial;      /* it is not the whole window */
    struct tally tally;
};

/* Implementations embed it first in a block from malloc. */
struct analysis {
    struct sink sink;
    struct analysis_context context;
    void (*finish)(struct analysis *analysis, const struct period *period);
    void (*release)(struct analysis *analysis); /* what the implementation holds */
};

/* A zeroed block of `size` bytes that starts with `prototype`, attached to the ledger. */
void *analysis_create(size_t size, const struct analysis *prototype,
                      const struct analysis_context *context) __attribute__((returns_nonnull));
void analysis_destroy(struct analysis *analysis);

/* A perf.data file counts its own records, tracepoints included, but only as a whole. */
static inline int64_t period_samples(const struct source_info *info, const struct period *period)
{
    return max64(period->tally.marks[MARK_SAMPLE], period->partial ? 0 : info->samples);
}

static inline int64_t period_throttles(const struct source_info *info, const struct period *period)
{
    return max64(period->tally.marks[MARK_THROTTLE], period->partial ? 0 : info->throttles);
}
