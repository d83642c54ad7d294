#include "symbol/unwind/unwind.h"

#include <dwarf.h>

#include "symbol/remapped.h"
#include "symbol/runtimes/recognition.h"
#include "symbol/unwind/arm.h"
#include "symbol/unwind/expression.h"
#include "symbol/unwind/go_frame.h"

const struct abi abi_x86_64 = {EM_X86_64, 7, 6, 16, 8, true, UINT64_MAX};
const struct abi abi_arm64 = {EM_AARCH64, 31, 29, 30, 8, false, (UINT64_C(1) << 48) - 1};
static const struct abi x86_32 = {EM_386, 4, 5, 8, 4, true, UINT32_MAX};
static const struct abi arm32 = {EM_ARM, ARM_SP, ARM_FP, ARM_LR, 4, false, UINT32_MAX - 1};

#if defined(__aarch64__) || defined(__arm__)
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

/* The dynamic linker starts with so much code, at most, that has no rule and no caller. */
#define ENTRY_BYTES 64
/* Code without rules is believed to keep only the registers that it saves above its record. */
#define MOST_ABOVE_RECORD 160

/* On arm64 a frame record may be anywhere in its frame, so to follow one gives only a bound for the
 * caller's stack pointer. The caller's own record tells where its frame is. */
static uint64_t cfa_by_record(const struct walk *walk, const struct cfi_rule *rule, uint64_t least)
{
    for (size_t i = 0; i < rule->saved_count; i++) {
        const struct cfi_op *ops = rule->ops + rule->saved[i].first;
        if (rule->saved[i].target == walk->abi->fp && rule->saved[i].count == 2 &&
            ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst) {
            uint64_t cfa = walk->registers[walk->abi->fp] - ops[1].number;
            return cfa - least <= MOST_ABOVE_RECORD ? cfa : least;
        }
    }
    return least;
}

static enum step step_by_rule(struct walk *walk, const struct cfi_rule *rule)
{
    const struct abi *abi = walk->abi;
    uint64_t callee[CFI_REGISTERS];
    if (rule->outermost)
        return STEP_OUTERMOST;
    if (abi->call_pushes)
        walk->registers[abi->link] = walk->pc;
    memcpy(callee, walk->registers, sizeof(callee));
    struct expression_context context = {walk->snapshot, callee, rule};
    if (!expression_find_cfa(&context))
        return STEP_LOST;
    if (abi == &abi_arm64 && walk->chained)
        context.cfa = cfa_by_record(walk, rule, context.cfa);

    walk->registers[abi->sp] = context.cfa;
    bool returns = walk->interrupted && !abi->call_pushes;
    for (size_t i = 0; i < rule->saved_count; i++) {
        /* One that cannot be read is below the stack pointer: an epilogue has restored it. */
        uint8_t target = rule->saved[i].target;
        bool restored = expression_restore(&context, &rule->saved[i], &walk->registers[target]);
        if (target == rule->return_register)
            returns = restored || (returns && context.cfa == callee[abi->sp]);
    }
    bool progress = rule->signal || walk->interrupted || walk->registers[abi->sp] > callee[abi->sp];
    if (!returns || !progress)
        return STEP_LOST;
    walk->pc = walk->registers[rule->return_register] & abi->address_mask;
    walk->is_thumb = walk->registers[rule->return_register] & 1;
    /* Most of ARM's rules are inferred, so there a zero does not show that the stack is whole. */
    return walk->pc ? STEP_TAKEN : abi == &arm32 ? STEP_LOST : STEP_OUTERMOST;
}

/* System call stubs without rules, such as glibc's clone and Go's, have no frame either. */
static bool step_from_stub(struct walk *walk)
{
    const struct abi *abi = walk->abi;
    uint64_t caller = walk->registers[abi->link];
    if (abi->call_pushes && !snapshot_read(walk->snapshot, walk->registers[abi->sp], &caller))
        return false;
    caller &= abi->address_mask;
    if (!process_region(walk->process, caller - 1))
        return false;
    walk->pc = caller;
    walk->registers[abi->sp] += abi->call_pushes ? abi->word_bytes : 0;
    return true;
}

