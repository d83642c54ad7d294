/* What it means for a replay that a finding is fixed. */
#pragma once

#include "analysis/replay/scenario.h"
#include "diagnosis/loss.h"

/* Why there is no estimate. */
enum refusal {
    REFUSAL_NONE,
    REFUSAL_NOT_WANTED,
    REFUSAL_NO_WAKEUPS,
    REFUSAL_NO_LOSS,
    REFUSAL_NEVER_ENDED,
    REFUSAL_BUSY_WAIT,
    REFUSAL_TOO_MANY,
    REFUSAL_UNKNOWN_TIME,
    REFUSAL_NO_WORK,
    REFUSAL_TOO_COSTLY,
    REFUSAL_NOT_REPRODUCED,
    REFUSAL_OUT_OF_RANGE,
    REFUSALS
};

/* Adds the fix to the scenario, and makes the group's victims its targets. `group` may be NULL, for
 * a detector's finding. */
enum refusal fix_apply(struct scenario *scenario, const struct diagnosis_input *input,
                       const struct loss_group *group);

/* How many threads the fix of a bottleneck gives its role. */
int64_t fix_thread_count(const struct diagnosis_input *input, const struct loss_group *group);
/* Whether a crowd is fixed by moving away what is outside the scope, and not with more CPUs. */
bool fix_moves_neighbours(const struct diagnosis_input *input, const struct loss_group *group);
