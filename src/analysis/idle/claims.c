#include "analysis/idle/claims.h"

#include "analysis/idle/claims_sweep.h"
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
        vec_push(&round->edges, (struct edge){start_ns, (uint32_t)index, is_cpu, true});
        vec_push(&round->edges, (struct edge){end_ns, (uint32_t)index, is_cpu, false});
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    return a->time_ns != b->time_ns ? compare64(a->time_ns, b->time_ns) : a->starts - b->starts;
}

static void list_edges(struct round *round, const struct claims *claims)
{
    for (size_t cpu = 0; cpu < claims->cpus.count; cpu++)
        vec_each (time, &claims->cpus.items[cpu].times)
            add_edges(round, cpu, true, time->start_ns, time->end_ns);
    bool any_idle = round->edges.count > 0;
    for (size_t i = 0; any_idle && i < claims->claimants.count; i++) {
        const struct claimant *claimant = &claims->claimants.items[i];
        if (claimant->cause != CAUSE_NO_WORK)
            add_edges(round, i, false, claimant->moment.start_ns, claimant->moment.end_ns);
    }
    vec_sort(&round->edges, compare_edges);
}

static void drop_settled(struct claims *claims)
{
    size_t kept = 0;
    vec_each (claimant, &claims->claimants)
        if (!claimant->open && claimant->moment.end_ns > claims->done_ns)
            claims->claimants.items[kept++] = *claimant;
    claims->claimants.count = kept;
    vec_each (cpu, &claims->cpus) {
        kept = 0;
        vec_each (time, &cpu->times)
            if (time->end_ns > claims->done_ns)
                cpu->times.items[kept++] = *time;
        cpu->times.count = kept;
    }
}

void claims_settle(struct claims *claims, int64_t until_ns)
{
    struct round round = {.start_ns = claims->done_ns, .end_ns = until_ns};
    list_edges(&round, claims);
    claims_sweep(claims, &round.edges);
    claims->done_ns = until_ns;
    drop_settled(claims);
    vec_free(&round.edges);
}

void claims_free(struct claims *claims)
{
    vec_each (cpu, &claims->cpus)
        vec_free(&cpu->times);
    vec_free(&claims->cpus);
    vec_free(&claims->claimants);
}
