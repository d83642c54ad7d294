/* One excerpt of the trace, in the form that a replay follows: for each thread a sequence of
 * actions, and between those, what waits for what. Times count from the excerpt's start. */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/replay/affinities.h"
#include "analysis/replay/span_log.h"

/* The ways to settle what a trace cannot tell. They give an estimate and its range. */
enum outlook { OUTLOOK_LIKELY, OUTLOOK_LOW, OUTLOOK_HIGH, OUTLOOKS };

#define IN_OUTLOOK(outlook) (1U << (outlook))
#define IN_ALL_OUTLOOKS (IN_OUTLOOK(OUTLOOKS) - 1)

enum action_kind {
    ACTION_WAKE,
    ACTION_SLEEP,
    ACTION_AWAIT, /* a wait that took no time in the trace, and may in a replay */
    ACTION_END,
};

/* A run on a CPU, and what the thread comes to after it. Actions refer to each other by their
 * index, and 0 is none. */
struct action {
    int64_t run_ns;
    int64_t start_ns, end_ns; /* when it came to it, and when it went on */
    /* Queued though a CPU was idle, which no lack of CPUs explains: in the run; after the sleep. */
    int64_t stall_ns, latency_ns;
    const struct wait_site *site; /* of the sleep, or of the one that it ends; may be NULL */
    uint32_t sequence, previous, next;
    /* The sleep that a wake-up ends. For the others, the action that they wait for a thread to come
     * to. */
    uint32_t other;
    uint32_t room[OUTLOOK_HIGH]; /* a wake-up's queue is full until its reader has come to this */
    uint8_t kind, ending;
    /* A set of outlooks. In those, a sleep ends when it did in the trace, however early it begins;
     * and an ACTION_AWAIT is waited for. */
    uint8_t outlooks;
    bool times_out;     /* it lasts no longer than it did */
    bool is_incidental; /* it hardly depends on the other, and is not tied to one that does not
                           count */
    bool is_paced;      /* it sleeps between two rounds of work, by a clock or for outside input */
    bool is_call;       /* it and its waker take turns, as a client and its server do */
};

/* A thread's actions; or for an event loop, those that serve one of its peers. */
struct sequence {
    const struct thread_activity *thread; /* NULL for one of very many brief ones */
    uint32_t first, last;
    uint32_t loop;  /* the first sequence of its event loop, plus 1; or 0 */
    uint32_t quota; /* its index, plus 1; or 0 */
    uint32_t affinity;
    int favour; /* the scheduler treated it as if its nice value were this much lower */
    int64_t start_ns, end_ns;
    int64_t run_ns, throttled_ns;
    int64_t paced_ns, lock_ns, home_ns; /* asleep: between rounds, at locks, and for work */
    int64_t own_ns, delays;             /* the time and the count of action_is_own_delay() */
    int64_t exchanges; /* its actions that involve another thread, but for the kernel's */
};

/* A limit that throttled its threads in the excerpt. */
struct quota {
    double cpus;
    double burst_ns, first_burst_ns; /* what it can save up; what it has at the start */
};

struct action_sample {
    uint32_t action;
    const struct stack *stack;
};

struct script {
    const struct graph *graph;
    int64_t length_ns;
    double weight; /* how many times its length it stands for */
    VEC(struct action) actions;
    VEC(struct sequence) sequences;
    VEC(struct quota) quotas;
    VEC(struct action_sample) samples;
    struct affinities affinities;
    bool has_shares; /* script_fit_shares() has been at it */
};

/* `cpus` are the machine's. */
void script_build(struct script *script, const struct graph *graph, const struct cpu_numbers *cpus,
                  struct span_log *log, const struct excerpt *excerpt);
void script_free(struct script *script);

static inline struct action *script_action(const struct script *script, uint32_t index)
{
    return &script->actions.items[index];
}

static inline struct sequence *script_sequence_of(const struct script *script, uint32_t action)
{
    return &script->sequences.items[script->actions.items[action].sequence];
}

static inline int64_t action_sleep_ns(const struct action *action)
{
    return action->end_ns - action->start_ns;
}

static inline bool action_has_reason(const struct action *action, enum reason reason)
{
    return action->site && action->site->reason == reason;
}

/* A sleep for something that the thread itself asked of a device or a timer. */
static inline bool action_is_own_delay(const struct action *action)
{
    return action->kind == ACTION_SLEEP && !action->other && action->site &&
           (action->site->reason == REASON_IO || action->site->reason == REASON_MEMORY ||
            action->site->reason == REASON_TIMER || action->site->purpose == FOR_PACE);
}

/* A wait for work, as far as the script tells. */
static inline bool action_is_at_home(const struct action *action)
{
    return action->kind == ACTION_SLEEP &&
           (action->is_paced || (action->site && action->site->purpose == FOR_WORK));
}

#define sequence_each(each, script, of) \
    for (struct action * (each) = script_action(script, (of)->first); \
         (each) != (script)->actions.items; (each) = script_action(script, (each)->next))

/* The steps of script_build(), in their order. */

/* A span of the excerpt, cut to it. */
struct script_span {
    struct logged_span logged; /* its threads are sequences; the waker plus 1, or 0 */
    int64_t gap_ns;            /* since the thread's last, in a run queue */
    int64_t stalled_ns;        /* the part of that in which a CPU was free for it */
    uint32_t action;           /* of a sleep */
};

/* idle_waits.c sets `stalled_ns`. */
void script_find_idle_waits(const struct script *script, struct script_span *spans, size_t count);
void script_find_quotas(struct script *script);
void script_split_loops(struct script *script);
void script_find_pacing(struct script *script);
void script_find_dependencies(struct script *script);
/* Puts a new action before this one, which it may move. */
uint32_t script_insert(struct script *script, uint32_t before, struct action action);
/* The same for a wait until another thread has come to `awaited`. */
struct action *script_insert_await(struct script *script, uint32_t before, uint32_t awaited,
                                   unsigned outlooks);
