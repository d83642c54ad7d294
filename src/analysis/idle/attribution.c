#include "analysis/idle/attribution.h"

#include "analysis/idle/attribution_sweep.h"
#include "base/sort.h"
#include "base/units.h"

/* The edges from `start_ns` to `end_ns`. */
struct round {
    edge_list edges;
    int64_t start_ns, end_ns;
};

const char *cpu_list_next(const char *list, int64_t *first, int64_t *last)
{
    const char *at = list ? units_parse_range(list, INT32_MAX, first, last) : NULL;
    if (!at) {
        *first = 0;
        *last = INT32_MAX;
    }
    return at && *at == ',' ? at + 1 : NULL;
}

bool cpu_list_has(const char *list, int cpu)
{
    int64_t first = 0;
    int64_t last = 0;
    do {
        list = cpu_list_next(list, &first, &last);
    } while (list && (cpu < first || cpu > last));
    return first <= cpu && cpu <= last;
}

static void add_edges(struct round *round, size_t index, bool is_cpu, int64_t start_ns,
                      int64_t end_ns)
{
    start_ns = max64(start_ns, round->start_ns);
    end_ns = min64(end_ns, round->end_ns);
    if (start_ns < end_ns) {
        vec_push(&round->edges, (struct edge){2 * start_ns + 1, (uint32_t)index, is_cpu});
        vec_push(&round->edges, (struct edge){2 * end_ns, (uint32_t)index, is_cpu});
    }
}

static void list_edges(struct round *round, const struct idle_attribution *attribution)
{
    for (size_t cpu = 0; cpu < attribution->cpus.count; cpu++)
        vec_each (time, &attribution->cpus.items[cpu].times)
            add_edges(round, cpu, true, time->start_ns, time->end_ns);
    bool any_idle = round->edges.count > 0;
    for (size_t i = 0; any_idle && i < attribution->idle_waiters.count; i++) {
        const struct idle_waiter *idle_waiter = &attribution->idle_waiters.items[i];
        if (idle_waiter->cause != CAUSE_NO_WORK)
            add_edges(round, i, false, idle_waiter->past.start_ns, idle_waiter->past.end_ns);
    }
    vec_sort_by_key(&round->edges);
}

static void drop_settled(struct idle_attribution *attribution)
{
    size_t kept = 0;
    vec_each (idle_waiter, &attribution->idle_waiters)
        if (!idle_waiter->open && idle_waiter->past.end_ns > attribution->done_ns)
            attribution->idle_waiters.items[kept++] = *idle_waiter;
    attribution->idle_waiters.count = kept;
    vec_each (cpu, &attribution->cpus) {
        kept = 0;
        vec_each (time, &cpu->times)
            if (time->end_ns > attribution->done_ns)
                cpu->times.items[kept++] = *time;
        cpu->times.count = kept;
    }
}

void idle_attribution_settle(struct idle_attribution *attribution, int64_t until_ns)
{
    struct round round = {.start_ns = attribution->done_ns, .end_ns = until_ns};
    list_edges(&round, attribution);
    idle_attribution_sweep(attribution, &round.edges);
    attribution->done_ns = until_ns;
    drop_settled(attribution);
    vec_free(&round.edges);
}

void idle_attribution_free(struct idle_attribution *attribution)
{
    vec_each (cpu, &attribution->cpus)
        vec_free(&cpu->times);
    vec_free(&attribution->cpus);
    vec_free(&attribution->idle_waiters);
}
