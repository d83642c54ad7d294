/* Which stalls are findings. A loss is judged by its share of the time, which a rare one lacks; a
 * stall is judged by its length, and by whether its cause is one that a healthy machine has too. */
#pragma once

#include "analysis/stalls/stall.h"
#include "diagnosis/finding.h"

#define STALL_ID "stall"

/* The stalls of one group that do harm. */
struct stall_fault {
    const struct stall *worst;
    const struct stall_part *part;    /* its largest that is to blame */
    VEC(const struct stall *) stalls; /* the longest first */
    int64_t ns;
};

/* After all other findings, since it leaves out what they tell. */
void stalls_add_findings(finding_list *findings, const struct diagnosis_input *input,
                         const struct stall_list *list);
/* Moves them ahead of tick-aliasing, which a loop with a round period has in passing. */
void stalls_rank(finding_list *findings);
