/* The waits at one site, summed: of one thread, or of many. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/stack_sum.h"
#include "analysis/waits/place.h"
#include "base/histogram.h"

struct wait_object {
    const char *name;
    int64_t address, ns;
};

/* A zeroed one is empty. The first four members are for its owner to set. */
struct site_sum {
    const struct place *place;
    struct identity process;
    bool kernel;
    int64_t waiters;

    int64_t blocked_ns, open_ns, count;
    struct histogram lengths;
    struct stack_sum stacks;
    VEC(struct wait_object) objects;
    struct map object_numbers;
};

void site_sum_add(struct site_sum *sum, const struct span *span);
void site_sum_merge(struct site_sum *into, const struct site_sum *from);
/* NULL if it has none. */
const struct wait_object *site_sum_largest_object(const struct site_sum *sum);
/* It is from malloc, or NULL. */
void site_sum_destroy(struct site_sum *sum);
