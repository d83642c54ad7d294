/* The stacks of recent switch-outs by their place in the program, for a back end that has a stack
 * for only some. Its size is fixed: a place evicts the one in its slot. A zeroed one is empty. */
#pragma once

#include <stdbool.h>

#include "event/event.h"

struct stack_memo {
    struct remembered *slots;
};

/* `tid` is about to leave the CPU at `place`. */
void stack_memo_learn(struct stack_memo *memo, int64_t place, int32_t tid, const char *stack);
/* The stack of a switch-out: its own, or else that of the last one there in the same state, which
 * sets `*is_inferred`; or NULL. */
const char *stack_memo_recall(struct stack_memo *memo, int64_t place, int32_t tid,
                              enum task_state state, bool *is_inferred);
void stack_memo_free(struct stack_memo *memo);
