/* When a replay has done the work of its excerpt. A program's threads do not all count: one that a
 * clock drives would take as long whatever was fixed. */
#pragma once

#include "analysis/replay/scenario.h"
#include "analysis/replay/script.h"

struct goal {
    uint32_t *last;   /* by sequence: the action that it must come to, or 0 if it does not count */
    size_t count;     /* of those that count */
    int64_t trace_ns; /* when they all had in the trace */
};

void goal_find(struct goal *goal, const struct script *script, const struct scenario *scenario);
