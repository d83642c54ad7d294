/* Follows a script on the model of the CPUs, in one scenario and one outlook. */
#pragma once

#include "analysis/replay/cpu_model.h"
#include "analysis/replay/goal.h"
#include "analysis/replay/run_times.h"

/* What became of an action. */
struct progress {
    double reached_ns, passed_ns;
    uint32_t first_waiter, next_waiter;
    uint32_t cause; /* the action that ended its wait, or 0 */
    enum phase { PHASE_AHEAD, PHASE_STALLED, PHASE_WAITING, PHASE_PASSED } phase;
};

/* Set the first five members. */
struct replay {
    const struct script *script;
    const struct scenario *scenario;
    const struct goal *goal;
    const struct run_times *run_times;
    enum outlook outlook;

    double now_ns;             /* at the end, when the goal was met */
    uint32_t last;             /* the action that met it; 0 if it never was */
    bool is_too_costly;        /* it was given up for that */
    struct progress *progress; /* by action */
    double *widths;            /* by sequence */
    struct cpu_model model;

    unsigned differing; /* the outlooks in which it would have gone otherwise */
    event_queue timers;
    size_t unfinished;
};

void replay_run(struct replay *replay);
void replay_free(struct replay *replay);
/* Its time on a CPU. */
double replay_run_ns(const struct replay *replay, uint32_t action);

/* shares.c sets each sequence's `favour`, once. It returns false if the script is too costly to
 * replay. */
bool script_fit_shares(struct script *script, const struct scenario *unchanged);

/* critical_path.c: what the time until the goal went on. */
struct critical_path {
    double ns[BOUNDS];
    VEC(double) serial_ns; /* what each role ran there, at the index of its first thread */
};

void critical_path_add(struct critical_path *path, const struct replay *replay, double weight);
