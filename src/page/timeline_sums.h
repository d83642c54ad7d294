/* The sums of one step of an overview, while entries are added to them. A zeroed one is empty. */
#pragma once

#include "base/vec.h"
#include "page/timeline_entry.h"

struct timeline_sums {
    VEC(struct timeline_entry) list; /* in the order of their first entries */
    /* A hash table of their places, plus 1. A `struct map` would not fit in the CPU's cache. */
    VEC(uint32_t) slots;
};

/* The last waker of those that are alike stands for all. */
void timeline_sums_add(struct timeline_sums *sums, const struct timeline_entry *entry);
/* Only `timeline_sums_clear` may follow. */
void timeline_sums_sort(struct timeline_sums *sums);
/* It keeps its room. */
void timeline_sums_clear(struct timeline_sums *sums);
void timeline_sums_free(struct timeline_sums *sums);
