/* Why a goroutine is parked, by the functions that parked it. The run time's own numbers for that
 * change with each release. */
#pragma once

#include "event/codes.h"
#include "event/stack.h"

struct go_reason {
    enum goroutine_state state;
    uint8_t semaphore_offset; /* in a lock */
};

struct go_reason go_reason_of(const struct stack *stack);
/* Whether it is serving a request, so that no wait of its is a wait for work. */
bool go_is_handler(const struct stack *stack);
/* Whether it is one of the run time's own, such as a worker of the collector. */
bool go_is_housekeeper(const struct stack *stack);
