#include "symbol/elf/stubs.h"

#include <elf.h>

#include "base/util.h"

struct decoder {
    struct cursor code;
    uint64_t end, got; /* `end` is the address after the code */
    struct stub stub;
};

static uint64_t here(const struct decoder *decoder)
{
    return decoder->end - decoder->code.left;
}

/* Takes the next `size` bytes only if their bits under `mask` are `wanted`. */
static bool take(struct decoder *decoder, unsigned size, uint32_t mask, uint32_t wanted,
                 uint32_t *word)
{
    struct cursor code = decoder->code;
    uint32_t next = (uint32_t)cursor_fixed(&code, size);
    if (code.failed || (next & mask) != wanted)
        return false;
    decoder->code = code;
    if (word)
        *word = next;
    return true;
}

static bool take_exact(struct decoder *decoder, unsigned size, uint32_t wanted)
{
    return take(decoder, size, UINT32_MAX, wanted, NULL);
}

/* What follows the jump, for lazy binding or as padding, is the stub's too. */
static bool decode_x86(struct decoder *decoder, bool is_64)
{
    uint32_t operand = 0;
    take(decoder, 4, 0xfeffffff, 0xfa1e0ff3, NULL); /* endbr */
    if (take_exact(decoder, 2, 0xbb41))             /* mold's mov $index,%r11d */
        take(decoder, 4, 0, 0, NULL);
    take_exact(decoder, 1, 0xf2); /* bnd */

    bool is_retpoline = is_64 && take_exact(decoder, 3, 0x1d8b4c);       /* mov slot(%rip),%r11 */
    bool from_got = !is_64 && take_exact(decoder, 2, 0xa3ff);            /* jmp *slot(%ebx) */
    if (!(is_retpoline || from_got || take_exact(decoder, 2, 0x25ff)) || /* jmp *slot */
        !take(decoder, 4, 0, 0, &operand))
        return false;
    decoder->stub.slot = is_64 ? here(decoder) + (uint64_t)(int32_t)operand
                               : (uint32_t)((from_got ? decoder->got : 0) + operand);
    decoder->stub.size = is_retpoline ? 32 : 16;
    return true;
}

static bool decode_arm64(struct decoder *decoder)
{
    uint32_t adrp = 0, load = 0;
    take_exact(decoder, 4, 0xd503245f); /* bti c */
    uint64_t page = here(decoder) & ~UINT64_C(0xfff);
    if (!take(decoder, 4, 0x9f00001f, 0x90000010, &adrp) || /* adrp x16, page */
        !take(decoder, 4, 0xffc003ff, 0xf9400211, &load))   /* ldr x17, [x16, offset] */
        return false;
    take(decoder, 4, 0xffc003ff, 0x91000210, NULL); /* add x16, x16, offset */
    take(decoder, 4, 0xffffffbf, 0xd503219f, NULL); /* autia1716 or autib1716 */
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
    decoder->stub.slot =
        page + (((pages ^ sign) - sign) << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
    return take_exact(decoder, 4, 0xd61f0220); /* br x17 */
}

static uint32_t arm_immediate(uint32_t word)
{
    uint32_t value = word & 0xff, rotation = word >> 7 & 30;
    return value >> rotation | value << (-rotation & 31);
}

static bool decode_arm(struct decoder *decoder)
{
    uint32_t word = 0;
    take(decoder, 4, 0xffff, 0x4778, NULL); /* bx pc, for callers in Thumb code */
    uint32_t slot = (uint32_t)here(decoder) + 8;
    /* lld's long form: ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip]; the distance */
    if (take_exact(decoder, 4, 0xe59fc004) && take_exact(decoder, 4, 0xe08cc00f) &&
        take_exact(decoder, 4, 0xe59cf000) && take(decoder, 4, 0, 0, &word)) {
        decoder->stub.slot = slot + 4 + word;
        return true;
    }
    if (!take(decoder, 4, 0xfffff000, 0xe28fc000, &word)) /* add ip, pc, part */
        return false;
    do
        slot += arm_immediate(word);
    while (take(decoder, 4, 0xfffff000, 0xe28cc000, &word));      /* add ip, ip, part */
    bool jumps = take(decoder, 4, 0xfffff000, 0xe5bcf000, &word); /* ldr pc, [ip, rest]! */
    decoder->stub.slot = slot + (word & 0xfff);
    return jumps;
}

static bool decode(unsigned machine, struct decoder *decoder)
{
    if (machine == EM_X86_64 || machine == EM_386)
        return decode_x86(decoder, machine == EM_X86_64);
    return machine == EM_AARCH64 ? decode_arm64(decoder) : machine == EM_ARM && decode_arm(decoder);
}

void stubs_find(unsigned machine, struct cursor code, uint64_t address, uint64_t got,
                stub_list *stubs)
{
    const uint64_t end = address + code.left;
    const size_t step = machine == EM_X86_64 || machine == EM_386 ? 8 : 4;
    while (code.left >= step) {
        struct decoder decoder = {code, end, got, {end - code.left}};
        bool found = decode(machine, &decoder);
        size_t length = found ? code.left - decoder.code.left : 1;
        if (found) {
            int64_t size = max64(decoder.stub.size, (int64_t)length);
            decoder.stub.size = (uint32_t)min64(size, (int64_t)code.left);
            vec_push(stubs, decoder.stub);
        }
        if (!cursor_take(&code, (length + step - 1) / step * step))
            break;
    }
    for (size_t i = 1; i < stubs->count; i++) {
        struct stub *last = &stubs->items[i - 1];
        if (stubs->items[i].start - last->start < last->size)
            last->size = (uint32_t)(stubs->items[i].start - last->start);
    }
}
