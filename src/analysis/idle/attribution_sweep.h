/* Keeps idle CPUs and waiting threads matched. Each edge mends the matching only where it touches
 * it, so the cost hardly grows with the number of CPUs. */
#pragma once

#include "analysis/idle/attribution.h"

struct edge {
    int64_t order;  /* twice its time, plus 1 if it starts something, so that ends come first */
    uint32_t index; /* of a claimant or a CPU */
    bool is_cpu;
};

typedef VEC(struct edge) edge_list;

/* Reads the first range of a list such as "0-3,8", and returns the rest, or NULL. A list that is
 * NULL or makes no sense has every CPU. */
const char *cpu_list_next(const char *list, int64_t *first, int64_t *last);

/* Grants the claims between edges that are in order, and that end all that they start. */
void idle_attribution_sweep(struct idle_attribution *attribution, const edge_list *edges);
