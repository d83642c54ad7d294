/* What a live source learns but cannot make sense of until it is in time order, because that takes
 * a thread's history or a process's mappings. A deferred event rides through the merge as an event
 * of a kind that no one else sees, and the resolver opens it. */
#pragma once

#include "base/bytes.h"
#include "capture/bpf/bpf_record.h"
#include "event/event.h"
#include "symbol/perf_frames.h"

enum deferred_kind {
    DEFERRED_DEPARTURE = 128, /* an EVENT_SWITCH, with a struct departure */
    DEFERRED_SLEEPER,         /* `tid` is in state `flags`, says a task snapshot; with the same */
    DEFERRED_TIMER,           /* an EVENT_TIMER; with the same, for the stack that it interrupted */
    DEFERRED_SAMPLE,          /* an EVENT_MARK, with a struct sample */
    DEFERRED_STACK, /* with the same: `tid` is about to leave the CPU at the place `value`, and
                     stands   for `current` others */
    DEFERRED_TIMER_POINT, /* with a timer's struct tracepoint, on top of `tid` */
    DEFERRED_MAPPING,     /* with a struct mapping, of process `tid` */

    /* These carry nothing more. */
    DEFERRED_PLAIN_SWITCH, /* an EVENT_SWITCH without a site: see PLAIN_PRIORITY_BITS */
    DEFERRED_QUOTA,        /* the quota_step `flags` of `tid`, with its queue's total in `value` */
    DEFERRED_WORK,         /* kworker `tid` calls the function at `value` */
    DEFERRED_PERIOD,    /* the deadline task `tid` starts a new period, having yielded the last */
    DEFERRED_JOIN_WORD, /* to join `tid` of process `current` is to wait on the futex `value` */
    DEFERRED_PROCESS_FORK, /* process `current` is copied as `tid` */
    DEFERRED_PROCESS_EXEC, /* process `tid` drops its mappings */
    DEFERRED_PROCESS_EXIT,
};

/* A plain switch's value has its place, if known, above a priority plus the bias, or 0. */
#define PLAIN_PRIORITY_BITS 8
#define PLAIN_PRIORITY_BIAS 2

struct departure {
    struct site site;
    const char *file;
    bytes stack; /* a struct stack_record and the pages that came with it, or empty */
    /* With a stack: where in it an interpreter's struct frame_chain is, after the pages; or 0. */
    size_t chain_at;
    uint64_t thread_pointer; /* of a sleeper */
};

struct sample {
    int32_t pid;
    bool in_kernel;
    uint64_t address;
    struct perf_frames frames;       /* they lie in `data` */
    const struct frame_chain *chain; /* so does this, if there is one */
    _Alignas(8) uint8_t data[];
};

/* `contents` is from malloc. */
static inline void deferred_wrap(struct event *event, void *contents)
{
    event->name = contents;
}

static inline void *deferred_contents(const struct event *event)
{
    return (void *)event->name;
}

static inline bool deferred_has_departure(const struct event *event)
{
    return event->kind >= DEFERRED_DEPARTURE && event->kind <= DEFERRED_TIMER;
}

/* Any event may be given. */
static inline void deferred_free(const struct event *event)
{
    if (deferred_has_departure(event))
        vec_free(&((struct departure *)deferred_contents(event))->stack);
    if (event->kind >= DEFERRED_DEPARTURE && event->kind <= DEFERRED_MAPPING)
        free(deferred_contents(event));
}
