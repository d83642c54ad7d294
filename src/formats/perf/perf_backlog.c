#include "formats/perf/perf_backlog.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "base/util.h"

#define BLOCK_TRACEPOINTS 256
#define SLAB_BYTES ((size_t)2 << 20)

struct perf_block {
    _Alignas(64) struct waiting items[BLOCK_TRACEPOINTS];
    size_t users; /* its runs, and the backlog while it fills it */
};

static void leave_block(struct perf_backlog *backlog, struct perf_block *block)
{
    if (block && --block->users == 0)
        vec_push(&backlog->spare_blocks, block);
}

/* Two rounds of a busy CPU take thousands of small pages, and a fault for each. */
static void add_slab(struct perf_backlog *backlog)
{
    struct perf_block *slab = memory_aligned(SLAB_BYTES);
    if (backlog->slabs.count)
        madvise(slab, SLAB_BYTES, MADV_HUGEPAGE);
    vec_push(&backlog->slabs, slab);
    for (size_t i = SLAB_BYTES / sizeof(*slab); i-- > 0;)
        vec_push(&backlog->spare_blocks, &slab[i]);
}

__attribute__((noinline)) void perf_backlog_add_block(struct perf_backlog *backlog)
{
    perf_backlog_close_run(backlog);
    leave_block(backlog, backlog->block);
    if (!backlog->spare_blocks.count)
        add_slab(backlog);
    struct perf_block *block = backlog->spare_blocks.items[--backlog->spare_blocks.count];
    block->users = 1;
    backlog->block = block;
    backlog->first = backlog->next = block->items;
    backlog->end = block->items + BLOCK_TRACEPOINTS;
}

static bool is_before(int64_t time_ns, uint64_t rank, const struct perf_run *run)
{
    return time_ns < run->time_ns || (time_ns == run->time_ns && rank < run->rank);
}

__attribute__((noinline)) void perf_backlog_close_run(struct perf_backlog *backlog)
{
    if (backlog->first == backlog->next)
        return;
    struct perf_run run = {backlog->first->time_ns,
                           (uint64_t)backlog->cpu * RANK_PER_CPU + backlog->runs++, backlog->first,
                           backlog->next, backlog->block};
    backlog->first = backlog->next;
    backlog->block->users++;

    vec_push(&backlog->fresh, run);
    vec_push(&backlog->heap, run);
    struct perf_run *heap = backlog->heap.items;
    size_t at = backlog->heap.count - 1;
    for (; at && is_before(run.time_ns, run.rank, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = run;
}

bool perf_backlog_has_due(struct perf_backlog *backlog, int64_t limit_ns)
{
    perf_backlog_close_run(backlog);
    return backlog->heap.count && backlog->heap.items[0].time_ns < limit_ns;
}

/* NULL if it has none. */
static inline struct perf_run *earlier_child(const struct perf_backlog *backlog,
                                             const struct perf_run *parent)
{
    size_t index = 2 * (size_t)(parent - backlog->heap.items) + 1;
    if (index >= backlog->heap.count)
        return NULL;
    struct perf_run *left = &backlog->heap.items[index];
    return left +
           (index + 1 < backlog->heap.count && is_before(left[1].time_ns, left[1].rank, left));
}

size_t perf_backlog_take(struct perf_backlog *backlog, int64_t limit_ns, size_t most,
                         struct waiting **taken, int32_t *cpu)
{
    struct perf_run *place = backlog->heap.items;
    struct perf_run run = *place;
    const struct perf_run *other = earlier_child(backlog, place);
    if (other)
        limit_ns = min64(limit_ns, other->time_ns + (run.rank < other->rank));
    most = (size_t)min64((int64_t)most, run.end - run.first);
    /* Most runs are due as a whole, and a walk through one would miss the cache at each step. */
    size_t count = run.first[most - 1].time_ns < limit_ns ? most : 1;
    while (count < most && run.first[count].time_ns < limit_ns)
        count++;
    *taken = run.first;
    *cpu = perf_run_cpu(&run);

    run.first += count;
    if (run.first < run.end) {
        run.time_ns = run.first->time_ns;
    } else {
        leave_block(backlog, run.block);
        run = backlog->heap.items[--backlog->heap.count];
    }
    for (struct perf_run *child = earlier_child(backlog, place);
         child && !is_before(run.time_ns, run.rank, child); child = earlier_child(backlog, place)) {
        *place = *child;
        place = child;
    }
    *place = run;
    return count;
}

void perf_backlog_free(struct perf_backlog *backlog)
{
    perf_backlog_close_run(backlog);
    vec_each (run, &backlog->heap)
        for (struct waiting *waiting = run->first; waiting < run->end; waiting++)
            free(waiting->deferred);
    vec_each (slab, &backlog->slabs)
        free(*slab);
    vec_free(&backlog->slabs);
    vec_free(&backlog->spare_blocks);
    vec_free(&backlog->heap);
    vec_free(&backlog->fresh);
}
