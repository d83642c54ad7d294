/* The waits of two traces, side by side for each site. */
#pragma once

#include "diagnosis/comparison/names.h"
#include "diagnosis/input.h"

/* Waits in the middle of work come before those for work, however long these are. */
enum wait_rank { WAIT_HARMFUL, WAIT_IN_WORK, WAIT_FREE };

/* The scope's waits at one site, kept apart from their trace. */
struct kept_wait {
    const char *comm, *program, *reason, *call, *function, *object;
    enum wait_rank rank;
    bool is_join; /* which a program without symbols does in the same call as it locks */
    int64_t ns, count;
    struct histogram lengths;
};

typedef VEC(struct kept_wait) kept_wait_list;

struct wait_change {
    const char *reason, *comm, *call, *function, *object;
    int64_t ns[SIDES], count[SIDES], p99_ns[SIDES];
    double threads[SIDES];
    enum wait_rank rank;
    double size; /* of the change */
    size_t order;
};

typedef VEC(struct wait_change) wait_change_list;

extern const struct column wait_change_columns[];

void kept_waits_fill(kept_wait_list *waits, const struct diagnosis_input *input,
                     struct names *names);
void kept_waits_free(kept_wait_list *waits);

/* They are ranked by their times if both sides did the same work, and otherwise by their rates. */
void wait_changes_find(wait_change_list *changes, const kept_wait_list *const sides[SIDES],
                       const int64_t length_ns[SIDES], bool is_same_work,
                       const struct names *names);
