/* The names by which results know a thread. */
#pragma once

#include "base/util.h"
#include "ledger/ledger.h"

/* Who a thread was, for a row that outlives it. */
struct identity {
    int64_t tid, pid;
    const char *comm;
};

static inline struct identity thread_identity(const struct thread *thread)
{
    return (struct identity){thread->tid, thread->process ? thread->process->pid : NO_VALUE,
                             thread->name};
}

/* The cgroup that says most about it, or NULL. */
const char *thread_cgroup(const struct thread *thread);

/* The one whose quota it has run into, which may be an ancestor; or else its own. */
static inline const char *thread_quota_cgroup(const struct thread *thread)
{
    return thread->limits[LIMIT_CPU].cgroup ? thread->limits[LIMIT_CPU].cgroup
                                            : thread_cgroup(thread);
}

/* Its process's name, or its own if the source has no processes. */
static inline const char *thread_program(const struct thread *thread)
{
    return thread->process && thread->process->name ? thread->process->name : thread->name;
}