/* i386 calls the kernel from a vdso that a 64-bit process cannot load. That call pushes ecx, edx
 * and ebp, and the kernel reports the same values for them. */
static bool step_from_vsyscall(struct walk *walk)
{
    static const uint8_t pushed[] = {5, 2, 1};
    uint64_t sp = walk->registers[x86_32.sp], word = 0;
    for (size_t i = 0; i < sizeof(pushed); i++, sp += 4)
        if (!snapshot_read(walk->snapshot, sp, &word) || word != walk->registers[pushed[i]])
            return false;
    walk->registers[x86_32.sp] = sp;
    return step_from_stub(walk);
}

enum step walk_by_frame_pointer(struct walk *walk)
{
    const struct abi *abi = walk->abi;
    uint64_t record = walk->registers[abi->fp];
    if (!record && walk->chained)
        return STEP_OUTERMOST;
    if (record < walk->registers[abi->sp] || record & (abi->word_bytes - 1) ||
        !snapshot_read(walk->snapshot, record, &walk->registers[abi->fp]) ||
        !snapshot_read(walk->snapshot, record + abi->word_bytes, &walk->pc))
        return STEP_LOST;
    walk->pc &= abi->address_mask;
    walk->registers[abi->sp] = record + 2 * (uint64_t)abi->word_bytes;
    walk->chained = true;
    return walk->pc ? STEP_TAKEN : STEP_OUTERMOST;
}

/* Compilers agree on no layout for the frame records of 32-bit ARM. */
static enum step step_without_rule(struct walk *walk, const char *path)
{
    if (walk->abi == &arm32)
        return STEP_LOST;
    if (walk->interrupted && path) {
        bool is_vdso_32 = walk->abi == &x86_32 && strcmp(path, "[vdso]") == 0;
        if ((is_vdso_32 && step_from_vsyscall(walk)) || step_from_stub(walk))
            return STEP_TAKEN;
    }
    return walk_by_frame_pointer(walk);
}

/* Leaves the frame, and says in `exact` whether its address was not that after a call. */
static enum step step(struct walk *walk, const struct origin *origin, bool *exact)
{
    uint64_t address = walk->pc - !walk->interrupted - origin->bias;
    struct image *image = walk->image;
    if (image && image->machine != walk->abi->machine)
        return STEP_LOST;
    struct go_function function;
    if (image && pclntab_find(&image->go.table, address, &function))
        return go_frame_step(walk, &function, address);
    bool is_arm = image && walk->abi == &arm32;
    uint32_t arm_address = (uint32_t)(walk->interrupted ? address : address + 1 + walk->is_thumb);
    if (is_arm && !walk->interrupted && !arm_is_return_address(&image->cfi.arm, arm_address))
        return STEP_NO_FRAME;
    const struct cfi_rule *rule = image ? cfi_rule(&image->cfi, address) : NULL;
    if (image && !rule && address - image->entry < ENTRY_BYTES)
        return STEP_OUTERMOST;
    if (is_arm && !rule)
        rule = cfi_arm_rule(&image->cfi, &image->functions, arm_address, walk->interrupted);
    enum step result =
        rule ? step_by_rule(walk, rule) : step_without_rule(walk, origin->mapping.path);
    walk->chained &= !rule;
    walk->interrupted = rule && rule->signal;
    *exact |= walk->interrupted;
    return result;
}

static void begin(struct walk *walk)
{
    /* x86-64's number for each of i386's registers. */
    static const uint8_t wide_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    const struct snapshot *snapshot = walk->snapshot;
    bool is_arm = (snapshot->machine ? snapshot->machine : OWN_MACHINE) == EM_AARCH64;
    if (!snapshot->is_32_bit) {
        walk->abi = is_arm ? &abi_arm64 : &abi_x86_64;
        memcpy(walk->registers, snapshot->registers, sizeof(walk->registers));
        return;
    }
    walk->abi = is_arm ? &arm32 : &x86_32;
    walk->pc &= walk->abi->address_mask;
    for (size_t i = 0; i < (is_arm ? ARM_PC : sizeof(wide_numbers)); i++)
        walk->registers[i] = (uint32_t)snapshot->registers[is_arm ? i : wide_numbers[i]];
}

