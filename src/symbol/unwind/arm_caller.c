#include "symbol/unwind/arm_caller.h"

#include "symbol/unwind/arm_decode.h"

#define MOST_FUNCTION_BYTES 16384
#define MOST_PROLOGUES 3
#define MOST_BYTES_BEFORE_PUSH 24
#define MOST_ARGUMENT_BYTES 16
#define FIRST_PRESERVED 4

static uint32_t stride_of(uint32_t address)
{
    return address & 1 ? 2 : 4;
}

/* The nearest earlier push that could start a function; 0 if there is none. It may be data. */
static uint32_t find_push(const struct arm_code *code, uint32_t address)
{
    uint32_t stride = stride_of(address);
    for (uint32_t back = stride; back < MOST_FUNCTION_BYTES && back < address; back += stride) {
        struct arm_instruction earlier = arm_decode(code, address - back);
        if (arm_pushes(&earlier, ARM_BIT(ARM_LR) | ARM_BIT(FIRST_PRESERVED)))
            return address - back;
    }
    return 0;
}

/* A function can put its arguments on the stack, or make room for them, before that push. */
static uint32_t bytes_before_push(const struct arm_code *code, uint32_t push)
{
    uint32_t stride = stride_of(push);
    for (uint32_t at = push - stride; push - at <= MOST_BYTES_BEFORE_PUSH; at -= stride) {
        struct arm_instruction earlier = arm_decode(code, at);
        if (earlier.action == ARM_ADD && earlier.registers == ARM_BIT(ARM_SP) &&
            earlier.base == ARM_SP && -earlier.offset <= MOST_ARGUMENT_BYTES)
            return -earlier.offset;
        if (arm_pushes(&earlier, ARM_BIT(3)) && earlier.registers <= ARM_ARGUMENTS)
            return -earlier.step;
        if (earlier.action == ARM_CALL || earlier.registers & ARM_BIT(ARM_PC) ||
            (earlier.action == ARM_JUMP && earlier.condition == ARM_ALWAYS))
            break;
    }
    return 0;
}

/* Undoes what the code did from `start` to the place. A return must undo the same. */
static bool undo(const struct arm_code *code, struct arm_place place, uint32_t start,
                 struct arm_frame *caller)
{
    struct arm_flow flow = arm_flow_follow(code, place, start);
    const struct arm_value *values = flow.at_place.values, *last = flow.at_return.values;
    unsigned anchor = ARM_SP;
    if (flow.has_free_size)
        anchor = start & 1 && values[ARM_THUMB_FP].base == ARM_SP ? ARM_THUMB_FP : ARM_FP;
    if (!flow.arrives || values[anchor].kind != VALUE_SUM || values[anchor].base != ARM_SP)
        return false;
    uint32_t before = 0;
    if (!place.start) {
        before = flow.returns ? last[ARM_SP].offset : bytes_before_push(code, start);
        if (before > MOST_ARGUMENT_BYTES ||
            (flow.returns && !arm_value_equal(last[ARM_PC], arm_value_of(ARM_LR))))
            return false;
    }

    struct arm_value top = arm_value_plus(arm_value_of(anchor), -values[anchor].offset);
    *caller = arm_frame_unchanged();
    for (unsigned i = 0; i < ARM_PC; i++)
        if (flow.saved[i].kind)
            caller->values[i] = arm_value_load(arm_value_plus(top, flow.saved[i].offset));
    caller->values[ARM_SP] = arm_value_plus(top, before);
    caller->values[ARM_PC] = caller->values[ARM_LR];
    return flow.saved[ARM_LR].kind || arm_value_equal(values[ARM_LR], arm_value_of(ARM_LR));
}

static bool undo_from_start(const struct arm_code *code, struct arm_place place,
                            struct arm_frame *caller)
{
    if (place.start)
        return undo(code, place, place.start, caller);
    uint32_t start = place.address;
    for (int i = 0; i < MOST_PROLOGUES && (start = find_push(code, start)); i++)
        if (undo(code, place, start, caller))
            return true;
    return false;
}

/* Whether a return takes off the stack just what the push before the place put there. */
static bool matches_push(const struct arm_code *code, uint32_t address,
                         const struct arm_frame *at_return)
{
    uint32_t push = find_push(code, address), pushed = arm_decode(code, push).registers;
    for (unsigned i = FIRST_PRESERVED; i < ARM_IP; i++)
        if (arm_is_popped(at_return, at_return->values[i]) != (pushed >> i & 1))
            return false;
    return push && arm_is_popped(at_return, at_return->values[ARM_PC]);
}

/* The way to a return needs no symbol, and is right in a prologue too. But there may be none, and
 * one that leads on from a call is less sure than the way from the function's start. */
bool arm_find_caller(const struct arm_code *code, struct arm_place place, struct arm_frame *caller)
{
    struct arm_flow onward = {0};
    if (place.address != place.end)
        onward = arm_flow_follow(code, place, 0);
    bool is_past_call = !place.interrupted || onward.has_call;
    if ((is_past_call || (!onward.returns && place.start)) && undo_from_start(code, place, caller))
        return true;
    *caller = onward.at_return;
    return onward.returns && (!is_past_call || matches_push(code, place.address, caller));
}
