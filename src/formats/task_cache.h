/* What the translator last told of each task. A zeroed table is empty. */
#pragma once

#include "base/map.h"
#include "base/util.h"

#define TASK_CACHE_RECENT 1024

struct told {
    const char *name;
    int32_t tid, pid, priority;
    bool left_in_s, is_woken; /* kept while the vote on states is open */
};

struct task_cache {
    struct told recent[TASK_CACHE_RECENT]; /* by the low bits of the tid */
    struct map others;                     /* by tid: those that have had to leave `recent` */
};

static inline size_t task_cache_slot(int64_t tid)
{
    return (uint32_t)tid % TASK_CACHE_RECENT;
}

/* Gives the task its place in `recent`, and keeps the one that had it among the others. */
void task_cache_promote(struct task_cache *table, int32_t tid);

/* It holds until the next call. */
static inline struct told *task_cache_get(struct task_cache *table, int32_t tid)
{
    struct told *told = &table->recent[task_cache_slot(tid)];
    if (RARELY(told->tid != tid))
        task_cache_promote(table, tid);
    return told;
}

void task_cache_forget(struct task_cache *table, int64_t tid);
void task_cache_free(struct task_cache *table);
