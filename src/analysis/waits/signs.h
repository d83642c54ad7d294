/* What a stack says about a thread: why it sleeps, and which frames are the program's own. */
#pragma once

#include "event/codes.h"
#include "event/stack.h"

/* It goes by the innermost kernel function that tells, and for a futex by its callers. */
enum reason signs_reason(const struct stack *stack);

/* A frame with a name, in user space, and not in a language's run-time library. */
bool signs_is_own(const struct frame *frame);
