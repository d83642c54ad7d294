/* The ledger as totals that only grow, for a monitoring system. Unlike a report it lives through
 * all intervals, and between them it holds none of the source's strings. */
#pragma once

#include "metrics/cgroup_totals.h"
#include "report/cpus.h"

#define METRICS_BOUNDS 13

/* The upper ends of a histogram's buckets, each of which includes its own. */
extern const int64_t metrics_bounds_ns[METRICS_BOUNDS];

struct metrics_histogram {
    int64_t counts[METRICS_BOUNDS + 1]; /* not cumulative; the last has no upper end */
    struct long_time sum;
};

struct metrics_cpu {
    /* Only the five terms, steal and switches. What was never seen is NO_VALUE. */
    struct cpu_row row;
    bool present;
};

struct metrics_finding {
    const char *id;
    struct long_time impact;
    unsigned active; /* `1 << severity` for each that it has now */
};

struct metrics_totals {
    unsigned sees;
    int64_t traced_ns, diagnosed_ns;
    int64_t events, lost_events, gaps, oddities[ODDITIES];
    VEC(struct metrics_cpu) cpus; /* by number */
    struct usage threads;
    struct cgroup_totals cgroups;
    struct metrics_histogram waits, slices;
    VEC(struct metrics_finding) findings;
};

struct metrics;

struct metrics *metrics_create(size_t most_cgroups);
void metrics_destroy(struct metrics *metrics);

/* Once for each interval: as it begins, and after the ledger's cut. */
void metrics_begin(struct metrics *metrics, const struct analysis_context *context);
void metrics_end(struct metrics *metrics, const struct period *period);

/* Starts its counter at 0. One that came with its first finding would never be seen to rise by it.
 */
void metrics_expect_finding(struct metrics *metrics, const char *id);
/* Notes that this much more time has been searched for findings. */
void metrics_add_diagnosed(struct metrics *metrics, int64_t length_ns);
/* It is active until `metrics_clear_findings`. `id` must outlive the metrics totals. */
void metrics_add_finding(struct metrics *metrics, const char *id, unsigned severity,
                         int64_t impact_ns);
void metrics_clear_findings(struct metrics *metrics);

const struct metrics_totals *metrics_totals(const struct metrics *metrics);
