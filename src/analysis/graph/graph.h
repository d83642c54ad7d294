/* The wait graph. Its nodes are roles, which are the threads of a program that do one job, and the
 * sites where they wait. Its edges are the chains, and each thread's main waker at each site. It
 * covers every thread, because the cause of a problem may lie outside the scope. */
#pragma once

#include "analysis/graph/activity.h"
#include "analysis/known_functions.h"

/* The shares by which the graph and the diagnosis judge. They are few, and coarse on purpose: a
 * finer one would fit the programs that it was tried on. */
#define NEARLY_ALL 0.9
#define MOST 0.75
#define HALF 0.5
#define A_PART 0.25
#define A_LITTLE 0.1
/* Something that happens less often is not a habit. */
#define LEAST_REPEATS 3
/* Fewer fall anywhere by chance. */
#define LEAST_SAMPLES 10

/* One connection may be on its way in whenever we look. */
static inline bool backlog_is_queue(int64_t backlog)
{
    return backlog > 1;
}

/* A process, with its forked workers and the short-lived processes that it starts. */
struct program {
    const struct thread_activity *first; /* the thread that it is known by */
    VEC(struct role *) roles;
    int64_t on_cpu_ns, starved_ns, backlog;
    bool in_scope, listens;
    bool is_batch; /* it ran to its end */
};

typedef VEC(const struct thread_activity *) thread_list;

struct role {
    struct program *program;
    const char *name;
    thread_list threads; /* the busiest first */
    int64_t count;       /* of threads, the pooled ones too */
    int64_t life_ns, on_cpu_ns;
    int64_t home_ns;    /* in waits for work */
    int64_t free_ns;    /* the part of that in which it waits for another to bring it */
    int64_t awaited_ns; /* by other roles, in waits of any kind */
    double busy;        /* the share of its time in which it has work */
    bool are_jobs;      /* they come and go */
    bool serves;        /* it keeps getting work from outside its program */
    bool is_background; /* its program serves, and neither does it, nor is it waited for */
    bool is_collector;
};

/* What a wait is for. */
enum purpose {
    FOR_WORK,
    FOR_PACE,  /* a sleep between two rounds of work; it is at home too */
    FOR_CHILD, /* a wait for a thread or process to end, which holds up only what that does */
    IN_WORK,
    IN_HANDLER, /* in the middle of work, and an event loop stands still meanwhile */
};

struct wait_site {
    const struct place *place; /* NULL if nobody slept there */
    const struct link *link;   /* of the scope's chains from here, or NULL */
    struct site_example example;
    enum meaning meaning;
    enum reason reason; /* REASON_LOCK for a lock of any make */
    enum purpose purpose;
    bool is_sure; /* a call or a function says that it is in the middle of work */
    bool is_deep; /* a thread that waits here has a shallower wait for work */
    int64_t ns, count, timeouts;
    int64_t unended_ns; /* in sleeps that last to the end */
};

struct graph {
    int64_t wall_ns;
    struct activity *activity;
    VEC(struct program *) programs;
    VEC(struct role *) roles;
    VEC(struct wait_site) sites;  /* by place */
    struct map by_serial, by_tid; /* to a thread */
    struct map only_children; /* a pid to the one process of its own that lives on, or to NULL */
};

/* The analyses must be finished, and outlive it. `chains` is the root of the scope's. */
void graph_build(struct graph *graph, struct activity *activity, const struct analysis *roles,
                 const struct link *chains, int64_t wall_ns);
void graph_free(struct graph *graph);

/* NULL for one that is unknown, or pooled. */
static inline const struct thread_activity *graph_thread(const struct graph *graph, uint64_t serial)
{
    return map_get(&graph->by_serial, serial);
}

static inline const struct thread_activity *graph_thread_by_id(const struct graph *graph,
                                                               int64_t tid)
{
    return map_get(&graph->by_tid, (uint64_t)tid);
}

/* NULL unless the place is a site at which a wait has been booked. */
static inline const struct wait_site *graph_site(const struct graph *graph,
                                                 const struct place *place)
{
    return place->index < graph->sites.count && graph->sites.items[place->index].place
               ? &graph->sites.items[place->index]
               : NULL;
}

static inline bool site_is_home(const struct wait_site *site)
{
    return site->purpose == FOR_WORK || site->purpose == FOR_PACE;
}

/* A library's pool keeps its workers there until there is a job. */
static inline bool site_is_idle_pool(const struct wait_site *site)
{
    return site->meaning == MEANS_HOME && stack_first_source(site->example.stack) &&
           !known_users_frame(site->example.stack);
}

/* The thread that ends most of these waits; NULL if interrupts do. */
static inline const struct thread_activity *graph_waker(const struct graph *graph,
                                                        const struct visit *visit)
{
    return 2 * visit->woken_ns > visit->ns ? graph_thread(graph, visit->waker) : NULL;
}

/* What the workers of one server have in common, though the trace may lack their parent. */
static inline uint64_t program_family(const struct program *program)
{
    return map_pair((uintptr_t)program->first->process_name,
                    (uint64_t)program->first->process.ppid);
}

/* Its known time, without the sleeps at home. */
static inline int64_t graph_working_ns(const struct thread_activity *thread)
{
    return thread->wall_ns - thread->unknown_ns - thread->home_ns;
}

/* A pool with many threads to spare is mostly at home, however long each job is held up. Then a
 * wait counts if it takes a whole thread on average, and half of the time that they have work. */
static inline bool graph_holds_up_pool(const struct graph *graph, int64_t all_ns, double of_work)
{
    return all_ns >= graph->wall_ns && of_work >= HALF;
}

/* Its largest sleeps; NULL if it has none. */
const struct visit *graph_main_visit(const struct thread_activity *thread);

/* The same, if they take more of its time than running does; or NULL. */
static inline const struct visit *graph_main_sleep(const struct thread_activity *thread)
{
    const struct visit *visit = graph_main_visit(thread);
    return visit && visit->ns > thread->on_cpu_ns ? visit : NULL;
}
