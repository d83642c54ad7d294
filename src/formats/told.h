/* What the translator last told of each task. A zeroed table is empty. */
#pragma once

#include "base/map.h"

#define TOLD_RECENT 1024

struct told {
    const char *name;
    int32_t tid, pid, priority;
    bool left_in_s, is_woken; /* kept while the vote on states is open */
};

struct told_table {
    struct told recent[TOLD_RECENT]; /* by the low bits of the tid */
    struct map others;               /* by tid: those that have had to leave `recent` */
};

static inline size_t told_place(int64_t tid)
{
    return (uint32_t)tid % TOLD_RECENT;
}

/* Gives the task its place in `recent`, and keeps the one that had it among the others. */
void told_bring_forward(struct told_table *table, int32_t tid);

/* It holds until the next call. */
static inline struct told *told_of(struct told_table *table, int32_t tid)
{
    struct told *told = &table->recent[told_place(tid)];
    if (told->tid != tid)
        told_bring_forward(table, tid);
    return told;
}

void told_forget(struct told_table *table, int64_t tid);
void told_free(struct told_table *table);
