#include "symbol/unwind/expression.h"

#include <dwarf.h>

#define MOST_DEPTH 16

struct operands {
    uint64_t values[MOST_DEPTH];
    size_t depth;
    bool is_value; /* the result is the register's value, and not the place where it is saved */
};

static uint64_t wrap(const struct snapshot *snapshot, uint64_t value)
{
    return snapshot->is_32_bit ? (uint32_t)value : value;
}

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, uint64_t *value)
{
    struct cursor stack = {snapshot->stack, snapshot->stack_size};
    if (!cursor_take(&stack, wrap(snapshot, address) - snapshot->stack_start))
        return false;
    uint64_t word = snapshot->is_32_bit ? cursor_fixed(&stack, 4) : cursor_fixed(&stack, 8);
    if (!stack.failed)
        *value = word;
    return !stack.failed;
}

static bool push(struct operands *stack, uint64_t value)
{
    if (stack->depth == MOST_DEPTH)
        return false;
    stack->values[stack->depth++] = value;
    return true;
}

static bool push_register(const struct expression_context *context, struct operands *stack,
                          uint64_t number, uint64_t offset)
{
    return number < CFI_REGISTERS && push(stack, context->registers[number] + offset);
}

/* These are the ones in PLTs, in realigned frames and in cryptographic assembly. */
static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool apply_to_top(const struct expression_context *context, struct operands *stack,
                         const struct cfi_op *op)
{
    uint64_t *top = &stack->values[stack->depth - 1];
    switch (op->atom) {
    case DW_OP_plus_uconst:
        *top += op->number;
        return true;
    case DW_OP_stack_value:
        stack->is_value = true;
        return true;
    case DW_OP_deref:
        return snapshot_read(context->snapshot, *top, top);
    case DW_OP_drop:
        stack->depth--;
        return true;
    default:
        return --stack->depth && combine(op->atom, top - 1, *top);
    }
}

static bool apply(const struct expression_context *context, struct operands *stack,
                  const struct cfi_op *op)
{
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(stack, context->cfa);
    case DW_OP_bregx:
        return push_register(context, stack, op->number, op->number2);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(context, stack, op->atom - DW_OP_breg0, op->number);
    case DW_OP_regx:
        stack->is_value = true;
        return push_register(context, stack, op->number, 0);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(stack, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(stack, op->number);
    default:
        return stack->depth && apply_to_top(context, stack, op);
    }
}

static bool evaluate(const struct expression_context *context,
                     const struct cfi_expression *expression, uint64_t *result, bool *is_value)
{
    struct operands stack;
    stack.depth = 0;
    stack.is_value = false;
    for (size_t i = 0; i < expression->count; i++)
        if (!apply(context, &stack, &context->rule->ops[expression->first + i]))
            return false;
    if (!stack.depth)
        return false;
    *result = wrap(context->snapshot, stack.values[stack.depth - 1]);
    *is_value = stack.is_value;
    return true;
}

bool expression_find_cfa(struct expression_context *context)
{
    bool is_value = false;
    return evaluate(context, &context->rule->cfa, &context->cfa, &is_value);
}

bool expression_restore(const struct expression_context *context,
                        const struct cfi_expression *expression, uint64_t *value)
{
    uint64_t result = 0;
    bool is_value = false;
    if (!evaluate(context, expression, &result, &is_value))
        return false;
    if (is_value)
        *value = result;
    return is_value || snapshot_read(context->snapshot, result, value);
}
