/* Where a thread's time goes: a wait site, or running, queued or throttled in some program. An
 * interrupt that ends waits is a place too. Chains are made of places. */
#pragma once

#include "analysis/waits/gil_detector.h"
#include "analysis/waits/section.h"
#include "base/util.h"

struct place {
    /* What tells it from the others. */
    struct place_key {
        uint64_t owner;   /* a program's name, or the serial of a process or a thread */
        const void *what; /* an irq, a system call, or without sites the stack */
        const char *work;
        uint64_t callers; /* for a futex of a JVM, in the place of a depth */
        int32_t depth;
        uint8_t term, reason;
        bool is_interrupt, unused;
    } key;

    uint32_t index;     /* dense */
    enum reason reason; /* of a wait site; see place_reason */

    /* Where stacks overrule the call: by how much time they lead, and their reason. */
    double overruled_ns;
    enum reason overruling;

    const char *call;
    const struct irq *irq;

    /* For a futex, which only its wakers can tell from a parked pool. */
    struct map waiters, wakers; /* a thread's serial to the time it waited, and that it ended */
    struct map balances;        /* and to how its waits there compare with its wake-ups in number */
    int64_t blocked_ns, ended_ns;
    int64_t forgotten, forgotten_mutual_ns; /* waiters; the time that such threads ended */
    int64_t waits, admitted;                /* all, and those that led on to a section */
    const struct timed_futex *timed_futex;  /* NULL until a wait has timed out */
    const struct section *guarded;          /* the largest that its waiters went on to, or NULL */

    struct section section; /* for any other site */
    struct places *all;
};

/* A thread's longest wait on a futex since it last slept on anything else. */
struct admission {
    struct place *place;
    uint64_t serial;
    int64_t waited_ns;
};

/* A zeroed one is empty. */
struct places {
    VEC(struct place *) list;
    struct map by_hash;
    struct map signs;                 /* a stack to the reason that it shows, plus 1 */
    struct map stacks;                /* for stack_first_alike() */
    struct map callers, last_callers; /* by stack; by thread or process, and depth */
    VEC(struct place *) interrupts;   /* by their index, plus 1 */
    struct gil_detector gil;
    VEC(struct admission) admissions; /* by slot */
};

struct place *places_of_span(struct places *places, const struct span *span);
struct place *places_of_thread(struct places *places, const struct thread *thread, enum term term);
/* `irq` may be NULL. */
struct place *places_of_interrupt(struct places *places, const struct irq *irq);
/* `ended` has the serials of threads that will not wait or wake again. */
void places_forget(struct places *places, const struct map *ended);
void places_free(struct places *places);

extern const char *const reason_names[REASONS];

/* Adds a blocked span to what its site knows about itself. */
void place_learn(struct place *place, const struct span *span);
/* As far as the spans so far tell. Never REASON_CONDITION. */
enum reason place_reason(const struct place *place);
/* The reason of a site; otherwise running, queued, throttled, unknown, timer or interrupt. */
const char *place_reason_name(const struct place *place);

/* Whether its system call is known, and has a name that starts so. */
static inline bool place_call_is(const struct place *place, const char *start)
{
    return place->call && after_prefix(place->call, start);
}

static inline bool place_is_site(const struct place *place)
{
    return place->key.term == TERM_BLOCKED && !place->key.is_interrupt;
}

/* Whether a thread that waits for this reason had work to do. */
static inline bool reason_is_harmful(enum reason reason)
{
    return reason == REASON_LOCK || reason == REASON_IO || reason == REASON_MEMORY;
}
