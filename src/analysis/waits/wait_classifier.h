/* What a stack says about a thread: why it sleeps, and which frames are the program's own. */
#pragma once

#include "event/stack.h"
#include "ledger/ledger.h"

#define NO_SIGN REASONS

/* It goes by the innermost kernel function that tells, and for a futex by its callers. */
enum reason classify_stack(const struct stack *stack);

/* The reason as far as the source knew it. */
enum reason classify_as_stated(const struct wait *wait);

/* Whether that rests on the call alone. A call on a file may sleep for a kernel lock or for RCU,
 * and one that copies to a socket or a pipe may sleep for its file. */
static inline bool classify_may_overrule(const struct wait *wait)
{
    if (!wait->has_site)
        return false;
    return wait->reason == REASON_IO ? wait->state == TASK_UNINTERRUPTIBLE
                                     : wait->reason == REASON_NET || wait->reason == REASON_PIPE;
}

/* For such a wait. */
bool classify_overrules(const struct wait *wait, enum reason sign);

/* A frame with a name, in user space, and not in a language's run-time library. */
bool frame_is_own(const struct frame *frame);
/* The innermost such frame, or NULL; in a run time, that of the user's source. */
const struct frame *stack_own_frame(const struct stack *stack);
