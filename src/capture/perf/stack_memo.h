/* Sites for a back end that knows only each switch-out's place in the program, and the stacks of
 * some. A wait keeps the site that its first stack gave it, until it has been out of use for a
 * whole generation of others. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "capture/deferred_event.h"

struct stack_memo {
    struct remembered *taken; /* stacks whose switches are to come; one evicts that in its slot */
    struct map sites, older_sites;
};

/* For a DEFERRED_STACK, whose frames come to `stack`. */
void stack_memo_learn(struct stack_memo *memo, const struct event *deferred,
                      const struct stack *stack);

struct recollection {
    struct site site;          /* without a depth if no stack has shown the place */
    const struct stack *stack; /* the switch-out's own, or NULL */
    int64_t weight;
};

struct recollection stack_memo_recall(struct stack_memo *memo, int64_t place, int32_t tid,
                                      enum task_state state);
void stack_memo_keep_names(const struct stack_memo *memo, struct strpool *strings);
void stack_memo_free(struct stack_memo *memo);

/* The stack's key stands in for a depth, so that the processes of one program share a site
 * wherever they are loaded. */
static inline uint32_t stack_memo_depth(const struct stack *stack)
{
    return (uint32_t)(map_pair(stack ? stack->names_key : 0, 0) >> 34 | 1);
}
