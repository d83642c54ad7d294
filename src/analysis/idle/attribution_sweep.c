#include "analysis/idle/attribution_sweep.h"
#include "base/memory.h"

enum tier { TIER_QUOTA, TIER_ELSEWHERE, TIER_BLOCKED, TIER_WAKING, TIERS };

/* Threads that are tried for the idle CPUs, beyond one for each. Thousands may be pinned elsewhere.
 */
#define MOST_BARRED 64

/* Only a thread that is queued elsewhere claims a CPU that it may not use, and then it says so. */
enum fit { FIT_HOME, FIT_ALLOWED, FIT_FORBIDDEN, FITS };

/* Claims rank by tier and then by fit, and the lower rank takes the CPU. */
enum { RANK_FREE = TIERS * FITS, RANK_BUSY };

#define WORD_BITS 64

typedef VEC(uint32_t) index_list;

struct cpu_set {
    uint64_t words[EVENT_MAX_CPUS / WORD_BITS];
    size_t count;
};

/* A CPU during the sweep. */
struct seat {
    int rank;
    struct idle_waiter *holder;
    int64_t since_ns;
    index_list locals[TIERS]; /* the waiting threads whose home it is */
};

struct sweep {
    struct idle_attribution *attribution;
    struct seat *seats;                   /* one for each of the claims' CPUs */
    struct cpu_set ranked[RANK_FREE + 1]; /* idle CPUs */
    index_list unserved[TIERS];
    int64_t now_ns;
};

static enum tier tier_of(enum cause cause)
{
    return cause == CAUSE_QUOTA          ? TIER_QUOTA
           : cause == CAUSE_ELSEWHERE    ? TIER_ELSEWHERE
           : cause == CAUSE_WAKE_LATENCY ? TIER_WAKING
                                         : TIER_BLOCKED;
}

/* However long it has waited for the very CPU that is idle, it is not queued elsewhere. */
static enum cause cause_on(const struct idle_waiter *idle_waiter, int cpu)
{
    return idle_waiter->cause == CAUSE_ELSEWHERE && cpu == idle_waiter->home_cpu
               ? CAUSE_WAKE_LATENCY
               : idle_waiter->cause;
}

/* The lowest member from `first` to `last`, or -1. */
static int first_within(const struct cpu_set *set, int64_t first, int64_t last)
{
    last = min64(last, EVENT_MAX_CPUS - 1);
    for (int64_t at = first; set->count && at <= last; at = (at | (WORD_BITS - 1)) + 1) {
        uint64_t word = set->words[at / WORD_BITS] >> at % WORD_BITS;
        if (word)
            return at + __builtin_ctzll(word) <= last ? (int)at + __builtin_ctzll(word) : -1;
    }
    return -1;
}

static int first_listed(const struct cpu_set *set, const char *list)
{
    int cpu = -1;
    for (bool more = set->count > 0; more; more = list && cpu < 0) {
        int64_t first = 0;
        int64_t last = 0;
        list = cpu_list_next(list, &first, &last);
        cpu = first_within(set, first, last);
    }
    return cpu;
}

static int rank_of(enum tier tier, enum fit fit)
{
    return (int)tier * FITS + (int)fit;
}

static struct idle_waiter *claimant_at(const struct sweep *sweep, uint32_t index)
{
    return &sweep->attribution->idle_waiters.items[index];
}

/* False if it has none, or that CPU has never been idle. */
static bool has_home(const struct sweep *sweep, const struct idle_waiter *idle_waiter)
{
    return (size_t)idle_waiter->home_cpu < sweep->attribution->cpus.count;
}

static uint32_t enlist(index_list *list, uint32_t index)
{
    vec_push(list, index);
    return (uint32_t)list->count - 1;
}

/* Returns the item that takes over the position. */
static uint32_t delist(index_list *list, size_t position)
{
    return list->items[position] = list->items[--list->count];
}

