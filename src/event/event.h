/* The event: the one thing that sources produce and that the ledger and the recording consume. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "event/codes.h"
#include "event/stack.h"

#define EVENT_MAX_CPUS 16384
/* Alive at once. It is the kernel's PID_MAX_LIMIT. */
#define EVENT_MAX_THREADS 4194304
#define EVENT_MAX_LOST (INT64_C(1) << 40)
/* Keeps the sum of a few times, or a time and a duration, inside 64 bits. */
#define EVENT_MAX_TIME_NS (INT64_C(1) << 61)

struct event {
    int64_t time_ns;
    int64_t value;
    union { /* interned by the source, and alive as long as it is; or NULL */
        const char *name;
        const struct stack *stack; /* if event_has_stack() */
    };
    int32_t tid;
    int32_t current;
    uint16_t cpu;
    uint8_t kind;
    uint8_t flags;
};

typedef VEC(struct event) event_list;

/* A limit that a thread has run into, which may be that of an ancestor of its cgroup. */
struct cgroup_limit {
    const char *cgroup; /* NULL if there is none */
    int64_t value;      /* nanoseconds of CPU time in each second, or bytes */
};

static inline bool event_has_stack(enum event_kind kind)
{
    return kind == EVENT_STACK || kind == EVENT_MARK || kind == EVENT_TIMER ||
           kind == EVENT_SAVED_STACK || kind == EVENT_GOROUTINES;
}

/* Sets the numbers of an EVENT_TIMER that has its time. False if the timer is not due, as when its
 * callback has set it again. */
bool event_set_timer(struct event *event, int64_t due_ns, int64_t slack_ns);
/* Rounded down to the microsecond; 0 if that is not after the clock's start. */
int64_t event_timer_due_ns(const struct event *event);

/* The kernel's name for a softirq vector. */
const char *event_softirq_name(int64_t vector);
