#include "symbol/unwind/arm_decode.h"

/* The encodings are those of chapters A5 and A6 of the ARMv7-A Architecture Reference Manual. */

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

static uint32_t extend_sign(uint32_t value, unsigned width)
{
    return (uint32_t)((int32_t)(value << (32 - width)) >> (32 - width));
}

static uint32_t rotate_right(uint32_t value, unsigned count)
{
    return value >> count | value << (-count & 31);
}

static struct arm_instruction plain(enum arm_action action)
{
    return (struct arm_instruction){action};
}

static struct arm_instruction change(uint32_t number)
{
    return (struct arm_instruction){ARM_OTHER, ARM_BIT(number)};
}

static struct arm_instruction add(uint32_t number, uint32_t base, uint32_t offset)
{
    return (struct arm_instruction){ARM_ADD, ARM_BIT(number), base, offset};
}

static struct arm_instruction jump(enum arm_action action, uint32_t target)
{
    return (struct arm_instruction){action, .target = target};
}

static struct arm_instruction jump_if(uint32_t condition, uint32_t target)
{
    /* It is kept relative to ARM_ALWAYS until the end, so that all others can leave it out. */
    return (struct arm_instruction){ARM_JUMP, .target = target,
                                    .condition = (uint8_t)(condition ^ ARM_ALWAYS)};
}

/* Both sets have the base and the load bit of a 32-bit transfer in the same place. */
static struct arm_instruction transfer(uint32_t word, uint32_t registers, uint32_t offset,
                                       bool is_before, bool writes_back)
{
    return (struct arm_instruction){field(word, 20, 1) ? ARM_LOAD : ARM_STORE, registers,
                                    field(word, 16, 4), is_before ? offset : 0,
                                    writes_back ? offset : 0};
}

static uint32_t signed_offset(uint32_t word, uint32_t size)
{
    return field(word, 23, 1) ? size : -size;
}

/* For a transfer whose words we do not follow. */
static struct arm_instruction opaque(struct arm_instruction transfer)
{
    transfer.registers = transfer.action == ARM_LOAD ? transfer.registers : 0;
    transfer.action = ARM_OTHER;
    return transfer;
}

static struct arm_instruction transfer_many(uint32_t word)
{
    bool is_up = field(word, 23, 1), is_before = field(word, 24, 1);
    uint32_t size = 4 * (uint32_t)__builtin_popcount(word & 0xffff);
    struct arm_instruction result =
        transfer(word, word & 0xffff, signed_offset(word, size), !is_up, field(word, 21, 1));
    result.offset += is_up == is_before ? 4 : 0;
    return result;
}

/* vpush and vpop are among these. */
static struct arm_instruction transfer_floats(uint32_t word)
{
    return opaque(transfer(word, 0, signed_offset(word, 4 * (word & 0xff)), field(word, 24, 1),
                           field(word, 21, 1)));
}

static struct arm_instruction decode_stack_or_hint(uint32_t half, uint32_t pc)
{
    uint32_t list = half & 0xff, extra = field(half, 8, 1);
    switch (half >> 8) {
    case 0xb0:
        return add(ARM_SP, ARM_SP, half & 0x80 ? -(4 * (half & 0x7f)) : 4 * (half & 0x7f));
    case 0xb1:
    case 0xb3:
    case 0xb9:
    case 0xbb:
        return jump(ARM_JUMP_IF_ZERO, pc + (field(half, 9, 1) << 6 | field(half, 3, 5) << 1));
    case 0xb4 ... 0xb5:
        return transfer_many(0xe92d0000 | extra << ARM_LR | list);
    case 0xbc ... 0xbd:
        return transfer_many(0xe8bd0000 | extra << ARM_PC | list);
    case 0xb2:
    case 0xba:
        return change(half & 7);
    case 0xbf:
        return (struct arm_instruction){half & 15 ? ARM_IF_THEN : ARM_OTHER, .offset = list};
    default:
        return plain(ARM_INVALID);
    }
}