static void set_rank(struct sweep *sweep, int cpu, int rank)
{
    struct seat *seat = &sweep->seats[cpu];
    uint64_t bit = UINT64_C(1) << cpu % WORD_BITS;
    if (seat->rank != RANK_BUSY) {
        sweep->ranked[seat->rank].words[cpu / WORD_BITS] &= ~bit;
        sweep->ranked[seat->rank].count--;
    }
    seat->rank = rank;
    if (rank != RANK_BUSY) {
        sweep->ranked[rank].words[cpu / WORD_BITS] |= bit;
        sweep->ranked[rank].count++;
    }
}

/* Ends the claim on an idle CPU. Returns who had it, or NULL. */
static struct idle_waiter *vacate(struct sweep *sweep, int cpu)
{
    struct seat *seat = &sweep->seats[cpu];
    struct idle_waiter *holder = seat->holder;
    if (!holder)
        return NULL;
    struct idle_candidate candidate = {seat->since_ns, sweep->now_ns, cpu, cause_on(holder, cpu),
                                       seat->rank % FITS == FIT_FORBIDDEN};
    if (candidate.end_ns > candidate.start_ns)
        sweep->attribution->grant(sweep->attribution->user, holder, &candidate);
    holder->cpu = -1;
    seat->holder = NULL;
    set_rank(sweep, cpu, RANK_FREE);
    return holder;
}

/* Takes a thread off its CPU, or off the list of those without one. Returns that CPU, or -1. */
static int withdraw(struct sweep *sweep, struct idle_waiter *idle_waiter)
{
    int cpu = idle_waiter->cpu;
    index_list *unserved = &sweep->unserved[tier_of(idle_waiter->cause)];
    if (cpu >= 0)
        vacate(sweep, cpu);
    else if (unserved->count)
        claimant_at(sweep, delist(unserved, idle_waiter->position))->position =
            idle_waiter->position;
    return cpu;
}

/* A CPU and a thread that could have it. */
struct match {
    struct idle_waiter *idle_waiter; /* NULL if there is none */
    int cpu;
    enum fit fit;
};

static void take(struct sweep *sweep, struct match match)
{
    sweep->seats[match.cpu].holder = match.idle_waiter;
    sweep->seats[match.cpu].since_ns = sweep->now_ns;
    match.idle_waiter->cpu = match.cpu;
    set_rank(sweep, match.cpu, rank_of(tier_of(match.idle_waiter->cause), match.fit));
}

static struct match find_cpu(const struct sweep *sweep, struct idle_waiter *idle_waiter)
{
    enum tier tier = tier_of(idle_waiter->cause);
    int home_rank =
        has_home(sweep, idle_waiter) ? sweep->seats[idle_waiter->home_cpu].rank : RANK_BUSY;
    if (home_rank != RANK_BUSY && home_rank > rank_of(tier, FIT_HOME))
        return (struct match){idle_waiter, idle_waiter->home_cpu, FIT_HOME};
    enum fit worst = tier == TIER_ELSEWHERE ? FIT_FORBIDDEN : FIT_ALLOWED;
    for (enum fit fit = FIT_ALLOWED; fit <= worst; fit++) {
        const char *list = fit == FIT_ALLOWED ? idle_waiter->affinity : NULL;
        for (int rank = RANK_FREE; rank > rank_of(tier, fit); rank--) {
            int cpu = first_listed(&sweep->ranked[rank], list);
            if (cpu >= 0)
                return (struct match){idle_waiter, cpu, fit};
        }
    }
    return (struct match){0};
}

