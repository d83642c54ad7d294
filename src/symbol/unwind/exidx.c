#include "symbol/unwind/exidx.h"

#define ENTRY_BYTES 8
#define CANNOT_UNWIND 1
#define IS_COMPACT 0x80000000
#define MOST_WORDS 256
#define FINISH 0xb0

/* Where the 31-bit distance at `address` leads. */
static uint32_t follow(const struct arm_code *code, uint32_t address)
{
    return address + (uint32_t)((int32_t)(arm_code_word(code, address) << 1) >> 1);
}

/* Empty if the entry is damaged. A routine that is named by address is taken to have the data of
 * GCC's and LLVM's: a count of further words, and then the instructions. */
static struct cursor read_program(const struct arm_code *code, uint32_t entry,
                                  uint8_t room[4 * MOST_WORDS])
{
    bool is_inline = arm_code_word(code, entry + 4) & IS_COMPACT;
    struct cursor table = arm_code_at(code, is_inline ? entry + 4 : follow(code, entry + 4));
    uint32_t word = (uint32_t)cursor_fixed(&table, 4);
    unsigned skipped = 1, further = 0;
    if (!(word & IS_COMPACT)) {
        word = (uint32_t)cursor_fixed(&table, 4);
        further = word >> 24;
    } else if (word >> 24 == 0x81 || word >> 24 == 0x82) {
        skipped = 2;
        further = word >> 16 & 0xff;
    } else if (word >> 24 != 0x80) {
        return (struct cursor){0};
    }
    size_t size = 4 * ((size_t)further + 1);
    for (size_t i = 0; i < size; i++) {
        word = i && i % 4 == 0 ? (uint32_t)cursor_fixed(&table, 4) : word;
        room[i] = (uint8_t)(word >> (24 - i % 4 * 8));
    }
    bool is_sound = !table.failed && !(is_inline && further);
    return (struct cursor){room + skipped, is_sound ? size - skipped : 0};
}

bool exidx_check(const struct arm_code *code)
{
    if (code->index_size % ENTRY_BYTES ||
        arm_code_at(code, code->index_start).left < code->index_size)
        return false;
    uint8_t room[4 * MOST_WORDS];
    for (uint32_t at = 0, last = 0; at < code->index_size; at += ENTRY_BYTES) {
        uint32_t entry = code->index_start + at, function = follow(code, entry);
        if (arm_code_word(code, entry) & IS_COMPACT || function < last ||
            (arm_code_word(code, entry + 4) != CANNOT_UNWIND &&
             !read_program(code, entry, room).left))
            return false;
        last = function;
    }
    return true;
}

static bool skip(struct arm_frame *frame, uint32_t size)
{
    frame->values[ARM_SP] = arm_value_plus(frame->values[ARM_SP], size);
    return true;
}

static bool pop(struct arm_frame *frame, uint32_t registers)
{
    struct arm_value next = frame->values[ARM_SP];
    skip(frame, 4 * (uint32_t)__builtin_popcount(registers));
    for (uint32_t left = registers; left; left &= left - 1, next = arm_value_plus(next, 4))
        frame->values[__builtin_ctz(left)] = arm_value_load(next);
    return registers;
}

/* False for one that is reserved, or that refuses. Of other registers, only the size counts. */
static bool run_instruction(struct arm_frame *frame, uint32_t op, struct cursor *program)
{
    bool has_operand = op >> 4 == 8 || op == 0xb1 || op == 0xb3 || (op >= 0xc6 && op <= 0xc9);
    uint32_t operand = has_operand ? (uint32_t)cursor_fixed(program, 1) : 0;
    switch (op) {
    case 0x00 ... 0x3f:
        return skip(frame, 4 * op + 4);
    case 0x40 ... 0x7f:
        return skip(frame, -(4 * (op & 0x3f) + 4));
    case 0x80 ... 0x8f:
        return pop(frame, (op & 15) << 12 | operand << 4);
    case 0x90 ... 0x9c:
    case 0x9e:
        frame->values[ARM_SP] = frame->values[op & 15];
        return true;
    case 0xa0 ... 0xaf:
        return pop(frame, ((2U << (op & 7)) - 1) << 4 | (op & 8 ? ARM_BIT(ARM_LR) : 0));
    case 0xb1:
        return operand < 16 && pop(frame, operand);
    case 0xb2:
        return skip(frame, 0x204 + 4 * (uint32_t)cursor_varint(program));
    case 0xb3:
        return skip(frame, 8 * (operand & 15) + 12);
    case 0xb8 ... 0xbf:
        return skip(frame, 8 * (op & 7) + 12);
    case 0xc0 ... 0xc5:
    case 0xd0 ... 0xd7:
        return skip(frame, 8 * (op & 7) + 8);
    case 0xc6:
    case 0xc8:
    case 0xc9:
        return skip(frame, 8 * (operand & 15) + 8);
    case 0xc7:
        return operand && operand < 16 && skip(frame, 4 * (uint32_t)__builtin_popcount(operand));
    default:
        return false;
    }
}

bool exidx_find_caller(const struct arm_code *code, uint32_t address, struct arm_frame *caller)
{
    uint32_t before = 0;
    for (uint32_t end = code->index_size / ENTRY_BYTES; before < end;) {
        uint32_t middle = before + (end - before) / 2;
        if ((follow(code, code->index_start + middle * ENTRY_BYTES) & ~1U) <= address)
            before = middle + 1;
        else
            end = middle;
    }
    uint32_t entry = code->index_start + (before - 1) * ENTRY_BYTES;
    if (!before || arm_code_word(code, entry + 4) == CANNOT_UNWIND)
        return false;

    uint8_t room[4 * MOST_WORDS] = {0};
    struct cursor program = read_program(code, entry, room);
    *caller = arm_frame_unchanged();
    while (program.left && *program.at != FINISH)
        if (!run_instruction(caller, (uint32_t)cursor_fixed(&program, 1), &program) ||
            program.failed)
            return false;
    if (!caller->values[ARM_PC].kind)
        caller->values[ARM_PC] = caller->values[ARM_LR];
    return true;
}
