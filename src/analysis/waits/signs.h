/* What a stack says about a thread: why it sleeps, and which frames are the program's own. */
#pragma once

#include "event/codes.h"
#include "event/stack.h"

/* It goes by the innermost kernel function that tells, and for a futex by its callers. */
enum reason signs_reason(const char *stack);

/* A frame with a name, in user space, and not in a language's run-time library. */
bool signs_is_own(const struct frame *frame);

/* The user space part of a stack's text, or NULL if it has none. */
const char *signs_user_part(const char *stack);
