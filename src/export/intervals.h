/* Every interval that the ledger books, for an export. They wait in a spool until the trace ends,
 * because only then are a thread's name, its place in the scope and a futex's reason settled. */
#pragma once

#include "analysis/waits/place.h"
#include "base/error.h"
#include "base/paged_map.h"
#include "export/spool.h"
#include "report/cpus.h"
#include "report/threads.h"

/* As in a struct thread_row, but 0 for what the source does not see. */
struct actor_totals {
    int64_t wall_ns, running_ns, interrupted_ns, queued_ns, throttled_ns, blocked_ns, unknown_ns;
    int64_t slices, preemptions, migrations;
};

/* A thread, as it was when it or the trace ended. */
struct actor {
    struct paged_record record; /* by serial; its number is the id */
    struct identity who;
    const char *program, *cgroup;
    uint64_t process_serial;
    int32_t parent, ppid;
    int64_t start_ns, end_ns;   /* of its life in the window; NO_VALUE if it has none */
    struct actor_totals totals; /* if it is in the scope */
    bool in_scope;
    bool is_mentioned; /* it ran on a CPU of the scope, or woke a thread */
};

/* That of nice 0, which stands in where a source does not tell. */
#define INTERVAL_USUAL_PRIORITY 120

enum interval_kind {
    INTERVAL_CPU, /* of a CPU, and of the thread that is running there */
    INTERVAL_OFF, /* of a thread that is not running */
    INTERVAL_IRQ, /* in one handler, without what nested in it; the thread is its victim */
    INTERVAL_END, /* of a thread's life; it has no length */
};

/* Those of one CPU or thread come in order. Any but an INTERVAL_OFF can be empty. */
struct interval {
    int64_t start_ns, end_ns;
    int64_t irq_ns, interrupted_ns; /* INTERVAL_CPU: the CPU's, and the thread's */
    uint64_t serial, other_serial;  /* of the last two members, or 0 */
    const struct irq *irq;          /* the handler, or the one that ended a sleep */
    const struct place *place;      /* of a sleep */
    const struct stack *stack;      /* that the thread left its CPU with, if it was taken */
    const char *call, *object;      /* of a sleep */
    int32_t tid, other_tid; /* at the time, since exec can change one; 0 for the idle task */
    int16_t priority, other_priority; /* the kernel's */
    int16_t cpu;                      /* -1 where there is none */
    int16_t other_cpu; /* where a sleep was ended, or else the thread's last CPU; or -1 */
    uint8_t kind, term;
    uint8_t ending, state; /* of a thread's slice that has ended */
    uint8_t waker;         /* an enum waker_kind */
    bool ended;            /* a switch ends it, or the handler's exit */
    bool ends_process;     /* INTERVAL_END */
    bool unused;

    /* These are not spooled, and hold only while the interval is handed over. */
    _Alignas(8) const struct actor *thread;
    /* After a switch, the next thread, if we have met it. After a sleep, the one that ended it. */
    const struct actor *other;
};

struct wakeup_seen {
    int64_t time_ns;
    int cpu;
};

struct intervals {
    struct report report;
    struct report *cpus, *threads;
    struct report *wall; /* the one that it was given */
    struct paged_map *actors;

    VEC(struct wakeup_seen) wakeups; /* each thread's latest, by slot */
    struct places places;
    struct spool spool;
    struct interval held; /* the latest, since the ledger tells of a switch after its span */
    bool is_holding;
};

/* The report is a `struct intervals`. `scratch` is as for a spool. It takes over `wall`, a report
 * to be finished along with it, which may be NULL. */
struct report *intervals_report_create(const struct analysis_context *context, FILE *scratch,
                                       struct report *wall);

static inline size_t intervals_actor_count(const struct intervals *intervals)
{
    return intervals->actors->records.count;
}

/* Ids start at 1. The address holds until the next call about the report. */
static inline const struct actor *intervals_actor(const struct intervals *intervals, size_t id)
{
    return paged_map_numbered(intervals->actors, id);
}

/* Hands each interval of a finished report to `take`, until that says no. */
bool intervals_replay(const struct intervals *intervals,
                      bool (*take)(void *user, const struct interval *interval), void *user,
                      struct error *error);

static inline const struct intervals *intervals_of(const struct report *report)
{
    return (const struct intervals *)report;
}
