#include "formats/task_cache.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tracepoint/tracepoint.h"

__attribute__((noinline)) void task_cache_promote(struct task_cache *table, int32_t tid)
{
    struct told *slot = &table->recent[task_cache_slot(tid)];
    if (slot->tid) {
        struct map_entry *entry = map_put(&table->others, (uint64_t)slot->tid);
        if (!entry->pointer)
            entry->pointer = NEW(struct told);
        *(struct told *)entry->pointer = *slot;
    }
    const struct told *kept = map_get(&table->others, (uint64_t)tid);
    *slot = kept ? *kept : (struct told){.tid = tid, .priority = NO_PRIORITY};
}

__attribute__((noinline)) void task_cache_forget(struct task_cache *table, int64_t tid)
{
    struct told *recent = &table->recent[task_cache_slot(tid)];
    if (recent->tid == tid)
        *recent = (struct told){0};
    free(map_get(&table->others, (uint64_t)tid));
    map_remove(&table->others, (uint64_t)tid);
}

void task_cache_free(struct task_cache *table)
{
    map_each (entry, &table->others)
        free(entry->pointer);
    map_free(&table->others);
}
