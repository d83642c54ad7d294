/* What bounds each program, whether or not that is a fault. */
#pragma once

#include "diagnosis/loss.h"

enum bound {
    BOUND_DEMAND,
    BOUND_CPU,
    BOUND_SERIAL,
    BOUND_LOCK,
    BOUND_IO,
    BOUND_MEMORY,
    BOUND_QUOTA,
    BOUND_INTERRUPTS,
    BOUND_PEER,
    BOUND_TIMER,
    BOUND_PAUSE,
    BOUND_STUCK,
    BOUND_UNKNOWN,
    BOUNDS
};

struct limit {
    const struct program *program;
    enum bound bound;
    const struct role *role; /* that shows it */
    double share;            /* of that role's time, or of the victims' */

    /* Each may be NULL. */
    const struct loss_group *group;
    const struct wait_site *site;
    const struct thread_activity *awaited;
};

typedef VEC(struct limit) limit_list;

/* For the programs in the scope that matter most. The losses must have been judged. */
void limits_find(const struct losses *losses, limit_list *limits);
