#include "symbol/perf_frames.h"

#include <elf.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#include "base/util.h"

/* perf numbers registers as arch/<arch>/include/uapi/asm/perf_regs.h does. */
#define BIT(number) (UINT64_C(1) << (number))
static const struct perf_registers x86_64_registers = {
    0xff01ff, BIT(7) | BIT(8), 0, {BIT(5), BIT(4), BIT(3)}};
static const struct perf_registers arm64_registers = {
    BIT(33) - 1, BIT(31) | BIT(32), 0, {BIT(0), BIT(1), BIT(2)}};
static const struct perf_registers arm_registers = {
    BIT(16) - 1, BIT(13) | BIT(15), BIT(14), {BIT(0), BIT(1), BIT(2)}};

struct perf_registers perf_frames_registers(const char *arch)
{
    arch = arch ? arch : "";
    if (strcmp(arch, "x86_64") == 0 || fnmatch("i?86", arch, 0) == 0)
        return x86_64_registers;
    if (strcmp(arch, "aarch64") == 0 || strcmp(arch, "arm64") == 0)
        return arm64_registers;
    return after_prefix(arch, "arm") ? arm_registers : (struct perf_registers){0};
}

void perf_frames_take_user_state(struct perf_frames *frames, struct cursor body, bool has_stack)
{
    struct cursor registers, stack = {0};
    uint64_t abi = cursor_fixed(&body, 8);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    cursor_take_array(&body, (uint64_t)__builtin_popcountll(frames->register_mask), 8, &registers);
    if (has_stack)
        cursor_take_array(&body, cursor_fixed(&body, 8), 1, &stack);
    uint64_t filled = stack.left ? cursor_fixed(&body, 8) : 0;
    stack.left = filled < stack.left ? (size_t)filled : stack.left;
    if (!body.failed) {
        frames->registers = registers;
        frames->is_unwindable = has_stack;
        frames->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
        frames->stack = has_stack ? stack : frames->stack;
    }
}

uint64_t perf_frames_register(const struct perf_frames *frames, uint64_t mask)
{
    struct cursor values = frames->registers;
    cursor_take(&values, 8 * (uint64_t)__builtin_popcountll(frames->register_mask & (mask - 1)));
    return frames->register_mask & mask ? cursor_fixed(&values, 8) : 0;
}

/* Markers among the addresses say whose the next ones are. Those of guests are left out. */
static struct callchain split_chain(const struct perf_frames *frames, address_list *addresses)
{
    struct callchain chain = {0};
    struct cursor entries = frames->chain;
    uint64_t context = 0;
    addresses->count = 0;
    vec_reserve(addresses, entries.left / 8 + 2);
    while (entries.left >= 8) {
        uint64_t entry = cursor_fixed(&entries, 8);
        bool is_kernel = context == PERF_CONTEXT_KERNEL && !chain.user_count;
        if (entry >= PERF_CONTEXT_MAX) {
            context = entry;
        } else if (entry && (is_kernel || context == PERF_CONTEXT_USER)) {
            vec_push(addresses, entry);
            ++*(is_kernel ? &chain.kernel_count : &chain.user_count);
        }
    }
    chain.kernel = addresses->items;
    chain.user = chain.kernel + chain.kernel_count;
    chain.truncated = addresses->count && addresses->count >= frames->most_frames;
    return chain;
}

static bool take_registers(const struct perf_frames *frames, struct snapshot *snapshot)
{
    enum { PC = 32, NONE };
    static const uint8_t x86_64[] = {0,    3,    2,    1,    4, 5, 6,  7,  PC, NONE, NONE, NONE,
                                     NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
    struct cursor values = frames->registers;
    bool is_x86 = perf_frames_registers(frames->arch).all == x86_64_registers.all;
    for (uint64_t mask = frames->register_mask; mask; mask &= mask - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(mask);
        unsigned number = !is_x86 ? bit : bit < COUNT_OF(x86_64) ? x86_64[bit] : NONE;
        uint64_t value = cursor_fixed(&values, 8);
        if (number < PC)
            snapshot->registers[number] = value;
        else if (number == PC)
            snapshot->pc = value;
    }
    snapshot->machine = is_x86 ? EM_X86_64 : EM_AARCH64;
    snapshot->is_32_bit = frames->is_32_bit;
    bool is_arm32 = !is_x86 && frames->is_32_bit;
    if (is_arm32 && !snapshot->pc)
        snapshot->pc = snapshot->registers[15];
    snapshot->stack_start = snapshot->registers[is_x86 ? 7 : is_arm32 ? 13 : 31];
    return snapshot->pc;
}

struct callchain perf_frames_unwind(const struct perf_frames *frames, struct symbols *symbols,
                                    int32_t pid, int64_t time_ns, address_list *scratch)
{
    struct callchain chain = split_chain(frames, scratch);
    struct perf_registers known = perf_frames_registers(frames->arch);
    chain.is_flat = frames->is_flat;
    if (frames->register_mask & known.link && frames->registers.left && chain.user_count &&
        !frames->is_unwindable) {
        /* Thumb code has no chain of frame pointers, and its addresses are odd. */
        scratch->items[chain.kernel_count + 1] =
            perf_frames_register(frames, known.link) & ~UINT64_C(1);
        chain.user_count = 2;
        chain.truncated = true;
    }
    if (!frames->is_unwindable || !known.all)
        return chain;
    struct snapshot snapshot = {
        .stack = frames->stack.at, .stack_size = frames->stack.left, .time_ns = time_ns};
    if (take_registers(frames, &snapshot))
        symbols_unwind(symbols, pid, &snapshot, &chain);
    return chain;
}