static struct arm_instruction decode_narrow(uint32_t half, uint32_t pc)
{
    uint32_t low = half & 7, high = field(half, 8, 3), any = field(half, 7, 1) << 3 | low;
    uint32_t byte = half & 0xff;
    switch (half >> 8) {
    case 0x1c ... 0x1f:
        return add(low, field(half, 3, 3), half & 0x200 ? -field(half, 6, 3) : field(half, 6, 3));
    case 0x00 ... 0x1b:
    case 0x40 ... 0x41:
    case 0x43:
    case 0x56 ... 0x5f:
    case 0x68 ... 0x6f:
    case 0x78 ... 0x7f:
    case 0x88 ... 0x8f:
        return change(low);
    case 0x20 ... 0x27:
    case 0xa0 ... 0xa7:
        return change(high);
    case 0x30 ... 0x3f:
        return add(high, high, half & 0x800 ? -byte : byte);
    case 0x44:
        return change(any);
    case 0x46:
        return add(any, field(half, 3, 4), 0);
    case 0x47:
        return low ? plain(ARM_INVALID)
                   : (half & 0x80 ? plain(ARM_CALL) : add(ARM_PC, field(half, 3, 4), 0));
    case 0x48 ... 0x4f:
        return (struct arm_instruction){ARM_LITERAL, ARM_BIT(high),
                                        .target = (pc & ~3U) + 4 * byte};
    case 0x90 ... 0x9f:
        return (struct arm_instruction){half & 0x800 ? ARM_LOAD : ARM_STORE, ARM_BIT(high), ARM_SP,
                                        4 * byte};
    case 0xa8 ... 0xaf:
        return add(high, ARM_SP, 4 * byte);
    case 0xb0 ... 0xbf:
        return decode_stack_or_hint(half, pc);
    case 0xd0 ... 0xdd:
        return jump_if(field(half, 8, 4), pc + extend_sign(byte << 1, 9));
    case 0xde:
        return plain(ARM_INVALID);
    case 0xe0 ... 0xe7:
        return jump(ARM_JUMP, pc + extend_sign(half << 1, 12));
    default:
        return plain(ARM_OTHER);
    }
}

static struct arm_instruction decode_wide_branch(uint32_t word, uint32_t pc)
{
    uint32_t sign = field(word, 26, 1), j1 = field(word, 13, 1), j2 = field(word, 11, 1);
    uint32_t low = field(word, 0, 11) << 1, condition = field(word, 22, 4);
    if (word & 0x4000)
        return plain(ARM_CALL);
    if (word & 0x1000) {
        uint32_t top = sign << 2 | (j1 ^ sign ^ 1) << 1 | (j2 ^ sign ^ 1);
        return jump(ARM_JUMP, pc + extend_sign(top << 22 | field(word, 16, 10) << 12 | low, 25));
    }
    if (condition >= ARM_ALWAYS)
        return plain(sign ? ARM_INVALID : ARM_OTHER);
    uint32_t top = sign << 2 | j2 << 1 | j1;
    return jump_if(condition, pc + extend_sign(top << 18 | field(word, 16, 6) << 12 | low, 21));
}

static struct arm_instruction decode_wide_arithmetic(uint32_t word)
{
    static const uint32_t repeats[] = {1, 0x00010001, 0x01000100, 0x01010101};
    uint32_t number = field(word, 8, 4), base = field(word, 16, 4);
    uint32_t value = field(word, 26, 1) << 11 | field(word, 12, 3) << 8 | (word & 0xff);
    uint32_t expanded = value >> 10 ? rotate_right(0x80 | (value & 0x7f), value >> 7)
                                    : (value & 0xff) * repeats[value >> 8];
    if (number == ARM_PC)
        return plain(ARM_OTHER); /* a comparison */
    if ((word & 0xffef70f0) == 0xea4f0000)
        return add(number, word & 15, 0);
    switch (word >> 16 & 0xfbe0) {
    case 0xf100:
        return add(number, base, expanded);
    case 0xf1a0:
        return add(number, base, -expanded);
    case 0xf200:
        return add(number, base, value);
    case 0xf2a0:
        return add(number, base, -value);
    default:
        return change(number);
    }
}

static struct arm_instruction decode_wide_pair(uint32_t word)
{
    uint32_t first = field(word, 12, 4), second = field(word, 8, 4);
    if ((word & 0xffffffe0) == 0xe8dff000)
        return (struct arm_instruction){ARM_JUMP_BY_TABLE, .base = word & 15,
                                        .step = 1 + field(word, 4, 1)};
    if (!(word & 0x01200000)) /* an exclusive access */
        return opaque(transfer(word, ARM_BIT(first), 0, true, false));
    struct arm_instruction pair =
        transfer(word, ARM_BIT(first) | ARM_BIT(second), signed_offset(word, 4 * (word & 0xff)),
                 field(word, 24, 1), field(word, 21, 1));
    return first < second ? pair : opaque(pair);
}

static struct arm_instruction decode_wide_single(uint32_t word)
{
    uint32_t registers = ARM_BIT(field(word, 12, 4)), byte = word & 0xff;
    bool is_word = field(word, 21, 2) == 2;
    if ((word & 0x01100000) == 0x01000000 || (!is_word && registers == ARM_BIT(ARM_PC)))
        return plain(ARM_OTHER); /* of vectors, or a hint */
    struct arm_instruction single;
    if (field(word, 23, 1) || field(word, 16, 4) == ARM_PC)
        single = transfer(word, registers, signed_offset(word, word & 0xfff), true, false);
    else if (word & 0x800)
        single = transfer(word, registers, word & 0x200 ? byte : -byte, word & 0x400, word & 0x100);
    else
        return opaque(transfer(word, registers, 0, true, false));
    return is_word ? single : opaque(single);
}

