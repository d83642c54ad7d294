/* What the ledger has about a thread, for the inspector, which lies above it. The names hold until
 * the source is next read. */
#pragma once

#include "event/event.h"

/* See struct wait. */
struct sleep_view {
    int64_t start_ns;
    enum task_state state;
    bool has_site;
    enum reason reason;
    int32_t depth;
    const struct stack *stack;
    int64_t address;
    int32_t owner;
    bool is_untimed;
};

struct thread_view {
    int32_t pid, tid;
    const char *program;
    const char *cgroups[CGROUP_HIERARCHIES];
    struct cgroup_limit limits[LIMIT_KINDS];
    int32_t backlog;
    bool listens, in_scope, is_asleep;
    struct sleep_view sleep;
};

typedef VEC(struct thread_view) thread_view_list;
