/* What is to be different in a replay, and whose progress counts. */
#pragma once

#include "analysis/graph/graph.h"

struct thread_change {
    double run;         /* its time on a CPU, as a share of what it was */
    double hidden;      /* the share of what is left that may go too, though no sample shows it */
    double width;       /* it does the work of this many threads at once */
    bool is_target;     /* the question is about it */
    bool is_culprit;    /* it holds the targets up, and its own progress does not count */
    bool shares_work;   /* with the others that do, in proportion to their time */
    bool calls_overlap; /* so do its waits for others in the middle of work, which they can bear */
    bool has_own_cpu, is_unpinned, has_no_quota;
    bool is_well_placed; /* it never waits beside an idle CPU */
};

struct faster_function {
    const char *name;
    double share; /* of its time that is left */
};

struct scenario {
    const struct graph *graph;
    struct thread_change *threads;         /* as in the graph's activity */
    double *sleeps;                        /* by site: what is left of those that no thread ends */
    VEC(const struct wait_site *) removed; /* with the CPU time of their calls */
    VEC(struct faster_function) functions;
    int64_t cpus;         /* 0 for the machine's */
    bool is_about_cpus;   /* it changes who gets a CPU */
    bool counts_siblings; /* processes that run beside the targets, under the same parent */
};

/* One that changes nothing. */
void scenario_init(struct scenario *scenario, const struct graph *graph);
void scenario_free(struct scenario *scenario);

static inline struct thread_change *scenario_thread(const struct scenario *scenario,
                                                    const struct thread_activity *thread)
{
    return &scenario->threads[thread - scenario->graph->activity->threads.items];
}

/* `thread` may be NULL. */
const struct thread_change *scenario_change_of(const struct scenario *scenario,
                                               const struct thread_activity *thread);

/* `site` may be NULL. */
static inline double scenario_sleep(const struct scenario *scenario, const struct wait_site *site)
{
    return site ? scenario->sleeps[site - scenario->graph->sites.items] : 1;
}

void scenario_remove_site(struct scenario *scenario, const struct wait_site *site);
/* Its time on a CPU, and its own sleeps. `name` must outlive the scenario. */
void scenario_speed_up_function(struct scenario *scenario, const char *name, double factor);
/* The name may leave out the scope before it, and the parameters or a compiler's suffix after it.
 */
bool stack_has_function(const struct stack *stack, const char *name);
