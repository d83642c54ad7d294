/* What findings need to know beyond the ledger's totals: where each thread ran and waited, what
 * interrupted it, how regularly it woke, and how the kernel's figures strayed. It covers every
 * thread, because the cause of a problem may lie outside the scope. */
#pragma once

#include "analysis/periodic/misreport.h"
#include "analysis/rivals.h"

/* A slice shorter than this is little more than the switch. */
#define BRIEF_SLICE_NS (10 * US)

struct placement {
    int cpu;
    int64_t on_cpu_ns;
    int64_t starved_ns; /* queued while the CPU ran something else */
    int64_t long_ns;    /* the part of that in waits of a millisecond or more */
    int64_t brief_ns, brief_slices, brief_preemptions;
};

struct intrusion {
    const struct irq *irq;
    int cpu; /* where it last came */
    int64_t count, total_ns;
};

typedef VEC(struct placement) placement_list;
typedef VEC(struct intrusion) intrusion_list;

struct thread_activity {
    struct identity who;
    const char *process_name; /* or its own, if the source has no processes */
    uint64_t serial;
    const char *cgroup, *affinity;
    int64_t priority;
    bool in_scope;
    int64_t pooled;   /* if not 0, it is the sum of this many brief threads of one name */
    int64_t start_ns; /* of its life in the interval */
    int64_t wall_ns, on_cpu_ns;
    int64_t throttled_ns; /* by a cgroup's quota */
    int64_t limited_ns;   /* by the limit on real-time threads */
    int64_t stalled_ns;   /* queued for a CPU that sat idle, in long waits */
    int64_t longest_wait_ns;
    placement_list placements;
    intrusion_list intrusions; /* interrupts that were not its own doing */
    rival_list rivals;
    double period_ns; /* of its wake-ups; 0 if it has none */
    struct misreport misreport;
};

struct cpu_activity {
    struct recent_slices recent;
    int64_t steal_ns;
    struct misreport misreport;
};

struct activity {
    VEC(struct thread_activity) threads; /* those that ran or waited, the busiest first */
    VEC(struct cpu_activity) cpus;       /* by number; may stop short */
};

struct analysis *activity_create(const struct analysis_context *context);
const struct activity *activity_of(const struct analysis *analysis);
/* For the thread whose `thread_done` it has just heard: false if so many came before that this one
 * is not kept apart. */
bool activity_had_room(const struct analysis *analysis, const struct thread *thread);

/* The same for all threads of one program, be it many processes, on one side of the scope. */
static inline uint64_t activity_program_key(const struct thread_activity *thread)
{
    return (uint64_t)(uintptr_t)thread->process_name << 1 | thread->in_scope;
}

/* The CPU where the thread ran most. */
const struct placement *activity_home(const struct thread_activity *thread);
int64_t activity_starved_ns(const struct thread_activity *thread);
