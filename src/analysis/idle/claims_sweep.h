/* What the two ways of matching waiting threads with idle CPUs share. Both go by the same order of
 * claims. Where threads have equal claims, they may choose different ones. */
#pragma once

#include "analysis/idle/claims.h"

enum tier { TIER_QUOTA, TIER_ELSEWHERE, TIER_BLOCKED, TIER_WAKING, TIERS };

/* Threads that are tried for the idle CPUs, beyond one for each. Thousands may be pinned elsewhere.
 */
#define MOST_BARRED 64

struct edge {
    int64_t time_ns;
    uint32_t index; /* of a claimant or a CPU */
    bool is_cpu, starts;
};

typedef VEC(struct edge) edge_list;
typedef VEC(uint32_t) index_list;

static inline enum tier tier_of(enum cause cause)
{
    return cause == CAUSE_QUOTA          ? TIER_QUOTA
           : cause == CAUSE_ELSEWHERE    ? TIER_ELSEWHERE
           : cause == CAUSE_WAKE_LATENCY ? TIER_WAKING
                                         : TIER_BLOCKED;
}

/* However long it has waited for the very CPU that is idle, it is not queued elsewhere. */
static inline enum cause cause_on(const struct claimant *claimant, int cpu)
{
    return claimant->cause == CAUSE_ELSEWHERE && cpu == claimant->home_cpu ? CAUSE_WAKE_LATENCY
                                                                           : claimant->cause;
}

/* Reads the first range of a list such as "0-3,8", and returns the rest, or NULL. A list that is
 * NULL or makes no sense has every CPU. */
const char *cpu_list_next(const char *list, int64_t *first, int64_t *last);

/* Grants the claims between edges that are in order, and that end all that they start. */
void claims_sweep_wide(struct claims *claims, const edge_list *edges);
