/* Which sites are one wait, reached by several callers. It takes evidence that they wait for the
 * same thing, since one system call may serve many purposes. */
#pragma once

#include "analysis/waits/chain.h"
#include "analysis/waits/site_sum.h"

struct same_wait {
    struct site_sum *sum; /* NULL unless its place is the largest of a wait's sites */
    enum reason reason;
    const struct stack *stack; /* its main one, or NULL */
    const struct link *link;   /* or NULL */
    bool is_copy;              /* as it is only for several sites */
};

/* A zeroed one is empty. It merges into copies, since the wait graph needs the sites apart. */
struct same_waits {
    VEC(struct same_wait) by_place;
    struct chains chains;
    struct link *root;
};

/* Any of the sums may be NULL. Their chains start under `root`. */
void same_waits_merge(struct same_waits *waits, struct site_sum *const *sums, size_t count,
                      const struct chains *chains, const struct link *root);
void same_waits_free(struct same_waits *waits);
