/* What a stretch of a thread's time came down to. Each instant is followed to its root, as the wait
 * graph's chains are, and the instants with one root are one part. */
#pragma once

#include "analysis/profile/hotspots.h"
#include "analysis/stalls/cpu_log.h"
#include "analysis/waits/thread_history.h"

enum part_kind {
    PART_RUNNING,
    PART_INTERRUPT,
    PART_PREEMPTED,  /* queued, while another thread had the CPU */
    PART_IDLE_CPU,   /* queued for a CPU that was idle */
    PART_LATE_TIMER, /* its timer had expired, and no interrupt came */
    PART_SLACK,      /* the same, for as long as the thread had allowed */
    PART_HYPERVISOR,
    PART_THROTTLED,
    PART_BLOCKED,
    PART_UNKNOWN,
};

struct stall_part {
    /* What tells it from the others. */
    enum part_kind kind;       /* of the last thread in the chain */
    const struct place *wait;  /* the thread's own sleep, or NULL */
    const struct place *place; /* for PART_BLOCKED, where that last thread slept */
    uint64_t holder;           /* the last thread, unless that is the thread itself; or 0 */
    uint64_t preemptor;        /* 0 if there is none, or it is not known */
    const struct irq *irq;

    struct identity holder_who, preemptor_who;
    int cpu;                        /* where it was last; -1 if there is none */
    int64_t start_ns, ns;           /* of its first piece; of all */
    int64_t pieces, end_ns;         /* of its last */
    const char *object;             /* that the thread itself waited on, or NULL */
    const struct stack *wait_stack; /* of the thread's own sleep */
    const struct stack *stack;      /* of the root: its sleep's, or that of its samples */
    int64_t stack_ns;               /* the piece that those are from */
    int64_t before_fork_ns;         /* of the thread's own running, before it forked */
    struct samples samples;         /* only their count, once the parts are closed */
};

typedef VEC(struct stall_part) part_list; /* by their first pieces */

/* Zero it, then set the first three members. */
struct part_finder {
    const struct analysis_context *context;
    const struct thread_history *history;
    bool is_exact; /* otherwise it skips through a wait that has very many pieces */
    struct cpu_log log;
};

/* A stretch whose parts are being taken, as its spans are booked. */
struct breakdown {
    int64_t start_ns, told_ns; /* the parts reach to the second */
    int64_t woken_ns;          /* until then, the thread sleeps past its timer's expiry */
    int timer_cpu;
    struct waker waker; /* of that sleep */
    part_list parts;
};

/* Takes the parts up to `to_ns`. `span` is the thread's latest. */
void parts_take(struct part_finder *finder, struct breakdown *breakdown, const struct span *span,
                int64_t to_ns);
/* Chooses each part's stack from its samples. */
void parts_close(part_list *parts);
void parts_free(part_list *parts);

/* The reason of the thread's own sleep; if it was in none, as part_state. */
const char *part_cause(const struct stall_part *part);
/* What the last thread in the chain did, or had done to it. */
const char *part_state(const struct stall_part *part);

/* Whether it ran in fork. Without a sample, the child's birth tells: it is fork's last step. */
bool part_is_fork(const struct stall_part *part);

static inline bool part_is_fault(const struct stall_part *part)
{
    return part->kind == PART_BLOCKED && place_call_is(part->place, "fault");
}

/* How much of a stall it explains. A major fault on a fast disk takes more time on the CPU than
 * asleep, and that is in other parts. */
static inline int64_t part_weight(const struct stall_part *part)
{
    return part_is_fault(part) && part->pieces > 1 ? 4 * part->ns : part->ns;
}

/* The thread whose stack the part has, or 0 for the stalled thread's own. */
static inline uint64_t part_culprit(const struct stall_part *part)
{
    return part->preemptor ? part->preemptor : part->holder;
}
