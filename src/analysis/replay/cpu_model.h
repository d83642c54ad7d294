/* The CPUs of a replay. Runnable threads share them at every instant: real-time ones by priority,
 * and the rest by the weights of their nice values, within their affinities and quotas. */
#pragma once

#include "analysis/bound.h"
#include "analysis/replay/event_queue.h"
#include "analysis/replay/scenario.h"
#include "analysis/replay/script.h"

/* Each step of nice changes a thread's weight by this. */
#define NICE_STEP 1.25

/* A set of CPUs, a quota, or the one thread of an event loop. */
struct cpu_limit {
    double cpus;
    const struct quota *quota; /* or NULL */
    double saved_ns;           /* what that allows beyond its rate */
    double demand;             /* of the runs that there are now */
    /* While the rates are shared out. A level is a rate for each unit of weight. */
    size_t round; /* in which the next three were set */
    double used, weight;
    double level;  /* at which it is full */
    double lowest; /* at which the first of its classes can get no more */
};

/* Sequences that all get the same share. */
struct cpu_class {
    index_list limits;
    int64_t priority;
    double width, weight; /* of each: the CPUs that it can use, and its claim to them */
    double most_level;    /* at which each has all that it can use */
    double rate;          /* the CPUs that each has now */
    double level;         /* at which the first of its limits is full */
    double used_ns;
    double served_ns; /* to one that had been runnable all along */
    event_queue runs; /* by where that will stand when they end */
};

struct cpu_model {
    VEC(struct cpu_limit) limits; /* the affinities, the quotas, then the loops */
    VEC(struct cpu_class) classes;
    uint32_t *class_of;             /* by sequence */
    VEC(struct cpu_class *) active; /* the classes that have a run */
    size_t first_quota, quotas;
    size_t overloaded; /* limits with more demand than CPUs */
    bool is_stale;     /* the rates must be shared out again */
    size_t rounds;     /* of sharing out */
    size_t steps;      /* how often it has looked at a class, which is what a replay costs */
};

/* `widths` is by sequence. */
void cpu_model_init(struct cpu_model *model, const struct script *script,
                    const struct scenario *scenario, const double *widths);
void cpu_model_free(struct cpu_model *model);

void cpu_model_start(struct cpu_model *model, uint32_t sequence, double run_ns);
/* Goes on until a run ends, a quota runs out or `most_ns` have passed, and returns how long that
 * was. `*ended` is the sequence plus 1, or 0. */
double cpu_model_advance(struct cpu_model *model, double most_ns, uint32_t *ended);
/* BOUND_QUOTA or BOUND_CPU if the sequence has used up one of those in `elapsed_ns`; otherwise
 * BOUND_UNKNOWN. */
enum bound cpu_model_bound(const struct cpu_model *model, uint32_t sequence, double elapsed_ns);
