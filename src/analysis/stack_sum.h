/* Time by stack at one site. Where only some waits have a stack, the time of the others is shared
 * out among those, by how much each sample stands for. A zeroed one is empty. */
#pragma once

#include "event/stack.h"
#include "ledger/ledger.h"

struct stack_share {
    const struct stack *stack; /* NULL for the time that has none */
    int64_t ns;
    int64_t inferred_ns; /* of that */
    double weight;
};

typedef VEC(struct stack_share) stack_shares;

struct stack_sum {
    stack_shares seen;
    struct map numbers; /* a stack to its index, plus 1 */
    int64_t unseen_ns;
};

void stack_sum_add(struct stack_sum *sum, const struct wait *wait, int64_t ns);
void stack_sum_add_share(struct stack_sum *sum, const struct stack_share *share);
void stack_sum_merge(struct stack_sum *into, const struct stack_sum *from);
void stack_sum_free(struct stack_sum *sum);

/* Appends shares that add up to all of its time, largest first. If it has no samples of its own,
 * those of `peers` serve; that may be NULL. */
void stack_sum_share_by_line(const struct stack_sum *sum, const struct stack_sum *peers,
                             stack_shares *out);
/* The same, but stacks that differ only in lines are one share, with the lines of the largest. */
void stack_sum_share_out(const struct stack_sum *sum, const struct stack_sum *peers,
                         stack_shares *out);
