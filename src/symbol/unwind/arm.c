#include "symbol/unwind/arm.h"

#include <dwarf.h>

#include "base/memory.h"
#include "symbol/unwind/arm_caller.h"
#include "symbol/unwind/arm_decode.h"
#include "symbol/unwind/cfi.h"
#include "symbol/unwind/exidx.h"

#define MOV_LR_PC 0xe1a0e00f
#define ARM_SVC 0xef000000
#define THUMB_SVC 0xdf00U
#define SYS_EXIT 1
#define SYS_SIGRETURN 119
#define SYS_RT_SIGRETURN 173
#define LEAST_ARM_BYTES 32

/* Whether the code puts this number in r7 and calls the kernel. */
static bool is_system_call(const struct arm_code *code, uint32_t address, uint32_t number)
{
    uint32_t first = arm_code_word(code, address & ~1U);
    uint32_t second = arm_code_word(code, (address & ~1U) + 4);
    if (!(address & 1))
        return first == (0xe3a07000 | number) && second == ARM_SVC;
    return first == (THUMB_SVC << 16 | 0x2700 | number) ||
           (first == (0x0700f04f | number << 16) && (second & 0xffff) == THUMB_SVC);
}

static bool ends_handler(const struct arm_code *code, uint32_t address)
{
    return is_system_call(code, address, SYS_SIGRETURN) ||
           is_system_call(code, address, SYS_RT_SIGRETURN);
}

static bool follows_call(const struct arm_code *code, uint32_t address, unsigned size)
{
    struct arm_instruction instruction = arm_decode(code, address - size);
    return instruction.action == ARM_CALL && instruction.size == size;
}

bool arm_is_return_address(const struct arm_code *code, uint32_t address)
{
    return !arm_code_at(code, address - 2).left || follows_call(code, address, 4) ||
           follows_call(code, address, 2) || arm_code_word(code, address - 8) == MOV_LR_PC ||
           ends_handler(code, address);
}

/* About half of the words in Thumb code are nothing that a program would have as ARM code. */
static bool may_be_arm(const struct arm_code *code, uint32_t address)
{
    enum { IF_OVERFLOW = 6, IF_NO_OVERFLOW, UNCONDITIONAL = 15 };
    uint32_t word = arm_code_word(code, address), condition = word >> 28, kind = word >> 24 & 15;
    if (!word || condition == IF_OVERFLOW || condition == IF_NO_OVERFLOW)
        return false;
    if (kind == 0xa || kind == 0xb) /* a branch */
        return arm_code_at(code, address + (uint32_t)((int32_t)(word << 8) >> 6)).left;
    if (condition == UNCONDITIONAL) /* for vectors, or a hint */
        return kind >= 2 && kind <= 5;
    if (kind >= 0xc) /* for floating point, or for the thread pointer */
        return kind == 0xf ? word == ARM_SVC : (word >> 9 & 7) == 5 || word >> 16 == 0xee1d;
    return kind < 8 || !(word & 1 << 22); /* which only a kernel's ldm and stm have */
}

/* perf does not give the status register. */
static bool looks_like_thumb(const struct arm_code *code, uint32_t address)
{
    if (address % 4 || arm_code_word(code, address - 4) >> 16 == THUMB_SVC ||
        !may_be_arm(code, address))
        return true;
    uint32_t start = address, end = address, always = 0;
    while (address - start < 2 * LEAST_ARM_BYTES && may_be_arm(code, start - 4))
        start -= 4;
    while (end - address < 2 * LEAST_ARM_BYTES && may_be_arm(code, end))
        end += 4;
    for (uint32_t at = start; at != end; at += 4)
        always += arm_code_word(code, at) >> 28 == ARM_ALWAYS ? 4 : 0;
    return end - start < LEAST_ARM_BYTES || always < (end - start) / 4;
}

static struct cfi_expression express(struct cfi_rule *rule, uint16_t *count, unsigned target,
                                     struct arm_value value, bool is_cfa)
{
    uint16_t first = *count;
    rule->ops[(*count)++] = (struct cfi_op){DW_OP_bregx, value.base, value.offset};
    if (is_cfa == (value.kind == VALUE_LOADED))
        rule->ops[(*count)++] = (struct cfi_op){is_cfa ? DW_OP_deref : DW_OP_stack_value};
    return (struct cfi_expression){(uint8_t)target, first, (uint16_t)(*count - first)};
}

static struct cfi_rule *rule_of(const struct arm_frame *caller, bool signal)
{
    const struct arm_value *values = caller->values;
    if (!values[ARM_SP].kind || !values[ARM_PC].kind)
        return NULL;
    struct cfi_op ops[2 * ARM_REGISTERS];
    struct cfi_rule *rule = memory_zeroed(1, sizeof(*rule) + sizeof(ops));
    uint16_t count = 0;
    rule->signal = signal;
    rule->return_register = ARM_PC;
    rule->cfa = express(rule, &count, ARM_SP, values[ARM_SP], true);
    for (unsigned i = 0; i < ARM_REGISTERS; i++)
        if (i != ARM_SP && values[i].kind && !arm_value_equal(values[i], arm_value_of(i)))
            rule->saved[rule->saved_count++] = express(rule, &count, i, values[i], false);
    return memory_resize(rule, 1, sizeof(*rule) + count * sizeof(*ops));
}

struct cfi_rule *arm_make_rule(const struct arm_code *code, struct symtab *functions,
                               uint32_t address, bool interrupted)
{
    uint32_t inside = (address & ~1U) - !interrupted;
    const struct symbol *function = symtab_find(functions, inside);
    struct arm_place place = {address, interrupted};
    if (interrupted)
        place.address |= function ? function->is_thumb : looks_like_thumb(code, address);
    if (function && function->size > 1) {
        place.start = (uint32_t)function->start | (place.address & 1);
        place.end = place.start + function->size;
    }
    /* That is what clone does when a thread's function returns. */
    if (!interrupted && is_system_call(code, address, SYS_EXIT)) {
        struct cfi_rule *rule = NEW(struct cfi_rule);
        rule->outermost = true;
        return rule;
    }

    struct arm_frame caller;
    bool has_entry = exidx_find_caller(code, inside, &caller);
    bool signal = has_entry && caller.values[ARM_SP].kind == VALUE_LOADED &&
                  !arm_value_equal(caller.values[ARM_PC], caller.values[ARM_LR]);
    if (signal || (has_entry && !interrupted))
        return rule_of(&caller, signal);
    struct arm_frame read;
    if (!ends_handler(code, place.address) && arm_find_caller(code, place, &read))
        return rule_of(&read, false);
    return has_entry ? rule_of(&caller, false) : NULL;
}
