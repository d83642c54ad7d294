/* Follows the branches of 32-bit ARM code, and keeps track of the stack, for a bounded time.
 * Addresses are odd for Thumb code. */
#pragma once

#include "symbol/unwind/arm_frame.h"

struct arm_place {
    uint32_t address;
    bool interrupted;    /* or else it is a return address */
    uint32_t start, end; /* of its function; both are 0 if no symbol tells */
};

/* Its values are in terms of the registers where it began. */
struct arm_flow {
    bool arrives, returns;
    struct arm_frame at_place, at_return;
    struct arm_value saved[ARM_REGISTERS]; /* at the place: where each one's first value is */
    bool has_call;                         /* before the link register was pushed */
    bool has_free_size;                    /* the frame grows by a number that is not in the code */
};

/* Goes through a function from its `start`; or if that is 0, from the place to the first return. */
struct arm_flow arm_flow_follow(const struct arm_code *code, struct arm_place place,
                                uint32_t start);
