/* A second ledger, for the saved states of a run with intervals. The end of an interval books what
 * a reader of the recording leaves open, so the run's own ledger is not the one that a reader has.
 */
#pragma once

#include "analysis/scope.h"
#include "run/pipeline.h"

struct uncut {
    struct pipeline pipeline; /* its owner feeds it, and destroys its ledger */
    const struct scope *scope;
};

/* The arguments must outlive it, and the scope be settled when its window opens. */
void uncut_init(struct uncut *uncut, const struct source_info *info, const struct scope *scope);
