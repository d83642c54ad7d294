/* The latest intervals, as many as fit a budget, so that stepping back through a file is quick. */
#pragma once

#include "top/top_interval.h"

/* A zeroed one is empty, and keeps a single interval. */
struct top_intervals {
    size_t most_rows;
    VEC(struct top_interval *) interval_datas; /* by number */
    size_t rows;
};

/* Takes it over, and may destroy any before it. */
void top_intervals_add(struct top_intervals *intervals, struct top_interval *interval_data);
/* The interval with this number, or else the nearest; NULL if there is none. */
const struct top_interval *top_intervals_find(const struct top_intervals *intervals,
                                              int64_t number);
void top_intervals_clear(struct top_intervals *intervals);
