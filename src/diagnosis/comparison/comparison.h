/* The report behind `diff`: what happened between two traces, and then the changes in their times.
 */
#pragma once

#include "diagnosis/comparison/finding_changes.h"
#include "diagnosis/comparison/speedup.h"
#include "diagnosis/comparison/wait_changes.h"
#include "report/profile/diff.h"

enum {
    COMPARISON_CHANGES,
    COMPARISON_FINDINGS,
    COMPARISON_LIMITS,
    COMPARISON_WAITS,
    COMPARISON_WARNINGS,
    COMPARISON_NOTES
};

struct comparison_side {
    struct diff_side times;
    struct run run;
    struct kept_diagnosis diagnosis;
    kept_wait_list waits;
};

/* It outlives both traces. A zeroed one is ready. */
struct comparison {
    struct names names;
    struct comparison_side sides[SIDES];

    /* Set when the second side is finished. */
    char *headline;
    bool is_same_work; /* the program's two lengths are what was compared */
    struct diff diff;
    finding_change_list findings;
    limit_change_list limits;
    wait_change_list waits;
};

/* It fills in one side. That of the second has the tables. `event` may be NULL. */
struct report *comparison_report_create(const struct analysis_context *context, const char *event,
                                        struct comparison *comparison, enum side side);
const struct comparison *comparison_of(const struct report *report);
void comparison_free(struct comparison *comparison);
