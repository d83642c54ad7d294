/* What is the same for every run time in a stack of its frames and native ones. */
#pragma once

#include "symbol/process.h"
#include "symbol/symbols.h"

/* `stack` has been made from `chain`, of a process that is known to have a run time. */
const struct stack *mixed_stack_finish(struct address_space *process, const struct stack *stack,
                                       const struct callchain *chain, struct strpool *strings);
