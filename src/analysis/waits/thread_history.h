/* Each thread's recent past, which is what it takes to follow a wait through its wakers. When a
 * wait ends, all that its waker did meanwhile has been booked, so one pass is enough.
 *
 * It is a report without tables. Create it before the reports that use it: it must hear each span
 * first. */
#pragma once

#include "analysis/waits/chain.h"

/* A span, as a chain needs it. */
struct past_span {
    int64_t start_ns, end_ns;
    struct place *place;
    uint64_t waker; /* the serial of the thread that ended a sleep, or 0 */
    union {
        const char *waker_work;  /* with a waker */
        struct place *interrupt; /* without one: that which ended it instead, or NULL */
    };
    union {
        const struct stack *stack; /* of a sleep, if it has its own */
        int cpu;                   /* of any other span; -1 if it is not known */
    };
};

struct thread_history;

/* Unless it is `exact`, it samples moments within waits once following each would be slow. */
struct thread_history *thread_history_create(const struct analysis_context *context, bool exact);
void thread_history_destroy(struct thread_history *thread_history);

/* The moment that the span just heard became. */
const struct past_span *thread_history_latest(const struct thread_history *thread_history);
/* The place of a span that is not booked yet. */
struct place *thread_history_place(struct thread_history *thread_history, const struct span *span);

/* Adds `ns` under `root`, divided among the chains that a thread's moment had from `from_ns` to
 * `to_ns`. */
void thread_history_follow(struct thread_history *thread_history, const struct step *first,
                           const struct past_span *past, int64_t from_ns, int64_t to_ns, int64_t ns,
                           struct link *root);

/* What a thread did at `time_ns`. It lowers `*until_ns` to when that changed. The thread must have
 * had a span, and be alive or in a chain. */
struct past_span thread_history_at(const struct thread_history *thread_history, uint64_t serial,
                                   int64_t time_ns, int64_t *until_ns);
/* The chain of a sleep at one instant, after `steps[0]`, which is given. It lowers `*until_ns` too,
 * and returns the chain's length. */
size_t thread_history_chain(const struct thread_history *thread_history,
                            const struct past_span *past, int64_t time_ns, int64_t *until_ns,
                            struct step steps[CHAIN_MOST_LINKS]);
/* NULL if it has had no span, or ended long ago. */
const struct identity *thread_history_who(const struct thread_history *thread_history,
                                          uint64_t serial);

/* Chains only count the threads that ended long ago. This keeps the time of the one that has just
 * ended in their first two links. */
void thread_history_keep_apart(struct thread_history *thread_history, uint64_t serial);
/* Waits that end after `time_ns` may yet be followed, though their threads have ended. */
void thread_history_hold(struct thread_history *thread_history, int64_t time_ns);

/* Frees the spans, and finishes the chains, once nothing more is to be followed or merged. */
void thread_history_forget(struct thread_history *thread_history);

/* Where its users keep their trees. */
struct chains *thread_history_chains(struct thread_history *thread_history);
