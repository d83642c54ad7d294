/* An audit's sums: in all, by thread, by CPU and over time. */
#pragma once

#include "base/map.h"
#include "base/util.h"
#include "base/vec.h"

enum figure {
    FIGURE_SWITCHED_NS, /* on a CPU, by a profile's own records of switches */
    FIGURE_LEDGER_NS,   /* and by the ledger */
    FIGURE_DUE,         /* by the rates that marks tell */
    FIGURE_LOSS,        /* records that perf lost, or the time for which our own ring was full */
    FIGURE_EXCLUDED,
    /* Each event has these two. */
    FIGURE_RECEIVED,
    FIGURE_THROTTLED_NS,
};

static inline size_t figure_of(enum figure figure, size_t event)
{
    return figure + 2 * event;
}

struct lane {
    const char *comm;
    VEC(double) figures;
};

/* Where and when something is added. An id of -1 leaves that kind of lane alone. */
struct stretch {
    int32_t tid, cpu;
    int64_t start_ns, end_ns;
    bool is_repeat; /* another stretch has this time, so it is not added to `all` or `times` */
};

/* Zero it, then set the first member. */
struct lanes {
    int64_t start_ns;
    int64_t step_ns; /* of `times`; it doubles, so that they stay few */
    struct lane all;
    struct map threads, cpus; /* a `struct lane` by tid, and by CPU */
    VEC(struct lane) times;
};

static inline double lane_figure(const struct lane *lane, size_t figure)
{
    return figure < lane->figures.count ? lane->figures.items[figure] : 0;
}

/* Spreads `amount` evenly over the stretch, which may be an instant. */
void lanes_add(struct lanes *lanes, const struct stretch *stretch, size_t figure, double amount);
void lanes_reset(struct lanes *lanes, size_t figure);
/* Names a thread's lane. If `has_ended`, a small one may be dropped to keep memory bounded. */
void lanes_name(struct lanes *lanes, int32_t tid, const char *comm, bool has_ended);
void lanes_free(struct lanes *lanes);