/* For a free CPU. */
static struct match find_claimant(const struct sweep *sweep, int cpu, enum tier tier)
{
    const index_list *locals = &sweep->seats[cpu].locals[tier];
    const index_list *unserved = &sweep->unserved[tier];
    const struct cpu_set *misfits = &sweep->ranked[rank_of(tier, FIT_FORBIDDEN)];
    if (locals->count)
        return (struct match){claimant_at(sweep, locals->items[0]), cpu, FIT_HOME};
    int misfit = -1;
    for (size_t i = 0; i < unserved->count + misfits->count && i < MOST_BARRED; i++) {
        if (i >= unserved->count)
            misfit = first_within(misfits, misfit + 1, INT32_MAX);
        struct idle_waiter *idle_waiter =
            misfit < 0 ? claimant_at(sweep, unserved->items[i]) : sweep->seats[misfit].holder;
        if (cpu_list_has(idle_waiter->affinity, cpu))
            return (struct match){idle_waiter, cpu, FIT_ALLOWED};
    }
    if (tier == TIER_ELSEWHERE && unserved->count)
        return (struct match){claimant_at(sweep, unserved->items[0]), cpu, FIT_FORBIDDEN};
    return (struct match){0};
}

/* Finds a CPU for a thread, which may be NULL, and then for each that this puts out. */
static void seek(struct sweep *sweep, struct idle_waiter *idle_waiter)
{
    while (idle_waiter) {
        struct match match = find_cpu(sweep, idle_waiter);
        if (!match.idle_waiter) {
            idle_waiter->cpu = -1;
            idle_waiter->position = enlist(&sweep->unserved[tier_of(idle_waiter->cause)],
                                           (uint32_t)(idle_waiter - claimant_at(sweep, 0)));
            return;
        }
        idle_waiter = vacate(sweep, match.cpu);
        take(sweep, match);
    }
}

/* Finds a thread for a free CPU, which may be -1, and then for each that this frees. */
static void offer(struct sweep *sweep, int cpu)
{
    while (cpu >= 0) {
        struct match match = {0};
        for (enum tier tier = 0; tier < TIERS && !match.idle_waiter; tier++)
            match = find_claimant(sweep, cpu, tier);
        if (!match.idle_waiter)
            return;
        cpu = withdraw(sweep, match.idle_waiter);
        take(sweep, match);
    }
}

static void cross_cpu(struct sweep *sweep, int cpu, bool starts)
{
    struct idle_waiter *holder = vacate(sweep, cpu);
    set_rank(sweep, cpu, starts ? RANK_FREE : RANK_BUSY);
    if (starts)
        offer(sweep, cpu);
    seek(sweep, holder);
}

static void cross_claimant(struct sweep *sweep, uint32_t index, bool starts)
{
    struct idle_waiter *idle_waiter = claimant_at(sweep, index);
    if (has_home(sweep, idle_waiter)) {
        index_list *locals =
            &sweep->seats[idle_waiter->home_cpu].locals[tier_of(idle_waiter->cause)];
        if (starts)
            idle_waiter->home_position = enlist(locals, index);
        else if (locals->count)
            claimant_at(sweep, delist(locals, idle_waiter->home_position))->home_position =
                idle_waiter->home_position;
    }
    if (starts)
        seek(sweep, idle_waiter);
    else
        offer(sweep, withdraw(sweep, idle_waiter));
}

void idle_attribution_sweep(struct idle_attribution *attribution, const edge_list *edges)
{
    AUTO_FREE struct seat *seats = memory_zeroed(attribution->cpus.count, sizeof(*seats));
    struct sweep sweep = {.attribution = attribution, .seats = seats};
    for (size_t cpu = 0; cpu < attribution->cpus.count; cpu++)
        seats[cpu].rank = RANK_BUSY;
    vec_each (edge, edges) {
        sweep.now_ns = edge->order >> 1;
        if (edge->is_cpu)
            cross_cpu(&sweep, (int)edge->index, edge->order & 1);
        else
            cross_claimant(&sweep, edge->index, edge->order & 1);
    }
    for (enum tier tier = 0; tier < TIERS; tier++) {
        vec_free(&sweep.unserved[tier]);
        for (size_t cpu = 0; cpu < attribution->cpus.count; cpu++)
            vec_free(&seats[cpu].locals[tier]);
    }
}
