/* Tracing the running machine. */
#pragma once

#include "capture/bpf/bpf_record.h"
#include "capture/inspect/thread_view.h"
#include "capture/profiler/sampling_plan.h"
#include "event/source.h"

/* The rings must be drained while the machine is overloaded, which is when they are wanted. */
#define LIVE_READER_NICE (-20)

struct thread_id {
    int32_t pid, tid;
};

typedef VEC(struct thread_id) thread_id_list;

/* What a report can do without. Interrupts are not among these, since they show up the switches
 * that the kernel does not tell of. */
enum spare {
    SPARE_WAKEUPS = 1 << 0, /* and migrations */
    SPARE_SITES = 1 << 1,   /* with affinities, and the priorities that are not real-time */
    SPARE_TIMERS = 1 << 2,  /* when each was due */
    SPARE_QUOTA_CLOCKS =
        1 << 3, /* how long a thread was throttled; its switch still says that it is */
    SPARE_INSPECTION = 1 << 4,
    SPARE_THREAD_COUNTERS = 1 << 5,
    SPARE_STATES = 1 << 6, /* a switch says only whether the thread sleeps */

    /* For a report that has only how long threads waited for a CPU, and ran; and for one that has
     * only who was on a CPU. */
    SPARE_BEYOND_EPISODES =
        SPARE_SITES | SPARE_TIMERS | SPARE_QUOTA_CLOCKS | SPARE_INSPECTION | SPARE_THREAD_COUNTERS,
    SPARE_WAITS = SPARE_BEYOND_EPISODES | SPARE_WAKEUPS | SPARE_STATES,
};

struct live_options {
    const char *backend; /* NULL for the best that works */
    bool small;          /* memory is short */
    bool is_endless;  /* it may run for months, so it wakes seldom, and reads /proc once a second */
    bool is_detailed; /* far more waits get a stack of their own, at a cost */
    bool is_for_some; /* the scope is a program, or some processes or threads */
    int64_t duration_ns; /* 0: until `stop` */
    int64_t interval_ns; /* of the reports, so that readings can fall on their edges; or 0 */
    size_t ring_bytes;   /* for each CPU: a power of two, or 0 for the default */
    size_t readers;      /* 0 for as many as the machine calls for */
    int64_t spool_bytes; /* 0 for the default */
    enum stack_policy stacks;
    bool frame_pointers; /* follow them, instead of unwinding */
    int32_t program;     /* the tid of a child that waits to run the traced program, or 0 */

    struct sampling_request sampling;
    unsigned spared; /* enum spare */

    void (*warn)(const char *message);
    /* Asked as the window opens: which threads are in a scope that is for some? */
    void (*pick_targets)(void *context, thread_id_list *threads);
    /* Asked before each reading: whose counters are worth reading now? */
    void (*pick_threads)(void *context, thread_id_list *threads);
    /* Asked now and then: all threads with a user space, as of the events read so far. Returns
     * whether the scope leaves some out. */
    bool (*list_threads)(void *context, thread_view_list *threads);
    /* NULL unless the scope has ids or names. Was this thread asked about? */
    bool (*wants_thread)(void *context, int32_t pid, int32_t tid, const char *program);
    void *context;
};

/* Steady samples show up missed switches in their place. But without them, the idle task's
 * samples could not be told from those of its softirqs. */
static inline bool live_skips_interrupts(const struct live_options *options)
{
    return options->spared == SPARE_WAITS && sampling_is_steady(&options->sampling) &&
           !options->sampling.idle;
}

/* Of the capabilities. */
static inline unsigned live_unwanted(const struct live_options *options)
{
    unsigned spared = options->spared;
    return (spared & SPARE_WAKEUPS ? SEES_WAKEUPS : 0) | (spared & SPARE_SITES ? SEES_SITES : 0) |
           (spared & SPARE_TIMERS ? SEES_TIMERS : 0) |
           (spared & SPARE_STATES ? SEES_THROTTLING : 0);
}

static inline bool live_wants_names(const struct live_options *options)
{
    enum sampling_mode mode = options->sampling.mode;
    return options->stacks != STACKS_NONE || (mode != SAMPLING_OFF && mode != SAMPLING_EXPERIMENT);
}

/* Otherwise there is too little room for their symbols. */
static inline bool live_reads_runtimes(const struct live_options *options)
{
    return live_wants_names(options) && !options->small &&
           !(options->is_endless && options->stacks == STACKS_NONE);
}

bool live_has_backend(const char *name);

/* Raises the caller to LIVE_READER_NICE if it may. A read sleeps until there is something to
 * deliver, or until a signal comes. */
struct source *live_open(const struct live_options *options, struct error *error);

/* For a trace that is not to grow: frees what is known of processes that have gone, and each name
 * that neither the source holds, nor anyone who has just called strpool_keep for it. The last batch
 * stays whole. Call it every few seconds. */
void live_forget(struct source *source);
/* For an open window: the next reading is at `edge_ns`, which is yet to come, and intervals of
 * `interval_ns` follow from there. */
void live_move_edge(struct source *source, int64_t edge_ns, int64_t interval_ns);
