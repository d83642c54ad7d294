#include "symbol/unwind/unwind.h"

#include "symbol/remapped.h"
#include "symbol/unwind/expression.h"

/* Registers are by their DWARF numbers. */
struct abi {
    unsigned machine;
    uint8_t sp, fp, link;
    bool call_pushes;      /* the return address; `link` is then the program counter */
    uint64_t address_mask; /* takes off a pointer authentication code */
};

static const struct abi x86_64 = {EM_X86_64, 7, 6, 16, true, UINT64_MAX};
static const struct abi arm64 = {EM_AARCH64, 31, 29, 30, false, (UINT64_C(1) << 48) - 1};

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

/* The dynamic linker starts with so much code, at most, that has no rule and no caller. */
#define ENTRY_BYTES 64

enum step { STEP_TAKEN, STEP_OUTERMOST, STEP_LOST };

struct walk {
    const struct abi *abi;
    const struct address_space *process;
    const struct snapshot *snapshot;
    uint64_t pc, registers[CFI_REGISTERS];
    bool interrupted; /* `pc` is where the frame stopped, and not a return address */
    bool chained;     /* the frame pointer came from a frame record */
};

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
    return walk->pc ? STEP_TAKEN : STEP_OUTERMOST;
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
    walk->registers[abi->sp] += abi->call_pushes ? 8 : 0;
    return true;
}

static enum step step_by_frame_pointer(struct walk *walk)
{
    const struct abi *abi = walk->abi;
    uint64_t record = walk->registers[abi->fp];
    if (!record && walk->chained)
        return STEP_OUTERMOST;
    if (record < walk->registers[abi->sp] || record % 8 ||
        !snapshot_read(walk->snapshot, record, &walk->registers[abi->fp]) ||
        !snapshot_read(walk->snapshot, record + 8, &walk->pc))
        return STEP_LOST;
    walk->pc &= abi->address_mask;
    walk->registers[abi->sp] = record + 16;
    walk->chained = true;
    return walk->pc ? STEP_TAKEN : STEP_OUTERMOST;
}

/* Leaves the frame, and says in `exact` whether its address was not that after a call. */
static enum step step(struct walk *walk, struct shelf *shelf, struct region *region, bool *exact)
{
    uint64_t address = walk->pc - !walk->interrupted;
    const struct origin *origin = remapped_origin(shelf, walk->process, region, address);
    struct image *image = origin_image(origin);
    if (image && image->machine != walk->abi->machine)
        return STEP_LOST;
    address -= origin->bias;
    const struct cfi_rule *rule = image ? cfi_rule(&image->cfi, address) : NULL;
    if (image && !rule && address - image->entry < ENTRY_BYTES)
        return STEP_OUTERMOST;
    enum step result = STEP_TAKEN;
    if (rule)
        result = step_by_rule(walk, rule);
    else if (!(walk->interrupted && origin->mapping.path && step_from_stub(walk)))
        result = step_by_frame_pointer(walk);
    walk->chained &= !rule;
    walk->interrupted = rule && rule->signal;
    *exact |= walk->interrupted;
    return result;
}

void unwind(struct shelf *shelf, const struct address_space *process,
            const struct snapshot *snapshot, uint64_t *addresses, struct callchain *chain)
{
    unsigned machine = snapshot->machine ? snapshot->machine : OWN_MACHINE;
    struct walk walk = {machine == EM_AARCH64 ? &arm64 : &x86_64, process, snapshot, snapshot->pc,
                        .interrupted = true};
    memcpy(walk.registers, snapshot->registers, sizeof(walk.registers));
    size_t count = 0;
    enum step result = STEP_TAKEN;
    while (result == STEP_TAKEN && count < SYMBOLS_MOST_FRAMES) {
        struct region *region = process_region(process, walk.pc - !walk.interrupted);
        if (!region && count)
            break;
        uint64_t pc = walk.pc;
        bool exact = walk.interrupted;
        result = region ? step(&walk, shelf, region, &exact) : STEP_LOST;
        /* Whoever names the chain takes 1 off all but the first. */
        addresses[count] = pc + (exact && count);
        count++;
    }
    chain->user = addresses;
    chain->user_count = count;
    chain->truncated = result != STEP_OUTERMOST;
}
