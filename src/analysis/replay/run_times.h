/* How much of each run is left in a scenario. Samples tell which part of it is in a function that
 * gets faster, or in a call that goes. */
#pragma once

#include "analysis/replay/scenario.h"
#include "analysis/replay/script.h"

struct run_times {
    double *saved;             /* by action: the share that goes; NULL if none does */
    double (*doubt)[OUTLOOKS]; /* by sequence: what sampling error adds to that */
    double *least;             /* by sequence: the share that stays, as far as few samples prove */
};

void run_times_find(struct run_times *times, const struct script *script,
                    const struct scenario *scenario);
void run_times_free(struct run_times *times);

static inline double run_times_left(const struct run_times *times, uint32_t index,
                                    const struct action *action, enum outlook outlook)
{
    if (!times->saved)
        return 1;
    double left = 1 - times->saved[index] - times->doubt[action->sequence][outlook];
    return left > times->least[action->sequence] ? left : times->least[action->sequence];
}
