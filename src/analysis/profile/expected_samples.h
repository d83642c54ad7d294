/* What the ledger's time on a CPU was due. For cpuwhy's own sampler, marks tell the rate and when a
 * CPU could take no samples, so each part of a shortfall is measured, and none is a remainder. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/profile/lanes.h"

struct cpu_expected {
    int64_t settled_ns;
    bool is_throttled, is_full;
};

/* Zero it, then set the first three members. */
struct expected_samples {
    struct lanes *lanes;
    const struct analysis_context *context;
    double hz;
    double throttled, lost; /* samples */
    int64_t busy_ns;        /* of all threads, whatever the scope */
    VEC(struct cpu_expected) cpus;
};

void expected_take_span(struct expected_samples *expected, const struct span *span);
/* Of any thread. */
void expected_take_mark(struct expected_samples *expected, const struct mark *mark);
