#include "analysis/idle/claims.h"

#include "analysis/idle/claims_sweep.h"
#include "base/units.h"

/* Up to this many, all are matched afresh at each edge, at a cost that grows with their number. */
#define MOST_CPUS_AFRESH 64

struct sweep {
    struct claims *claims;
    edge_list edges;
    index_list waiting[TIERS], idle, barred;
    VEC(struct home { index_list waiting[TIERS]; }) homes; /* by CPU, plus 1 */
    size_t free_cpus;
    size_t first_free; /* none before it in `idle` is */
    uint64_t round;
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

static void close_claim(struct claims *claims, struct claimant *claimant)
{
    if (claimant->claim.end_ns > claimant->claim.start_ns)
        claims->grant(claims->user, claimant, &claimant->claim);
    claimant->claim = (struct claim){0};
}

static bool is_free(const struct sweep *sweep, int cpu)
{
    const struct claims_cpu *state =
        (size_t)cpu < sweep->claims->cpus.count ? &sweep->claims->cpus.items[cpu] : NULL;
    return state && state->position && state->taken != sweep->round;
}

static void take(struct sweep *sweep, struct claimant *claimant, int cpu, bool forbidden)
{
    struct claim *claim = &claimant->claim;
    enum cause cause = cause_on(claimant, cpu);
    sweep->claims->cpus.items[cpu].taken = sweep->round;
    sweep->free_cpus--;
    claimant->served = sweep->round;
    if (claim->end_ns != sweep->start_ns || claim->cpu != cpu || claim->cause != cause) {
        close_claim(sweep->claims, claimant);
        *claim = (struct claim){sweep->start_ns, 0, cpu, cause, forbidden};
    }
    claim->end_ns = sweep->end_ns;
}

static bool take_any(struct sweep *sweep, struct claimant *claimant, bool forbidden)
{
    const index_list *idle = &sweep->idle;
    while (sweep->first_free < idle->count && !is_free(sweep, (int)idle->items[sweep->first_free]))
        sweep->first_free++;
    for (size_t i = sweep->first_free; i < idle->count; i++) {
        int cpu = (int)idle->items[i];
        if (is_free(sweep, cpu) && (forbidden || cpu_list_has(claimant->affinity, cpu))) {
            take(sweep, claimant, cpu, forbidden);
            return true;
        }
    }
    return false;
}

/* Only a thread that is queued elsewhere claims a CPU that it may not use, and then it says so. */
static void serve_tier(struct sweep *sweep, enum tier tier)
{
    struct claimant *claimants = sweep->claims->claimants.items;
    const index_list *waiting = &sweep->waiting[tier];
    index_list *barred = &sweep->barred;
    if (!waiting->count)
        return;
    vec_each (cpu, &sweep->idle) {
        const index_list *own = &vec_at(&sweep->homes, *cpu + 1)->waiting[tier];
        if (own->count && is_free(sweep, (int)*cpu))
            take(sweep, &claimants[own->items[0]], (int)*cpu, false);
    }
    barred->count = 0;
    for (size_t i = 0; i < waiting->count && sweep->free_cpus && barred->count < MOST_BARRED; i++)
        if (claimants[waiting->items[i]].served != sweep->round &&
            !take_any(sweep, &claimants[waiting->items[i]], false))
            vec_push(barred, waiting->items[i]);
    for (size_t i = 0; tier == TIER_ELSEWHERE && i < barred->count && sweep->free_cpus; i++)
        take_any(sweep, &claimants[barred->items[i]], true);
}

enum list_kind { IN_IDLE, IN_TIER, IN_HOME };

/* A position is an index plus 1. */
static size_t *position_of(struct claims *claims, enum list_kind kind, uint32_t index)
{
    if (kind == IN_IDLE)
        return &claims->cpus.items[index].position;
    return kind == IN_TIER ? &claims->claimants.items[index].position
                           : &claims->claimants.items[index].home_position;
}

static void update(struct claims *claims, index_list *list, enum list_kind kind,
                   const struct edge *edge)
{
    size_t *position = position_of(claims, kind, edge->index);
    if (edge->starts) {
        vec_push(list, edge->index);
        *position = list->count;
    } else if (list->count) {
        uint32_t moved = list->items[*position - 1] = list->items[--list->count];
        *position_of(claims, kind, moved) = *position;
        *position = 0;
    }
}

static void cross(struct sweep *sweep, const struct edge *edge)
{
    if (edge->is_cpu) {
        update(sweep->claims, &sweep->idle, IN_IDLE, edge);
        return;
    }
    const struct claimant *claimant = &sweep->claims->claimants.items[edge->index];
    enum tier tier = tier_of(claimant->cause);
    update(sweep->claims, &sweep->waiting[tier], IN_TIER, edge);
    update(sweep->claims, &vec_at(&sweep->homes, claimant->home_cpu + 1)->waiting[tier], IN_HOME,
           edge);
}

static void add_edges(struct sweep *sweep, size_t index, bool is_cpu, int64_t start_ns,
                      int64_t end_ns)
{
    start_ns = max64(start_ns, sweep->start_ns);
    end_ns = min64(end_ns, sweep->end_ns);
    if (start_ns < end_ns) {
        vec_push(&sweep->edges, (struct edge){start_ns, (uint32_t)index, is_cpu, true});
        vec_push(&sweep->edges, (struct edge){end_ns, (uint32_t)index, is_cpu, false});
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    return a->time_ns != b->time_ns ? compare64(a->time_ns, b->time_ns) : a->starts - b->starts;
}

static void list_edges(struct sweep *sweep)
{
    const struct claims *claims = sweep->claims;
    for (size_t cpu = 0; cpu < claims->cpus.count; cpu++)
        vec_each (time, &claims->cpus.items[cpu].times)
            add_edges(sweep, cpu, true, time->start_ns, time->end_ns);
    bool any_idle = sweep->edges.count > 0;
    for (size_t i = 0; any_idle && i < claims->claimants.count; i++) {
        const struct claimant *claimant = &claims->claimants.items[i];
        if (claimant->cause != CAUSE_NO_WORK)
            add_edges(sweep, i, false, claimant->moment.start_ns, claimant->moment.end_ns);
    }
    vec_sort(&sweep->edges, compare_edges);
}

static void drop_settled(struct claims *claims)
{
    size_t kept = 0;
    vec_each (claimant, &claims->claimants) {
        close_claim(claims, claimant);
        claimant->served = 0;
        if (!claimant->open && claimant->moment.end_ns > claims->done_ns)
            claims->claimants.items[kept++] = *claimant;
    }
    claims->claimants.count = kept;
    vec_each (cpu, &claims->cpus) {
        kept = 0;
        vec_each (time, &cpu->times)
            if (time->end_ns > claims->done_ns)
                cpu->times.items[kept++] = *time;
        cpu->times.count = kept;
        cpu->taken = 0;
    }
}

static void sweep_afresh(struct sweep *sweep)
{
    const edge_list *edges = &sweep->edges;
    for (size_t i = 0; i < edges->count; i++) {
        cross(sweep, &edges->items[i]);
        sweep->start_ns = edges->items[i].time_ns;
        sweep->end_ns = i + 1 < edges->count ? edges->items[i + 1].time_ns : sweep->start_ns;
        sweep->free_cpus = sweep->end_ns > sweep->start_ns ? sweep->idle.count : 0;
        sweep->first_free = 0;
        sweep->round++;
        for (enum tier tier = 0; tier < TIERS && sweep->free_cpus; tier++)
            serve_tier(sweep, tier);
    }
}

void claims_settle(struct claims *claims, int64_t until_ns)
{
    struct sweep sweep = {.claims = claims, .start_ns = claims->done_ns, .end_ns = until_ns};
    list_edges(&sweep);
    if (claims->cpus.count <= MOST_CPUS_AFRESH)
        sweep_afresh(&sweep);
    else
        claims_sweep_wide(claims, &sweep.edges);
    claims->done_ns = until_ns;
    drop_settled(claims);

    vec_free(&sweep.edges);
    vec_free(&sweep.idle);
    vec_free(&sweep.barred);
    for (enum tier tier = 0; tier < TIERS; tier++) {
        vec_free(&sweep.waiting[tier]);
        vec_each (home, &sweep.homes)
            vec_free(&home->waiting[tier]);
    }
    vec_free(&sweep.homes);
}

void claims_free(struct claims *claims)
{
    vec_each (cpu, &claims->cpus)
        vec_free(&cpu->times);
    vec_free(&claims->cpus);
    vec_free(&claims->claimants);
}
