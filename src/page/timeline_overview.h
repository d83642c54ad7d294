/* Entries summed in steps of equal length, which doubles as the trace grows, so that the page
 * does not. A sum of intervals is an entry that ends with its step, and a sum of points is one at
 * the start of its step. An interval that fills whole steps stays one entry. */
#pragma once

#include "page/timeline_packed.h"
#include "page/timeline_sums.h"

/* What starts in one step. Times are in steps from there, which packs better. */
struct timeline_step {
    struct timeline_packed packed;
    size_t merged_bytes, sums; /* at its front, where no two are alike */
    size_t late_bytes;         /* the rest */
};

/* One whose sums are unpacked, since entries are coming for it. */
struct timeline_open_step {
    bool is_open;
    size_t number;
    struct timeline_sums sums;
};

struct timeline_overview {
    struct paged store;
    int64_t step_ns;
    int64_t end_ns;
    VEC(struct timeline_step) steps;
    struct timeline_open_step open[2]; /* the latest even and odd one */
    size_t sums;                       /* that have been merged */
};

/* An empty one. */
#define TIMELINE_OVERVIEW ((struct timeline_overview){PAGED(uint8_t)})

/* Makes the steps long enough for a trace that reaches `end_ns`. */
void timeline_overview_reach(struct timeline_overview *overview, int64_t end_ns);
/* It is fastest for entries that end in order. */
void timeline_overview_add(struct timeline_overview *overview, const struct timeline_entry *entry);
/* Lets that order start again. */
void timeline_overview_close_steps(struct timeline_overview *overview);
/* Merges and orders the sums. Nothing can be added afterwards. */
void timeline_overview_finish(struct timeline_overview *overview);
/* For a finished one. False after the last sum. */
bool timeline_overview_next(struct timeline_overview *overview, struct timeline_position *position,
                            struct timeline_entry *entry);
void timeline_overview_free(struct timeline_overview *overview);
