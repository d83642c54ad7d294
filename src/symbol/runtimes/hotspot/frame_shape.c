#include "symbol/runtimes/hotspot/frame_shape.h"

#include "base/util.h"
#include "symbol/elf/x86_decode.h"

#define CODE_BYTES 128
#define STRAIGHT_BYTES 512
#define EPILOGUE_INSTRUCTIONS 8

/* What an instruction does to the frame. */
struct effect {
    int length;
    int64_t sp_change;
    bool moves_fp; /* to the stack, or back */
    bool returns;
    bool ends; /* control goes elsewhere, or sp gets a value that we cannot follow */
};

#define STARTS(code, text) (memcmp(code, text, sizeof(text) - 1) == 0)

static struct effect x86_effect(const uint8_t *code)
{
    struct instruction instruction = x86_decode(code, true);
    struct effect effect = {instruction.length, .ends = !instruction.goes_on};
    uint8_t opcode = code[*code == 0x41]; /* past the prefix for r8 to r15 */
    if ((opcode & 0xf0) == 0x50) {        /* push, pop */
        effect.sp_change = opcode & 8 ? 8 : -8;
        effect.moves_fp = *code == 0x55 || *code == 0x5d;
    } else if (*code == 0x48 && (code[1] & 0xfd) == 0x81 && (code[2] == 0xc4 || code[2] == 0xec)) {
        /* add or sub $n, %rsp */
        int64_t amount = code[1] & 2 ? (int8_t)code[3] : (int32_t)load_fixed(code + 3, 4, false);
        effect.sp_change = code[2] == 0xc4 ? amount : -amount;
    } else if (*code == 0xc3) {
        effect.returns = true;
        effect.sp_change = 8;
    }
    /* mov %rbp, n(%rsp) */
    effect.moves_fp |= STARTS(code, "\x48\x89") && (code[2] & 0x3f) == 0x2c && code[3] == 0x24;
    /* leave, call, or mov to %rsp */
    effect.ends |= *code == 0xc9 || *code == 0xe8 ||
                   (opcode == 0xff && code[1 + (*code == 0x41)] >> 3 == 0x1a) ||
                   ((*code & 0xfc) == 0x48 && code[1] == 0x8b && (code[2] & 0x38) == 0x20);
    return effect;
}

static bool is_arm64_call(uint32_t word)
{
    return word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000; /* bl, blr */
}

