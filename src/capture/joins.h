/* The futex on which each live thread is joined. Only the address tells a join: its operation and
 * its value are those of other waits too. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "capture/bpf/bpf_record.h"

struct joins {
    struct map words;     /* a process and an address, to the thread */
    struct map by_thread; /* to its key there */
};

void joins_learn(struct joins *joins, int32_t pid, int32_t tid, uint64_t address);
void joins_forget(struct joins *joins, int64_t tid);
void joins_free(struct joins *joins);

static inline void joins_mark(const struct joins *joins, struct site *site)
{
    if (site->address && map_find(&joins->words, map_pair(site->pid, site->address)))
        site->detail |= FUTEX_IS_JOIN;
}
