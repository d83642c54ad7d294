/* A model of the CPUs never leaves one idle while a thread waits. The scheduler does: a CPU takes
 * time to wake up, and a thread is kept near its waker. This finds that part of each wait, which
 * the replay then takes for a delay. Where more wait than CPUs are idle, they share those. */
#include "analysis/replay/script.h"
#include "base/memory.h"
#include "base/sort.h"

enum edge_kind { QUEUED, STARTS, STOPS, EDGE_KINDS };

struct edge {
    int64_t time_ns;
    uint32_t span, kind;
};

/* For the threads with one affinity. */
struct pool {
    int64_t idle, queued, since_ns;
    double share_ns; /* that one of them would have had so far */
};

static struct pool *advance(struct pool *pool, int64_t time_ns)
{
    if (pool->idle > 0)
        pool->share_ns += (double)(time_ns - pool->since_ns) *
                          (pool->queued > pool->idle ? ratio(pool->idle, pool->queued) : 1);
    pool->since_ns = time_ns;
    return pool;
}

static void take_edge(const struct script *script, struct pool *pools, struct script_span *span,
                      const struct edge *edge)
{
    const struct affinities *affinities = &script->affinities;
    const struct logged_span *own = &span->logged;
    if (span->gap_ns && edge->kind != STOPS) {
        struct pool *pool =
            advance(&pools[script->sequences.items[own->thread].affinity], edge->time_ns);
        pool->queued += edge->kind == QUEUED ? 1 : -1;
        span->stalled_ns = (int64_t)pool->share_ns - span->stalled_ns;
    }
    if (own->term == TERM_RUNNING && edge->kind != QUEUED &&
        (size_t)own->cpu < affinities->of_cpu.count)
        vec_each (set, &affinities->of_cpu.items[own->cpu])
            advance(&pools[*set], edge->time_ns)->idle += edge->kind == STOPS ? 1 : -1;
}

void script_find_idle_waits(const struct script *script, struct script_span *spans, size_t count)
{
    VEC(struct edge) edges = {0};
    vec_reserve(&edges, 2 * count);
    for (uint32_t i = 0; i < count; i++) {
        const struct logged_span *own = &spans[i].logged;
        if (spans[i].gap_ns)
            vec_push(&edges, (struct edge){own->start_ns - spans[i].gap_ns, i, QUEUED});
        if (spans[i].gap_ns || own->term == TERM_RUNNING)
            vec_push(&edges, (struct edge){own->start_ns, i, STARTS});
        if (own->term == TERM_RUNNING)
            vec_push(&edges, (struct edge){own->end_ns, i, STOPS});
    }
    vec_sort_by_key(&edges);
    AUTO_FREE struct pool *pools = memory_zeroed(script->affinities.sets.count, sizeof(*pools));
    for (size_t i = 0; i < script->affinities.sets.count; i++)
        pools[i].idle = (int64_t)script->affinities.sets.items[i].cpus.list.count;
    vec_each (edge, &edges)
        take_edge(script, pools, &spans[edge->span], edge);
    vec_free(&edges);
}
