/* What can bound a program. */
#pragma once

#include "event/codes.h"

enum bound {
    BOUND_DEMAND,
    BOUND_CPU,
    BOUND_SERIAL,
    BOUND_LOCK,
    BOUND_IO,
    BOUND_MEMORY,
    BOUND_QUOTA,
    BOUND_INTERRUPTS,
    BOUND_PEER,
    BOUND_TIMER,
    BOUND_PAUSE,
    BOUND_STUCK,
    BOUND_UNKNOWN,
    BOUNDS
};

/* Of a wait in the middle of work. */
static inline enum bound bound_of_reason(enum reason reason)
{
    return reason == REASON_IO       ? BOUND_IO
           : reason == REASON_LOCK   ? BOUND_LOCK
           : reason == REASON_MEMORY ? BOUND_MEMORY
                                     : BOUND_PEER;
}
