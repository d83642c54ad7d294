/* A tracepoint of perf's, packed to wait for its turn. It takes one cache line, since two rounds of
 * a busy machine have 100,000 of them. */
#pragma once

#include "formats/perf/perf_stream.h"
#include "tracepoint/tracepoint.h"

/* A copy of a record that can only be understood in its turn: a switch's sample, for the stack, or
 * a record about a task or of a profile, whose tracepoint has nothing but a place. */
struct deferred {
    struct perf_record record;
    bool is_tracepoint;
    bool has_time;
    uint8_t body[];
};

struct waiting {
    int64_t time_ns;
    struct deferred *deferred; /* from malloc, or NULL; whoever takes the tracepoint frees it */
    union {
        const char *comm; /* of `task` */
        int64_t timer_ns;
    };
    const char *other_comm; /* of `prev` in a switch, and otherwise of the owner */
    union {
        int64_t number;
        const char *state; /* in a switch */
    };
    int32_t pid, owner_tid, tid;
    union {
        int32_t prev_tid;
        int32_t slack_ns;
    };
    uint16_t comm_length, other_length; /* a record has no room for more */
    uint8_t kind;
    union {
        struct {
            uint8_t class, context;
        };
        struct {
            uint8_t state_length, priority, prev_priority; /* plus 1; UINT8_MAX if unknown */
        };
    };
};

static inline uint8_t waiting_pack_priority(int32_t priority)
{
    return (uint32_t)priority + 1 < UINT8_MAX ? (uint8_t)(priority + 1) : UINT8_MAX;
}

static inline int32_t waiting_unpack_priority(uint8_t packed)
{
    return packed == UINT8_MAX ? NO_PRIORITY : packed - 1;
}

/* All that perf's tracepoints have, but for the time and the CPU. */
static inline void waiting_pack(struct waiting *waiting, const struct tracepoint *point)
{
    bool is_switch = point->kind == TRACEPOINT_SWITCH;
    waiting->kind = (uint8_t)point->kind;
    waiting->pid = point->pid;
    waiting->owner_tid = point->owner.tid;
    waiting->tid = point->task.tid;
    waiting->comm = point->task.comm.start;
    waiting->comm_length = (uint16_t)point->task.comm.length;
    waiting->other_comm = is_switch ? point->prev.comm.start : point->owner.comm.start;
    waiting->other_length =
        (uint16_t)(is_switch ? point->prev.comm.length : point->owner.comm.length);
    if (is_switch) {
        waiting->prev_tid = point->prev.tid;
        waiting->state = point->state.start;
        waiting->state_length = (uint8_t)point->state.length;
        waiting->priority = waiting_pack_priority(point->task.priority);
        waiting->prev_priority = waiting_pack_priority(point->prev.priority);
    } else {
        waiting->number = point->number;
        waiting->class = (uint8_t)point->class;
        waiting->context = (uint8_t)point->context;
        if (tracepoint_is_of_timer(point)) {
            waiting->timer_ns = point->timer.at_ns;
            waiting->slack_ns = point->timer.slack_ns;
        }
    }
}

/* Sets the members that the kind has, but for the CPU and the stack. */
static inline void waiting_unpack(const struct waiting *waiting, struct tracepoint *point)
{
    struct text other = {waiting->other_comm, waiting->other_length};
    point->time_ns = waiting->time_ns;
    point->kind = waiting->kind;
    point->pid = waiting->pid;
    point->owner.tid = waiting->owner_tid;
    point->task.tid = waiting->tid;
    point->task.comm = (struct text){waiting->comm, waiting->comm_length};
    if (waiting->kind == TRACEPOINT_SWITCH) {
        point->owner.comm = (struct text){0};
        point->prev = (struct named_task){other, waiting->prev_tid,
                                          waiting_unpack_priority(waiting->prev_priority)};
        point->state = (struct text){waiting->state, waiting->state_length};
        point->task.priority = waiting_unpack_priority(waiting->priority);
    } else {
        point->owner.comm = other;
        point->prev.tid = 0;
        point->number = waiting->number;
        point->class = waiting->class;
        point->context = waiting->context;
        if (tracepoint_is_of_timer(point)) {
            point->task.comm = (struct text){0};
            point->timer = (struct timer_times){waiting->timer_ns, waiting->slack_ns};
        }
    }
}