static struct arm_instruction decode_wide(uint32_t word, uint32_t pc)
{
    switch (word >> 24) {
    case 0xe8 ... 0xe9:
        return field(word, 22, 1) ? decode_wide_pair(word) : transfer_many(word);
    case 0xec ... 0xed:
        return transfer_floats(word);
    case 0xf0 ... 0xf7:
        return word & 0x8000 ? decode_wide_branch(word, pc) : decode_wide_arithmetic(word);
    case 0xea ... 0xeb:
    case 0xfa ... 0xfb:
        return decode_wide_arithmetic(word);
    case 0xf8 ... 0xf9:
        return decode_wide_single(word);
    default:
        return plain(ARM_OTHER);
    }
}

static struct arm_instruction decode_arithmetic(uint32_t word)
{
    enum { SUB = 2, ADD = 4, FIRST_TEST = 8, LAST_TEST = 11 };
    uint32_t number = field(word, 12, 4), operation = field(word, 21, 4);
    uint32_t value = rotate_right(word & 0xff, 2 * field(word, 8, 4));
    if ((word & 0x0fffffd0) == 0x012fff10)
        return word & 0x20 ? plain(ARM_CALL) : add(ARM_PC, word & 15, 0);
    if ((word & 0x0fef0ff0) == 0x01a00000)
        return add(number, word & 15, 0);
    if (field(word, 25, 1) && (operation == ADD || operation == SUB))
        return add(number, field(word, 16, 4), operation == ADD ? value : -value);
    return operation >= FIRST_TEST && operation <= LAST_TEST ? plain(ARM_OTHER) : change(number);
}

static struct arm_instruction decode_arm(uint32_t word, uint32_t pc)
{
    uint32_t registers = ARM_BIT(field(word, 12, 4));
    bool is_before = field(word, 24, 1), writes_back = !is_before || field(word, 21, 1);
    if (word >> 28 > ARM_ALWAYS)
        return plain(word >> 25 == 0x7d ? ARM_CALL : ARM_OTHER);
    if ((word & 0x0e5000d0) == 0x004000d0) /* ldrd and strd, whose load bit is elsewhere */
        return transfer(word | (word & 0x20 ? 0 : 1U << 20), (registers * 3) & 0xffff,
                        signed_offset(word, field(word, 8, 4) << 4 | (word & 15)), is_before,
                        writes_back);
    if ((word & 0x0e000090) == 0x00000090 || (word & 0x0e000010) == 0x06000010)
        return plain((word & 0x0ff000f0) == 0x07f000f0 ? ARM_INVALID : ARM_OTHER);
    switch (field(word, 25, 3)) {
    case 0 ... 1:
        return decode_arithmetic(word);
    case 2: {
        struct arm_instruction single =
            transfer(word, registers, signed_offset(word, word & 0xfff), is_before, writes_back);
        return field(word, 22, 1) ? opaque(single) : single;
    }
    case 3:
        return opaque(transfer(word, registers, 0, true, false));
    case 4:
        return transfer_many(word);
    case 5:
        return field(word, 24, 1) ? plain(ARM_CALL)
                                  : jump(ARM_JUMP, pc + extend_sign(word << 2, 26));
    case 6:
        return transfer_floats(word);
    default:
        return plain(ARM_OTHER);
    }
}

struct arm_instruction arm_decode(const struct arm_code *code, uint32_t address)
{
    bool is_thumb = address & 1;
    struct cursor text = arm_code_at(code, address & ~1U);
    uint32_t word = (uint32_t)cursor_fixed(&text, is_thumb ? 2 : 4);
    uint32_t pc = address + (is_thumb ? 4 : 8);
    bool is_wide = is_thumb && word >= 0xe800;
    struct arm_instruction result =
        is_wide    ? decode_wide(word << 16 | (uint32_t)cursor_fixed(&text, 2), pc)
        : is_thumb ? decode_narrow(word, pc)
                   : decode_arm(word, pc);
    result.size = is_thumb && !is_wide ? 2 : 4;
    result.condition ^= is_thumb || word >> 28 > ARM_ALWAYS ? ARM_ALWAYS : word >> 28;
    if (result.action == ARM_LOAD && result.base == ARM_PC) {
        result.action = ARM_LITERAL;
        result.target = (pc & ~3U) + result.offset;
    }
    return text.failed ? plain(ARM_INVALID) : result;
}
