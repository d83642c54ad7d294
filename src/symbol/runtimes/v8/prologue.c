#include "symbol/runtimes/v8/prologue.h"

#include "base/util.h"
#include "symbol/elf/x86_decode.h"

#define MOST_INSTRUCTIONS 160
#define MOST_BRANCHES 16
#define MOST_REMEMBERED 65536
#define WINDOW_BYTES 256
#define X86_REGISTERS 16
#define NO_REGISTER 0xff

/* One way through the code. */
struct path {
    uint64_t pc;
    int32_t sp;     /* from where it was */
    uint8_t pushed; /* the register, if that was the last change of the stack */
    uint8_t popped; /* the first register that was */
    int32_t popped_from;
};

enum effect { GOES_ON, NEEDS_FRAME, MAKES_FRAME, RETURNS, JUMPS_AWAY };

static bool starts_with(const uint8_t *code, const char *opcode)
{
    return memcmp(code, opcode, strlen(opcode)) == 0;
}

/* But for its prefix, an AVX instruction is as long as the SSE one that it stands for. */
static struct instruction decode_x86(const uint8_t *code)
{
    if (*code != 0xc4 && *code != 0xc5)
        return x86_decode(code, true);
    int prefix = *code == 0xc4 ? 3 : 2, table = *code == 0xc4 ? code[1] & 3 : 1;
    int escape = table == 1 ? 1 : 2;
    uint8_t plain[2 * X86_LONGEST] = {0x0f, table == 2 ? 0x38 : 0x3a};
    memcpy(plain + escape, code + prefix, X86_LONGEST);
    struct instruction instruction = x86_decode(plain, true);
    return (struct instruction){instruction.length - escape + prefix, instruction.goes_on};
}

/* `operation` is that of opcode 0xff. */
static void follow_stack(const uint8_t *code, int operation, struct path *path)
{
    static const uint8_t dwarf[X86_REGISTERS] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    bool has_rex = (*code & 0xf0) == 0x40;
    uint8_t opcode = code[has_rex], named = dwarf[(opcode & 7) + (has_rex && *code & 1 ? 8 : 0)];
    bool pushes = (opcode & 0xf8) == 0x50, pops = (opcode & 0xf8) == 0x58;
    int change = pushes || opcode == 0x68 || opcode == 0x6a || operation == 6 ? -8
                 : pops || opcode == 0x8f                                     ? 8
                 : starts_with(code, "\x48\x83\xc4")                          ? (int8_t)code[3]
                 : starts_with(code, "\x48\x83\xec")                          ? -(int8_t)code[3]
                                                                              : 0;
    if (pops && path->popped == NO_REGISTER) {
        path->popped = named;
        path->popped_from = path->sp;
    }
    if (change)
        path->pushed = pushes ? named : NO_REGISTER;
    path->sp += change;
}

static enum effect follow_x86(const uint8_t *code, struct path *path)
{
    bool has_rex = (*code & 0xf0) == 0x40;
    uint8_t opcode = code[has_rex];
    int operation = opcode == 0xff ? code[has_rex + 1] >> 3 & 7 : 0;
    if (starts_with(code, "\x48\x89\xe5") || starts_with(code, "\x48\x8b\xec")) /* mov rbp, rsp */
        return MAKES_FRAME;
    /* pop rbp, leave, a call, or mov rbp, [rbp] before a tail call. */
    if (*code == 0x5d || *code == 0xc9 || opcode == 0xe8 || operation == 2 ||
        starts_with(code, "\x48\x8b\x6d"))
        return NEEDS_FRAME;
    if (opcode == 0xc2 || opcode == 0xc3)
        return RETURNS;
    if (operation == 4)
        return JUMPS_AWAY;

    follow_stack(code, operation, path);
    return GOES_ON;
}

static int64_t signed_field(uint32_t word, unsigned shift, unsigned width)
{
    int64_t field = word >> shift & ((1U << width) - 1), half = INT64_C(1) << (width - 1);
    return (field ^ half) - half;
}

