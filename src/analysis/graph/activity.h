/* What each thread did beyond the ledger's totals: where it ran, waited and slept, who woke it,
 * what interrupted it, how regularly it woke, and how the kernel's figures strayed. It covers every
 * thread, because the cause of a problem may lie outside the scope. */
#pragma once

#include "analysis/graph/peak.h"
#include "analysis/periodic/misreport.h"
#include "analysis/preemptors.h"
#include "analysis/profile/hotspots.h"
#include "analysis/waits/thread_history.h"

/* A slice shorter than this is little more than the switch. */
#define BRIEF_SLICE_NS (10 * US)

struct placement {
    int cpu;
    int64_t on_cpu_ns;
    int64_t starved_ns; /* queued while the CPU ran something else */
    int64_t long_ns;    /* the part of that in waits of a millisecond or more */
    int64_t brief_ns, brief_slices, brief_preemptions;
};

struct irq_hits {
    const struct irq *irq;
    int cpu; /* where it last came */
    int64_t count, total_ns;
};

/* A thread's sleeps at one site. */
struct visit {
    const struct place *place;
    int64_t ns, count; /* the count is of those that ended */
    int64_t timeouts;  /* those that a timer ended */
    int64_t woken_ns;  /* in those that a thread ended */
    /* The serial of the thread that ended most of that, if one did; or 0. It is a running vote. */
    uint64_t waker;
    int64_t waker_lead_ns;
    struct peak peak;
};

/* A sleep that nothing ended, or only a kill. */
struct last_sleep {
    const struct place *place; /* NULL if there is none */
    int64_t ns;
    int64_t retried_ns; /* in the sleeps there just before it, each of which timed out */
    struct wait wait;
};

/* What the sleeps at one site were like, whoever slept there. */
struct site_example {
    const struct stack *stack; /* of the longest that has one in user space, if any has */
    int64_t stack_ns;
    const char *object; /* the last */
    int64_t address;
    bool has_many_objects;
    enum task_state state;
};

typedef VEC(struct placement) placement_list;
typedef VEC(struct irq_hits) irq_hits_list;

struct thread_activity {
    struct identity who;
    const char *process_name; /* or its own, if the source has no processes */
    struct process process;   /* zeroed if so */
    uint64_t serial;
    const char *cgroup, *affinity;
    struct cgroup_limit limits[LIMIT_KINDS];
    int64_t priority;
    bool in_scope, kernel;
    bool is_new, has_ended; /* it was born in the trace; it died in the interval */
    int64_t pooled;         /* if not 0, it is the sum of this many brief threads of one name */
    int64_t start_ns;       /* of its life in the interval */
    int64_t wall_ns, on_cpu_ns, unknown_ns;
    int64_t throttled_ns; /* but for a deadline thread, which gets what it reserved */
    int64_t stalled_ns;   /* queued for a CPU that sat idle, in long waits */
    int64_t longest_wait_ns;
    int64_t long_runs, long_runs_ns, longest_run_ns; /* on a CPU, from one sleep to the next */
    placement_list placements;
    irq_hits_list irq_hits; /* interrupts that were not its own doing */
    preemptor_list preemptors;
    VEC(struct visit) visits;
    struct last_sleep last_sleep;
    struct samples samples;
    double period_ns; /* of its wake-ups; 0 if it has none */
    struct misreport misreport;
    struct peak running, interrupted, queued, throttled, misreported;
    struct role *role; /* for the graph to set */
    int64_t home_ns;   /* in waits for work, by the graph */
};

struct cpu_activity {
    int64_t steal_ns;
    struct misreport misreport;
    struct peak lost, stolen, misreported;
};

struct activity {
    VEC(struct thread_activity) threads; /* the busiest first */
    VEC(struct cpu_activity) cpus;       /* by number; may stop short */
    VEC(struct site_example) examples;   /* by place; may stop short */
};

/* `thread history` must be the older. */
struct analysis *activity_create(const struct analysis_context *context,
                                 struct thread_history *thread_history);
struct activity *activity_of(struct analysis *analysis);
/* For the thread whose `thread_done` it has just heard: false if so many came before that this one
 * is not kept apart. */
bool activity_had_room(const struct analysis *analysis, const struct thread *thread);

/* The CPU where the thread ran most, or -1. */
int activity_main_cpu(const struct thread_activity *thread);
int64_t activity_starved_ns(const struct thread_activity *thread);
/* The tracer's threads and the kernel's work for the others. */
bool activity_is_servant(const struct thread_activity *thread);
/* NULL if it never slept there. */
const struct visit *activity_visit(const struct thread_activity *thread, const struct place *place);

static inline int64_t activity_thread_count(const struct thread_activity *thread)
{
    return max64(1, thread->pooled);
}

/* Whether it says where a thread was at some moment of its time on a CPU. */
static inline bool activity_is_time_sample(const struct mark *mark, const struct source_info *info)
{
    return mark->kind == MARK_SAMPLE && mark->thread && mark->stack && mark->event == 0 &&
           sampled_follows_time(info->sampled);
}
