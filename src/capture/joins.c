#include "capture/joins.h"

void joins_learn(struct joins *joins, int32_t pid, int32_t tid, uint64_t address)
{
    uint64_t key = map_pair((uint32_t)pid, address);
    joins_forget(joins, tid);
    map_put(&joins->words, key)->number = tid;
    map_put(&joins->by_thread, (uint64_t)tid)->number = (int64_t)key;
}

/* A thread is joined before its last switch, so a new one may have its control block by now. */
void joins_forget(struct joins *joins, int64_t tid)
{
    const struct map_entry *own = map_find(&joins->by_thread, (uint64_t)tid);
    if (!own)
        return;
    const struct map_entry *word = map_find(&joins->words, (uint64_t)own->number);
    if (word && word->number == tid)
        map_remove(&joins->words, (uint64_t)own->number);
    map_remove(&joins->by_thread, (uint64_t)tid);
}

void joins_free(struct joins *joins)
{
    map_free(&joins->words);
    map_free(&joins->by_thread);
}