static enum step offer(struct walk *walk, struct runtime *runtime, const struct stack **frames)
{
    if (!runtime || !runtime->class->step || walk->snapshot->is_32_bit)
        return STEP_DECLINED;
    enum step result = runtime->class->step(runtime, walk, frames);
    walk->interrupted &= result == STEP_DECLINED;
    return result;
}

/* Where the walk's frame is among those that the kernel found, or past them. */
static size_t place_in_chain(const struct walk *walk, const struct callchain *chain)
{
    const struct snapshot *snapshot = walk->snapshot;
    uint64_t record = snapshot->registers[walk->abi->fp];
    size_t at = 0;
    /* On arm64 Go's innermost record is below the stack pointer, and so not in a sample's copy. But
     * each of Go's callers has one, so the kernel has its address. */
    if (!walk->abi->call_pushes && record == snapshot->stack_start - walk->abi->word_bytes) {
        while (at < chain->user_count && chain->user[at] != walk->pc)
            at++;
        return at;
    }
    for (; at < chain->user_count && record != walk->registers[walk->abi->fp]; at++)
        if (!snapshot_read(snapshot, record, &record))
            return chain->user_count;
    return at;
}

/* Goes on with the callers that the kernel found by frame pointers, when it copied the stack. Go
 * keeps such a chain across its stacks. */
static enum step follow_chain(struct walk *walk, uint64_t bias, const struct callchain *chain,
                              struct unwound *out)
{
    size_t at = place_in_chain(walk, chain);
    struct go_function function = {0};
    while (!function.is_outermost && ++at < chain->user_count &&
           walk->depth < SYMBOLS_MOST_FRAMES &&
           pclntab_find(&walk->image->go.table, chain->user[at] - 1 - bias, &function)) {
        out->named[walk->depth] = NULL;
        out->addresses[walk->depth++] = chain->user[at];
    }
    return function.is_outermost ? STEP_OUTERMOST : STEP_LOST;
}

void unwind(struct image_cache *image_cache, struct address_space *process,
            const struct snapshot *snapshot, struct unwound *out, struct callchain *chain)
{
    struct walk walk = {NULL, process, snapshot, snapshot->pc, .interrupted = true};
    struct runtime *runtime = recognition_open(process);
    begin(&walk);
    enum step result = STEP_TAKEN;
    while (result == STEP_TAKEN && walk.depth < SYMBOLS_MOST_FRAMES) {
        uint64_t pc = walk.pc, bias = 0;
        bool exact = walk.interrupted;
        struct region *region = process_region(process, pc - !exact);
        if (!region && walk.depth)
            break;
        out->named[walk.depth] = NULL;
        result = STEP_LOST;
        if (region) {
            const struct origin *origin =
                remapped_origin(image_cache, process, region, pc - !exact);
            walk.image = origin_image(origin);
            bias = origin->bias;
            result = offer(&walk, runtime, &out->named[walk.depth]);
            if (result == STEP_DECLINED)
                result = step(&walk, origin, &exact);
        }
        /* Whoever names the chain takes 1 off all but the first. */
        out->addresses[walk.depth] = pc + (exact && walk.depth);
        walk.depth += result != STEP_NO_FRAME;
        if (result == STEP_OTHER_STACK)
            result = follow_chain(&walk, bias, chain, out);
    }
    chain->user = out->addresses;
    chain->named = runtime ? out->named : NULL;
    chain->user_count = walk.depth;
    chain->truncated = result != STEP_OUTERMOST;
    chain->is_damaged = result == STEP_DAMAGED;
}
