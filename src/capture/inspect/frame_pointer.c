/* A function's frame record lies above its variables, among which are the stale records of earlier
 * calls. Its own is the one whose return address follows a call to that very function. */
#include "capture/inspect/frame_pointer.h"

#ifdef __x86_64__

#include "base/util.h"
#include "capture/proc/proc.h"

#define FRAME_POINTER 6

/* Each costs a system call. */
#define MOST_TRIES 256
#define LOWEST_CODE 0x10000
#define HIGHEST_CODE (UINT64_C(1) << 47)
/* Without symbols, code this soon after a function's start is taken to be in it. */
#define UNNAMED_FUNCTION_BYTES 4096

#define CALL_RELATIVE 0xe8
static const uint8_t call_by_slot[] = {0xff, 0x15}, jump_by_slot[] = {0xff, 0x25};
#define OPERAND_BYTES 4
#define SLOT_INSTRUCTION_BYTES 6
/* A linker's stub may have endbr64 and a prefix before its jump. */
#define STUB_BYTES 11

/* Of the instruction that ends at `end` with the bytes at `operand`. */
static uint64_t target_of(uint64_t end, const uint8_t *operand)
{
    int32_t offset = 0;
    memcpy(&offset, operand, sizeof(offset));
    return end + (uint64_t)(int64_t)offset;
}

static uint64_t read_slot(int32_t tid, uint64_t address)
{
    uint64_t value = 0;
    proc_read_memory(tid, address, &value, sizeof(value));
    return value;
}

/* The function that the call before this address leads to; 0 if it is none, or through a register.
 */
static uint64_t callee_of(int32_t tid, uint64_t return_address)
{
    uint8_t call[SLOT_INSTRUCTION_BYTES], stub[STUB_BYTES] = {0};
    if (proc_read_memory(tid, return_address - sizeof(call), call, sizeof(call)) != sizeof(call))
        return 0;
    uint64_t target = target_of(return_address, call + sizeof(call) - OPERAND_BYTES);
    if (memcmp(call, call_by_slot, sizeof(call_by_slot)) == 0)
        return read_slot(tid, target);
    if (call[1] != CALL_RELATIVE)
        return 0;
    proc_read_memory(tid, target, stub, sizeof(stub));
    const uint8_t *jump =
        memmem(stub, sizeof(stub) - OPERAND_BYTES, jump_by_slot, sizeof(jump_by_slot));
    return jump
               ? read_slot(tid, target_of(target + (uint64_t)(jump - stub) + SLOT_INSTRUCTION_BYTES,
                                          jump + sizeof(jump_by_slot)))
               : target;
}

static const char *function_at(struct symbols *symbols, int32_t pid, uint64_t address)
{
    const struct stack *stack =
        symbols_stack(symbols, pid, &(struct callchain){.user = &address, .user_count = 1});
    return stack ? stack->frames[stack->count - 1]->symbol : NULL;
}

static bool is_in_function(struct symbols *symbols, int32_t pid, uint64_t address, uint64_t start)
{
    if (!start || start > address)
        return false;
    const char *name = function_at(symbols, pid, address);
    return name == function_at(symbols, pid, start) &&
           (name || address - start < UNNAMED_FUNCTION_BYTES);
}

void frame_pointer_recover(struct symbols *symbols, int32_t pid, int32_t tid,
                           struct snapshot *snapshot, struct callchain *chain)
{
    size_t known = chain->user_count;
    uint64_t lost_at = chain->user[known - 1] - (known > 1), record[2];
    size_t offset = snapshot->registers[STACK_POINTER] - snapshot->stack_start;
    for (int tries = 0; tries < MOST_TRIES && offset + sizeof(record) <= snapshot->stack_size;
         offset += sizeof(*record)) {
        memcpy(record, snapshot->stack + offset, sizeof(record));
        uint64_t caller = record[1];
        if (caller < LOWEST_CODE || caller >= HIGHEST_CODE ||
            caller - snapshot->stack_start < snapshot->stack_size)
            continue;
        tries++;
        if (is_in_function(symbols, pid, lost_at, callee_of(tid, caller))) {
            snapshot->registers[FRAME_POINTER] = snapshot->stack_start + offset;
            symbols_unwind(symbols, pid, snapshot, chain);
            return;
        }
    }
}

#else

void frame_pointer_recover(struct symbols *symbols, int32_t pid, int32_t tid,
                           struct snapshot *snapshot, struct callchain *chain)
{
}

#endif
