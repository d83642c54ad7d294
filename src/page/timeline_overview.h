/* Entries summed in steps of equal length, which doubles as the trace grows, so that memory does
 * not. A sum of intervals is an entry that ends with its step, and a sum of points is one at the
 * start of its step. An interval that fills whole steps stays one entry. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "page/timeline_entry.h"

struct timeline_overview {
    int64_t step_ns;
    int64_t end_ns;
    VEC(struct timeline_entry) sums;
    struct map numbers;
};

/* Makes the steps long enough for a trace that reaches `end_ns`. */
void timeline_overview_reach(struct timeline_overview *overview, int64_t end_ns);
void timeline_overview_add(struct timeline_overview *overview, const struct timeline_entry *entry);
/* Puts the sums in the order of their steps. Nothing can be added afterwards. */
void timeline_overview_finish(struct timeline_overview *overview);
void timeline_overview_free(struct timeline_overview *overview);