static enum effect follow_arm64(uint32_t word, struct instruction *instruction)
{
    *instruction = (struct instruction){4, true};
    if ((word & 0xffc003ff) == 0x910003fd) /* add x29, sp, #N */
        return MAKES_FRAME;
    /* ldp x29, x30; bl; blr. */
    if ((word & 0xfe407fff) == 0xa8407bfd || word >> 26 == 0x25 ||
        (word & 0xfffffc1f) == 0xd63f0000)
        return NEEDS_FRAME;
    if ((word & 0xfffffc1f) == 0xd65f0000)
        return RETURNS;
    if ((word & 0xfffffc1f) == 0xd61f0000)
        return JUMPS_AWAY;
    if (word >> 26 == 0x05) /* b */
        *instruction = (struct instruction){4, false, true, 4 * signed_field(word, 0, 26)};
    else if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a) /* b.cond, cbz, cbnz */
        *instruction = (struct instruction){4, true, true, 4 * signed_field(word, 5, 19)};
    else if ((word >> 25 & 0x3f) == 0x1b) /* tbz, tbnz */
        *instruction = (struct instruction){4, true, true, 4 * signed_field(word, 5, 14)};
    else if (word >> 21 == 0x6a1) /* brk */
        instruction->goes_on = false;
    return GOES_ON;
}

/* Code that moves its arguments holds its return address in a register meanwhile. */
static struct v8_prologue without_frame(const struct abi *abi, const struct path *path,
                                        enum effect effect)
{
    struct v8_prologue found = {effect == JUMPS_AWAY ? V8_UNDECIDED : V8_FRAMELESS,
                                .offset = path->sp};
    if (!abi->call_pushes)
        return (struct v8_prologue){found.framing, true, abi->link};
    if (effect == MAKES_FRAME)
        found.offset += abi->word_bytes;
    else if (path->pushed != NO_REGISTER && path->pushed == path->popped)
        found.offset = path->popped_from;
    else if (path->pushed != NO_REGISTER)
        return (struct v8_prologue){found.framing, true, path->pushed};
    return found;
}

struct window {
    uint64_t start;
    uint8_t code[WINDOW_BYTES];
};

static const uint8_t *code_at(struct target *target, struct window *window, uint64_t pc)
{
    if (!window->start || pc - window->start > WINDOW_BYTES - 2 * X86_LONGEST) {
        window->start = target_read(target, pc, window->code, WINDOW_BYTES) ? pc : 0;
        if (!window->start)
            return NULL;
    }
    return window->code + (pc - window->start);
}

static struct v8_prologue look_ahead(struct target *target, const struct abi *abi, uint64_t pc)
{
    struct path paths[MOST_BRANCHES] = {{pc, 0, NO_REGISTER, NO_REGISTER}};
    struct window window = {0};
    struct v8_prologue guess = {V8_FRAMED};
    size_t count = 1;
    for (int i = 0; count && i < MOST_INSTRUCTIONS; i++) {
        struct path path = paths[--count];
        const uint8_t *code = code_at(target, &window, path.pc);
        if (!code)
            continue;
        struct instruction instruction =
            abi->call_pushes ? decode_x86(code) : (struct instruction){0};
        enum effect effect = abi->call_pushes
                                 ? follow_x86(code, &path)
                                 : follow_arm64((uint32_t)load_fixed(code, 4, false), &instruction);
        if (effect == NEEDS_FRAME)
            return (struct v8_prologue){V8_FRAMED};
        if (effect == MAKES_FRAME || effect == RETURNS)
            return without_frame(abi, &path, effect);
        if (effect == JUMPS_AWAY) {
            guess = guess.framing == V8_FRAMED ? without_frame(abi, &path, effect) : guess;
            continue;
        }
        /* The way straight on is taken first, which leaves most loops. */
        if (instruction.branches && count + instruction.goes_on < MOST_BRANCHES) {
            paths[count] = path;
            paths[count++].pc += (uint64_t)instruction.target;
        }
        path.pc += (uint64_t)instruction.length;
        if (instruction.goes_on)
            paths[count++] = path;
    }
    return guess;
}

struct v8_prologue v8_prologue_at(struct target *target, const struct abi *abi, uint64_t pc,
                                  struct map *memo)
{
    struct v8_prologue prologue;
    _Static_assert(sizeof(prologue) == sizeof(int64_t), "it is kept as a number");
    const struct map_entry *known = map_find(memo, pc);
    if (known) {
        memcpy(&prologue, &known->number, sizeof(prologue));
        return prologue;
    }
    if (memo->count >= MOST_REMEMBERED)
        map_free(memo);
    prologue = look_ahead(target, abi, pc);
    memcpy(&map_put(memo, pc)->number, &prologue, sizeof(prologue));
    return prologue;
}
