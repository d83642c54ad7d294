/* One firing of a kernel tracepoint, whatever file it came from. Readers know formats and fill
 * these in; the translator knows what they mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "event/codes.h"
#include "event/stack.h"

#define NO_PRIORITY INT32_MIN

struct text {
    const char *start;
    size_t length;
};

struct named_task {
    struct text comm;
    int32_t tid;
    int32_t priority; /* the kernel's; only in a switch, where it may be NO_PRIORITY */
};

enum tracepoint_kind {
    TRACEPOINT_OTHER,  /* it only shows who is running */
    TRACEPOINT_SWITCH, /* from `prev`, left in `state`, to `task` */
    TRACEPOINT_WAKING, /* of `task`, on CPU `number` or -1; the next two are alike */
    TRACEPOINT_WAKEUP,
    TRACEPOINT_WAKEUP_NEW,
    TRACEPOINT_MIGRATE, /* `task` to CPU `number` */
    TRACEPOINT_FORK,    /* of `task`, in process `number` if that is above 0 */
    TRACEPOINT_EXEC,    /* by `task`, whose id was `number` */
    TRACEPOINT_EXIT,
    TRACEPOINT_RENAME,    /* `task` has its new name */
    TRACEPOINT_IRQ_ENTRY, /* interrupt `number` of `class`, called `task.comm` */
    TRACEPOINT_IRQ_EXIT,
    TRACEPOINT_REGROUP,     /* `task`, and maybe its whole process, changes cgroup */
    TRACEPOINT_TIMER_START, /* of the high-resolution timer `number`; see `timer` */
    TRACEPOINT_TIMER_ENTRY, /* of its callback */
    TRACEPOINT_TIMER_EXIT,
    TRACEPOINT_LOSS,    /* `number` events are missing before this on `cpu` */
    TRACEPOINT_LEAVING, /* a switch without its fields: the owner leaves, and that is all */
    TRACEPOINT_DUMP, /* a dump of all threads has `task`, of process `number`, in `state`; `prev` is
                        its parent */
    TRACEPOINT_DUMP_END,
    TRACEPOINT_KINDS
};

/* By the timer's own clock. */
struct timer_times {
    int64_t at_ns;    /* at its start, when it is due; at its expiry, the present */
    int32_t slack_ns; /* at its start */
};

struct tracepoint {
    int64_t time_ns, number;
    int32_t cpu;
    int32_t pid;             /* of the owner; 0 if not known */
    struct named_task owner; /* on the CPU at the time; its tid is -1 if not known */
    struct named_task task, prev;
    struct text state;         /* as the kernel prints it */
    const struct stack *stack; /* of `prev`, interned; or NULL */
    struct timer_times timer;
    enum tracepoint_kind kind;
    enum irq_class class;
    enum waker_context context;
    bool is_kernel; /* in a dump, of `task` */
};

/* Sets the kind, and the class of an interrupt, from the event's name. An x86 vector is told by
 * having a field `vector`, and gets its name too. */
void tracepoint_classify(struct tracepoint *point, struct text event, bool has_vector);

/* What a field is to us. The first two are common to all tracepoints. */
enum role {
    OWNER,
    FLAGS,
    TASK_TID,
    TASK_COMM,
    PREV_TID,
    PREV_COMM,
    STATE,
    TASK_PRIORITY,
    PREV_PRIORITY,
    NUMBER,
    TIMER_AT,
    TIMER_LATEST,
    ROLES
};

/* The kernel's name for the field that plays the role in this kind of tracepoint, or NULL. */
const char *tracepoint_field(const struct tracepoint *pattern, enum role role);

/* By the bits of common_flags, as include/linux/trace_events.h has them. */
static inline enum waker_context tracepoint_context(uint64_t flags)
{
    return flags & 0x08 ? WAKER_HARDIRQ : flags & 0x10 ? WAKER_SOFTIRQ : WAKER_UNSTATED;
}

/* False if it is of a kind that means nothing without its number, and lacks it. */
static inline bool tracepoint_has_its_number(const struct tracepoint *point)
{
    bool needs_number = point->kind == TRACEPOINT_MIGRATE || point->kind == TRACEPOINT_EXEC ||
                        point->kind == TRACEPOINT_IRQ_ENTRY;
    return point->number >= (needs_number ? 0 : -1);
}

static inline bool tracepoint_is_of_timer(const struct tracepoint *point)
{
    return point->kind >= TRACEPOINT_TIMER_START && point->kind <= TRACEPOINT_TIMER_EXIT;
}

/* From its three fields, which are 0 where missing. A trace is whole without its timers, so one
 * that lacks what it needs becomes a TRACEPOINT_OTHER. */
void tracepoint_set_timer(struct tracepoint *point, uint64_t address, uint64_t at, uint64_t latest);

static inline bool text_is(struct text text, const char *word)
{
    return text.start && text.length == strlen(word) && memcmp(text.start, word, text.length) == 0;
}
