/* The ledger as totals that only grow, for a monitoring system. Unlike a report it lives through
 * all intervals, and between them it holds none of the source's strings. */
#pragma once

#include "metrics/cgroup_totals.h"
#include "report/cpus.h"

#define METER_BOUNDS 13

/* The upper ends of a histogram's buckets, each of which includes its own. */
extern const int64_t meter_bounds_ns[METER_BOUNDS];

struct meter_histogram {
    int64_t counts[METER_BOUNDS + 1]; /* not cumulative; the last has no upper end */
    struct long_time sum;
};

struct meter_cpu {
    /* Only the five terms, steal and switches. What was never seen is NO_VALUE. */
    struct cpu_row row;
    bool present;
};

struct meter_finding {
    const char *id;
    struct long_time impact;
    unsigned active; /* `1 << severity` for each that it has now */
};

struct meter_totals {
    unsigned sees;
    int64_t traced_ns, diagnosed_ns;
    int64_t events, lost_events, gaps, oddities[ODDITIES];
    VEC(struct meter_cpu) cpus; /* by number */
    struct usage threads;
    struct cgroup_totals cgroups;
    struct meter_histogram waits, slices;
    VEC(struct meter_finding) findings;
};

struct meter;

struct meter *meter_create(size_t most_cgroups);
void meter_destroy(struct meter *meter);

/* Once for each interval: as it begins, and after the ledger's cut. */
void meter_begin(struct meter *meter, const struct analysis_context *context);
void meter_end(struct meter *meter, const struct period *period);

/* Starts its counter at 0. One that came with its first finding would never be seen to rise by it.
 */
void meter_expect_finding(struct meter *meter, const char *id);
/* Notes that this much more time has been searched for findings. */
void meter_add_diagnosed(struct meter *meter, int64_t length_ns);
/* It is active until `meter_clear_findings`. `id` must outlive the meter. */
void meter_add_finding(struct meter *meter, const char *id, unsigned severity, int64_t impact_ns);
void meter_clear_findings(struct meter *meter);

const struct meter_totals *meter_totals(const struct meter *meter);
