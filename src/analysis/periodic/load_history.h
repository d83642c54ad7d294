/* When each CPU, thread, interrupt and function was busy, so that bursts can be found and explained
 * without a second pass. It covers the scope's CPUs, and every thread on them, because a burst may
 * be a neighbour's. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/periodic/load_log.h"
#include "analysis/periodic/starters.h"

enum track_kind {
    /* Each thread set has one of each of these. */
    TRACK_ON_CPU,
    TRACK_QUEUED,      /* while the CPU ran something else */
    TRACK_HELD,        /* runnable otherwise, as under a quota */
    TRACK_INTERRUPTED, /* by interrupts that were not its own doing */
    TRACK_SAMPLES,
    THREAD_SET_TRACKS,

    TRACK_FUNCTION = THREAD_SET_TRACKS, /* a thread set's samples in one */
    TRACK_WORK,                         /* a thread set's time in one workqueue function */
    TRACK_IRQ,
    TRACK_CPU,
    TRACK_CLAIMED, /* a CPU's busy time by /proc/stat */
    TRACK_LOST,
};

struct track {
    struct load_series series;
    enum track_kind kind;
    const struct thread_set *thread_set;
    const char *name;  /* of a function, work or interrupt */
    const char *owner; /* of a function: the program's nearest own, which may be itself */
    const struct irq *irq;
    int cpu;
};

typedef VEC(const struct track *) track_list;

/* One thread, or several where there are too many to keep apart. */
struct thread_set {
    struct identity who; /* without a tid if it is several, or a pid if they differ in that */
    const char *program;
    uint64_t process; /* its serial; 0 if they differ in that */
    bool in_scope, is_niced;
    uint64_t cpus; /* a bit for each that it ran or waited on, modulo 64 */
    int64_t joined;
    const struct starter *parent; /* NULL unless its processes may be short-lived */
    /* At the end, if they are: who keeps starting them, and what that runs to do so. */
    const struct starter *starter;
    const char *script;
    struct track tracks[THREAD_SET_TRACKS];
};

struct load_history {
    struct load_log log;
    VEC(struct thread_set *) thread_sets;
    VEC(struct track *) tracks; /* all but the thread sets' own */
};

/* Whose load it is. All that one starter keeps starting is one load. */
static inline const char *thread_set_owner(const struct thread_set *thread_set)
{
    return thread_set->starter ? thread_set->starter->label : thread_set->program;
}

static inline uint64_t load_history_cpu_bit(int cpu)
{
    return UINT64_C(1) << (unsigned)cpu % 64;
}

struct analysis *load_history_create(const struct analysis_context *context);
const struct load_history *load_history_of(const struct analysis *analysis);