static struct effect arm64_effect(const uint8_t *code)
{
    uint32_t word = (uint32_t)load_fixed(code, 4, false);
    struct effect effect = {4};
    if ((word & 0xbf8003ff) == 0x910003ff) { /* add or sub sp, sp, #n */
        int64_t amount = (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
        effect.sp_change = word >> 30 & 1 ? -amount : amount;
    } else if ((word & 0xfe0003e0) == 0xa80003e0) { /* stp or ldp at sp, which bit 23 updates */
        int64_t words = (int64_t)(word >> 15 & 0x3f) - (word >> 15 & 0x40);
        effect.sp_change = word >> 23 & 1 ? 8 * words : 0;
        effect.moves_fp = (word & 0x7c1f) == (30 << 10 | 29);
    } else {
        effect.returns = word == 0xd65f03c0;
        /* b, br, or another add or sub into sp */
        effect.ends = is_arm64_call(word) || word >> 26 == 5 || (word & 0xfffffc1f) == 0xd61f0000 ||
                      (word & 0xbf80001f) == 0x9100001f || (word & 0xbfe0001f) == 0x8b20001f;
    }
    return effect;
}

static struct effect effect_at(const struct abi *abi, const uint8_t *code)
{
    return abi->call_pushes ? x86_effect(code) : arm64_effect(code);
}

struct frame_shape jvm_no_frame(const struct abi *abi)
{
    return (struct frame_shape){true, abi->call_pushes ? abi->word_bytes : 0};
}

struct frame_shape jvm_whole_frame(const struct blob *blob)
{
    return (struct frame_shape){blob->frame_bytes > 0, blob->frame_bytes, true};
}

/* The whole frame, less what the rest of the prologue adds. Its jumps are only for failed checks.
 */
static struct frame_shape in_prologue(const struct abi *abi, const struct blob *blob,
                                      const uint8_t *code, uint64_t size)
{
    int64_t held = blob->frame_bytes;
    bool has_saved_fp = true;
    for (size_t at = 0; at < size;) {
        struct effect effect = effect_at(abi, code + at);
        if (effect.length <= 0)
            return (struct frame_shape){0};
        held += effect.sp_change;
        has_saved_fp &= !effect.moves_fp;
        at += (size_t)effect.length;
    }
    return (struct frame_shape){held >= 0 && held <= blob->frame_bytes, (uint32_t)held,
                                has_saved_fp};
}

/* What it gives back on its way to a return, if that is near. */
static struct frame_shape in_epilogue(const struct abi *abi, const uint8_t *code)
{
    int64_t held = 0;
    bool has_saved_fp = false;
    for (size_t i = 0, at = 0; i < EPILOGUE_INSTRUCTIONS && at < CODE_BYTES; i++) {
        struct effect effect = effect_at(abi, code + at);
        held += effect.sp_change;
        has_saved_fp |= effect.moves_fp;
        if (effect.returns)
            return (struct frame_shape){held >= 0 && held <= INT32_MAX, (uint32_t)held,
                                        has_saved_fp};
        if (effect.ends || effect.length <= 0 || effect.sp_change < 0)
            break;
        at += (size_t)effect.length;
    }
    return (struct frame_shape){0};
}

/* A stub's entry is not recorded, but starts with a frame record. */
static struct frame_shape in_stub_entry(const struct abi *abi, const uint8_t *code)
{
    struct effect effect = effect_at(abi, code);
    if (effect.moves_fp && effect.sp_change < 0)
        return jvm_no_frame(abi);
    bool sets_fp =
        abi->call_pushes ? STARTS(code, "\x48\x8b\xec") : STARTS(code, "\xfd\x03\x00\x91");
    return (struct frame_shape){sets_fp, 2 * sizeof(uint64_t), true};
}

struct frame_shape jvm_frame_shape(struct target *target, const struct abi *abi,
                                   const struct blob *blob, uint64_t pc)
{
    uint8_t code[CODE_BYTES + 2 * X86_LONGEST] = {0};
    /* Those of a compiled method pass its calls on to the interpreter. */
    if (blob->kind == BLOB_FRAMELESS || (blob->stubs && pc >= blob->stubs) ||
        (pc < blob->body && blob->body - pc > CODE_BYTES))
        return jvm_no_frame(abi);
    bool is_read =
        target_read(target, pc, code, (size_t)min64(CODE_BYTES, (int64_t)(blob->end - pc)));
    if (pc < blob->body)
        return is_read ? in_prologue(abi, blob, code, blob->body - pc) : (struct frame_shape){0};
    struct frame_shape shape = in_epilogue(abi, code);
    if (!shape.is_known && blob->kind == BLOB_STUB)
        shape = in_stub_entry(abi, code);
    return shape.is_known ? shape : jvm_whole_frame(blob);
}

static struct instruction arm64_flow(const uint8_t *code)
{
    uint32_t word = (uint32_t)load_fixed(code, 4, false);
    if (word >> 26 == 5) /* b */
        return (struct instruction){4, false, true, (int32_t)(word << 6) / 16};
    if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a) /* b.cond, cbz, cbnz */
        return (struct instruction){4, true, true, (int32_t)(word >> 5 << 13) / 2048};
    return (struct instruction){4, !arm64_effect(code).returns};
}

uint64_t jvm_next_jump(struct target *target, const struct abi *abi, uint64_t pc, uint64_t end)
{
    uint8_t code[STRAIGHT_BYTES + 2 * X86_LONGEST] = {0};
    size_t size = (size_t)(end - pc < STRAIGHT_BYTES ? end - pc : STRAIGHT_BYTES);
    if (!target_read(target, pc, code, size))
        return 0;
    for (size_t at = 0; at < size;) {
        struct instruction next =
            abi->call_pushes ? x86_decode(code + at, true) : arm64_flow(code + at);
        int64_t destination = (int64_t)at + next.target;
        if (next.length <= 0 || at + (size_t)next.length > size)
            break;
        if (next.branches && (!next.goes_on || destination < 0))
            return pc + (uint64_t)destination;
        if (!next.goes_on)
            break;
        at += (size_t)next.length;
    }
    return 0;
}

bool jvm_follows_call(struct target *target, const struct abi *abi, uint64_t pc)
{
    uint8_t code[8];
    if (!target_read(target, pc - sizeof(code), code, sizeof(code)))
        return false;
    if (!abi->call_pushes)
        return is_arm64_call((uint32_t)load_fixed(code + 4, 4, false));
    /* Direct, or through a register or memory with a displacement of 0, 1 or 4 bytes. */
    return code[3] == 0xe8 || (code[6] == 0xff && (code[7] & 0x38) == 0x10) ||
           (code[5] == 0xff && code[6] >> 3 == 0x0a) ||
           (code[2] == 0xff && (code[3] >> 3 == 0x12 || code[3] == 0x15));
}
