/* Whether a program became faster: by its time, if it was run to its end on a fixed amount of work,
 * and otherwise by the work that it did in a second. */
#pragma once

#include "diagnosis/comparison/work.h"

enum run_end { RUN_UNFINISHED, RUN_SUCCEEDED, RUN_FAILED };

struct run {
    struct work_side work; /* its length is the program's life, if that ended */
    const char *command;   /* NULL unless a program was traced */
    enum run_end end;
    int64_t exit_code, signal;
    bool has_events;  /* of the scheduler */
    bool has_profile; /* that follows time */
    bool is_scoped;
    bool has_gaps; /* enough of its time is unknown to falsify a rate */
};

enum speedup_basis {
    SPEEDUP_BY_TIME,
    SPEEDUP_BY_WORK,
    /* There is none, because: */
    SPEEDUP_FAILED,
    SPEEDUP_NO_EVENTS,
    SPEEDUP_GAPS,
    SPEEDUP_NO_SIGN,
    SPEEDUP_CONFLICT, /* its time and its work disagree */
};

struct speedup {
    enum speedup_basis basis;
    struct factor factor; /* NAN where there is none */
    struct work_change work;
    bool is_timed; /* both ran to their end, and a clock seems to have ended them */
};

void run_gather(struct run *run, const struct diagnosis_input *input, struct names *names,
                enum side side);
struct speedup speedup_find(const struct run *const runs[SIDES], const struct names *names);
