/* The registers of 32-bit ARM code, in terms of what they held at an earlier instruction. */
#pragma once

#include "symbol/unwind/arm_code.h"

enum arm_value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* the register `base`, plus `offset` */
    VALUE_LOADED, /* the word at that sum */
};

struct arm_value {
    uint8_t kind, base;
    uint32_t offset;
};

struct arm_frame {
    struct arm_value values[ARM_REGISTERS];
};

static inline struct arm_value arm_value_of(unsigned number)
{
    return (struct arm_value){VALUE_SUM, (uint8_t)number, 0};
}

static inline bool arm_value_equal(struct arm_value a, struct arm_value b)
{
    return a.kind && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static inline struct arm_value arm_value_plus(struct arm_value value, uint32_t offset)
{
    value.offset += offset;
    return value.kind == VALUE_SUM || !offset ? value : (struct arm_value){0};
}

static inline struct arm_value arm_value_load(struct arm_value address)
{
    address.kind = address.kind == VALUE_SUM ? VALUE_LOADED : VALUE_UNKNOWN;
    return address;
}

/* An epilogue has taken it off the stack. */
static inline bool arm_is_popped(const struct arm_frame *frame, struct arm_value value)
{
    struct arm_value sp = frame->values[ARM_SP];
    return value.kind == VALUE_LOADED && sp.kind == VALUE_SUM && sp.base == value.base &&
           (int32_t)(sp.offset - value.offset) > 0;
}

/* Each register has its own value, but for the program counter. */
static inline struct arm_frame arm_frame_unchanged(void)
{
    struct arm_frame frame = {0};
    for (unsigned i = 0; i < ARM_PC; i++)
        frame.values[i] = arm_value_of(i);
    return frame;
}
