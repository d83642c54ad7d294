/* Stalls, the threads that had them, and their groups. */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/stalls/habit.h"
#include "analysis/stalls/parts.h"

enum stall_kind {
    STALL_WAKEUP, /* from the timer's expiry, or else the wake-up, to running */
    STALL_TURN,   /* from running after a wait at home, to the next such wait */
    STALL_WAIT,   /* one wait in the middle of work, outside any turn that was seen whole */
};

/* Far outside the habit. */
#define STALL_FACTOR 8

struct stalled_thread {
    struct identity who;
    uint64_t serial;
    const char *cgroup; /* as thread_quota_cgroup has it */
    int64_t priority;
    struct habit habits[STALL_TURN + 1];
    struct cycles cycles;
    int64_t worst_wakeup_ns;
    int64_t turns_ns, home_ns;
    int64_t stalls; /* that are kept */
    bool is_done, in_scope;
};

struct stall {
    struct stalled_thread *thread;
    enum stall_kind kind;
    int64_t start_ns, ns;
    const struct place *home; /* that it left; NULL for a wake-up in the middle of work */
    uint64_t turns_before;
    int64_t response_ns; /* of its cycle, if it is the larger half of one; or 0 */
    part_list parts;
    size_t group;     /* its index */
    bool is_in_cycle; /* a periodic thread also has turns that no clock began */

    /* Until the list is finished, the parts are paged, since most candidates are dropped. */
    size_t first_part, part_count;
    int64_t sure_ns; /* without what is unknown, and the slack that it allowed */
};

/* The stalls whose largest parts have one root. */
struct stall_group {
    VEC(const struct stall *) stalls; /* the longest first */
    int64_t ns;
};

/* Zero it, then set the first three members. */
struct stall_list {
    struct paged parts;
    int64_t over_ns; /* 0 to go by each thread's habit */
    size_t most;
    int64_t floor_ns;     /* stalls up to this long have made room for longer ones */
    size_t candidates;    /* in `stalls`, or swept from there since the longest were last chosen */
    size_t swept_threads; /* that the last sweep left */

    VEC(struct stall) stalls;             /* once it is finished, the longest first */
    VEC(struct stalled_thread *) threads; /* that are done, and have stalls or a period */
    VEC(struct stall_group) groups;       /* in the order of their longest */
};

/* It takes over the stall's parts. */
void stall_list_add(struct stall_list *list, struct stall stall);
/* And the thread, whose last stall has come. */
void stall_list_add_thread(struct stall_list *list, struct stalled_thread *thread);
/* Drops what is no stall after all, then sorts and groups. */
void stall_list_finish(struct stall_list *list, const struct graph *graph);
void stall_list_free(struct stall_list *list);

const char *stall_kind_name(enum stall_kind kind);
const struct stall_part *stall_largest_part(const struct stall *stall);
/* The thread at the root of a part; NULL if that is none. */
const struct identity *stall_culprit(const struct stall *stall, const struct stall_part *part);
/* Its name, or that of an interrupt or a cgroup; or NULL. */
const char *stall_culprit_name(const struct stall *stall, const struct stall_part *part);
int64_t stall_part_ns(const struct stall *stall, enum part_kind kind);
/* What nine in ten of its kind stay under, or NO_VALUE. */
int64_t stall_usual_ns(const struct stall *stall);
/* 0 unless nearly all of its turns are cycles of one period. */
int64_t stalled_thread_period_ns(const struct stalled_thread *thread);
bool stall_is_overrun(const struct stall *stall);
