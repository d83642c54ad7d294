/* Running totals of threads' time for a bounded number of cgroups. The busiest have a place of
 * their own, and the others share one. No total ever falls: a cgroup that loses its place takes up
 * its total again if it returns, unless it was away for so long that its series has lapsed. */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "base/vec.h"

enum thread_state {
    STATE_RUNNING,
    STATE_INTERRUPTED,
    STATE_QUEUED,
    STATE_THROTTLED,
    STATE_BLOCKED,
    STATE_UNKNOWN,
    THREAD_STATES
};

/* Time that is summed for ever. 64 bits of nanoseconds last 10,000 sleepers for 11 days. */
struct long_time {
    int64_t seconds, ns;
};

static inline void long_time_add(struct long_time *sum, int64_t seconds, int64_t ns)
{
    sum->ns += ns;
    sum->seconds += seconds;
    if (sum->ns >= SECOND) {
        sum->seconds += sum->ns / SECOND;
        sum->ns %= SECOND;
    }
}

struct usage {
    struct long_time times[THREAD_STATES];
    int64_t slices, preemptions;
};

/* What a cgroup's threads did in one interval. */
struct cgroup_usage {
    const char *path; /* NULL if unknown */
    struct usage usage;
};

typedef VEC(struct cgroup_usage) cgroup_usages;

struct cgroup_total {
    char *path;
    struct usage usage;
    int64_t moved_ns; /* when it got its place, or lost it */
    int64_t seen_ns;
    double demand; /* threads that wanted a CPU, on average over the last minute or so */
};

/* Zero it, then set `most`. */
struct cgroup_totals {
    size_t most;
    VEC(struct cgroup_total) placed;  /* by path */
    VEC(struct cgroup_total) benched; /* lost their place lately; the oldest first */
    struct usage others;
    int64_t other_count; /* of cgroups that had no place in the last interval */
};

void usage_add(struct usage *sum, const struct usage *usage);

/* Adds an interval, in which each cgroup has one row. It uses up the rows, and copies the paths. */
void cgroup_totals_add(struct cgroup_totals *totals, cgroup_usages *rows, int64_t start_ns,
                       int64_t end_ns);
void cgroup_totals_free(struct cgroup_totals *totals);
