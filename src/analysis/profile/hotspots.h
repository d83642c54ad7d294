/* The hottest functions of each thread that has enough samples, for findings to name. */
#pragma once

#include "analysis/analysis.h"
#include "event/stack.h"

#define HOTSPOTS 3

struct hotspot {
    const char *symbol;
    const char *caller; /* the program's nearest function, if `symbol` is not its own; or NULL */
    double share;
};

struct hot_thread {
    int64_t tid, samples;
    struct hotspot spots[HOTSPOTS]; /* the hottest first; those left over have no symbol */
};

/* Where one sample fell. */
struct hotspot hotspot_of(const struct stack *stack, struct strpool *strings);

struct analysis *hotspots_create(const struct analysis_context *context);
/* Of the threads with this tid, the one with most samples; or NULL. */
const struct hot_thread *hotspots_of(const struct analysis *analysis, int64_t tid);
