/* Numbers all that a timeline's entry can say besides when and who, and in the end describes those
 * states, with their wait sites and stacks. A zeroed one is empty. */
#pragma once

#include "analysis/stack_sum.h"
#include "analysis/waits/place.h"
#include "page/html_stacks.h"
#include "page/timeline_entry.h"
#include "report/table.h"

/* Members that do not apply to the kind are zero. */
struct timeline_state {
    enum timeline_kind kind;
    const struct irq *irq; /* that runs, or that ends a sleep */
    const struct place *site;
    const struct stack *stack;
    const char *object;
    int32_t owner; /* of what a sleep that nothing ended is for, by its id */
    enum ending ending;
    int bucket; /* of an episode: 1 + log2 of its microseconds; 0 if it is not whole */
    int event;  /* the sampled one */
    bool lands; /* the interrupt is not the thread's own work */
    bool woken_by_interrupt;
    bool lost;
    bool idle;       /* a sample of the idle task, outside a softirq */
    int64_t entries; /* only those that have any are described */
};

struct timeline_states {
    VEC(struct timeline_state) list;
    struct map numbers;
    struct places places;
    VEC(struct stack_sum) site_stacks; /* by place */

    struct html_stacks stacks;
    struct map site_numbers;
    VEC(struct timeline_state_row) state_rows;
    VEC(struct timeline_site_row) site_rows;
};

uint32_t timeline_states_number(struct timeline_states *states, const struct timeline_state *state);
/* The state of a thread's span off the CPU. Call it once for each. */
struct timeline_state timeline_states_learn(struct timeline_states *states,
                                            const struct span *span);
/* Sets two tables, the states and the sites, and numbers their stacks. */
void timeline_states_describe(struct timeline_states *states, struct table tables[2]);
void timeline_states_free(struct timeline_states *states);
