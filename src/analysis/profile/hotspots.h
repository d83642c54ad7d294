/* Where the samples of a thread, or of several, fell. */
#pragma once

#include "analysis/profile/function.h"

#define HOTSPOTS 3

/* A zeroed one is empty. */
struct samples {
    struct map weights; /* by stack */
    int64_t count;
    double weight;
};

void samples_add(struct samples *samples, const struct stack *stack, int64_t period);
void samples_merge(struct samples *into, const struct samples *from);
/* Adds one entry of `from`, with its part of the count. */
void samples_take(struct samples *into, const struct samples *from, const struct map_entry *entry);
/* Of allocating from a collected heap, and of collecting it. */
double samples_heap_share(const struct samples *samples);
void samples_free(struct samples *samples);

/* Of an entry of `weights`. */
static inline const struct stack *samples_stack(const struct map_entry *entry)
{
    return (const void *)(uintptr_t)entry->key; // NOLINT(performance-no-int-to-ptr)
}

struct hotspot {
    const char *symbol;
    const char *caller; /* the program's nearest function, if `symbol` is not its own; or NULL */
    double share;
    const struct stack *stack; /* the one with most of that */
};

struct hotspots {
    struct hotspot spots[HOTSPOTS]; /* the hottest first; those left over have no symbol */
    double system_share;
};

/* Where one sample fell. */
struct hotspot hotspot_of(const struct stack *stack, struct strpool *strings);
/* What a run time does for a function of the user's counts as that function's. */
struct hotspots hotspots_of(const struct samples *samples, struct strpool *strings);
/* By the user's nearest function alone. */
struct hotspots hotspots_of_callers(const struct samples *samples);
