/* What an ARM or Thumb instruction does to the stack and to the flow of control. An address here is
 * odd for Thumb code, as a return address is. */
#pragma once

#include "symbol/unwind/arm_code.h"

#define ARM_ALWAYS 14

enum arm_action {
    ARM_OTHER,         /* changes `registers` in some way, and adds `step` to `base` */
    ARM_LITERAL,       /* loads `registers` from the data at `target` */
    ARM_ADD,           /* sets the one of `registers` to `base` plus `offset` */
    ARM_LOAD,          /* `registers`, from `base` plus `offset`, and adds `step` to `base` */
    ARM_STORE,         /* likewise */
    ARM_JUMP,          /* to `target` */
    ARM_JUMP_IF_ZERO,  /* or if not zero */
    ARM_JUMP_BY_TABLE, /* which follows, with entries of `step` bytes; `base` is the index */
    ARM_CALL,
    ARM_IF_THEN, /* `offset` is its condition and its mask */
    ARM_INVALID,
};

struct arm_instruction {
    enum arm_action action;
    uint32_t registers; /* a bit for each */
    uint32_t base, offset, step, target;
    uint8_t size, condition;
};

struct arm_instruction arm_decode(const struct arm_code *code, uint32_t address);

/* Whether it pushes any of these on the stack. */
static inline bool arm_pushes(const struct arm_instruction *instruction, uint32_t registers)
{
    return instruction->action == ARM_STORE && instruction->base == ARM_SP && instruction->step &&
           instruction->registers & registers;
}
