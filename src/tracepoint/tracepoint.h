/* One firing of a kernel tracepoint, whatever file it came from. Readers know formats and fill
 * these in; the translator knows what they mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "event/codes.h"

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
    TRACEPOINT_FORK,    /* of `task` */
    TRACEPOINT_EXEC,    /* by `task`, whose id was `number` */
    TRACEPOINT_EXIT,
    TRACEPOINT_RENAME,    /* `task` has its new name */
    TRACEPOINT_IRQ_ENTRY, /* interrupt `number` of `class`, called `task.comm` */
    TRACEPOINT_IRQ_EXIT,
    TRACEPOINT_REGROUP, /* `task`, and maybe its whole process, changes cgroup */
    TRACEPOINT_LOSS,    /* `number` events are missing before this on `cpu` */
};

struct tracepoint {
    int64_t time_ns, number;
    int32_t cpu;
    int32_t pid;             /* of the owner; 0 if not known */
    struct named_task owner; /* on the CPU at the time; its tid is -1 if not known */
    struct named_task task, prev;
    struct text state; /* as the kernel prints it */
    const char *stack; /* of `prev`, interned; or NULL */
    enum tracepoint_kind kind;
    enum irq_class class;
    enum waker_context context;
};

/* Sets the kind, and the class of an interrupt, from the event's name. An x86 vector is told by
 * having a field `vector`, and gets its name too. */
void tracepoint_classify(struct tracepoint *point, struct text event, bool has_vector);

/* `shifted` is for the kernels that print each state as the letter after the right one. */
bool tracepoint_state(const struct tracepoint *point, bool shifted, enum task_state *state);

bool text_is(struct text text, const char *word);
