/* Entries summed in steps of equal length, which doubles as the trace grows, so that memory does
 * not. A sum of intervals is an entry that ends with its step, and a sum of points is one at the
 * start of its step. An interval that fills whole steps stays one entry. A zeroed one is empty. */
#pragma once

#include "page/timeline_packed.h"

/* What starts in one step. Times are in steps from there, which packs better. */
struct timeline_step {
    struct timeline_packed packed;
    size_t merged_bytes, sums; /* at its front, where no two are alike */
};

struct timeline_overview {
    int64_t step_ns;
    int64_t end_ns;
    VEC(struct timeline_step) steps;
    size_t sums; /* that have been merged */
};

/* Makes the steps long enough for a trace that reaches `end_ns`. */
void timeline_overview_reach(struct timeline_overview *overview, int64_t end_ns);
void timeline_overview_add(struct timeline_overview *overview, const struct timeline_entry *entry);
/* Merges and orders the sums. Nothing can be added afterwards. */
void timeline_overview_finish(struct timeline_overview *overview);
/* For a finished one. False after the last sum. */
bool timeline_overview_next(const struct timeline_overview *overview,
                            struct timeline_position *position, struct timeline_entry *entry);
void timeline_overview_free(struct timeline_overview *overview);
