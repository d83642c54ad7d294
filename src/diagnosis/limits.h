/* What bounds each program, whether or not that is a fault. */
#pragma once

#include "analysis/bound.h"
#include "diagnosis/causes/goroutines.h"

struct limit {
    const struct program *program;
    enum bound bound;
    const struct role *role; /* that shows it */
    double share;            /* of that role's time, or of the victims' */

    /* Each may be NULL. */
    const struct loss_group *group;
    const struct wait_site *site;
    const struct thread_activity *awaited;
    const struct goroutine_fault *goroutines; /* a queue's `share` is of the readings */
    bool has_unseen_goroutines;
    bool is_of_work; /* the share is of the time that a pool's threads have work */
};

typedef VEC(struct limit) limit_list;

/* For the programs in the scope that matter most. The losses must have been judged. */
void limits_find(const struct losses *losses, const goroutine_faults *faults, limit_list *limits);
