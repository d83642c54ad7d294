#include "symbol/unwind/go_frame.h"

/* No function has set up its frame and switched stacks within so many bytes. */
#define PROLOGUE_BYTES 16
#define SIGNAL_STACK_OFFSET 16 /* of uc_stack, in a ucontext_t */

static bool is(const struct go_function *function, const char *name)
{
    return strcmp(function->name, name) == 0;
}

/* With a link register, the return address is at the bottom of the frame, and the frame pointer
 * below that. */
static enum step leave_frame(struct walk *walk, uint32_t size)
{
    const struct abi *abi = walk->abi;
    uint64_t *sp = &walk->registers[abi->sp];
    uint64_t slot = *sp + (abi->call_pushes ? size : 0), caller = walk->registers[abi->link];
    if (abi->call_pushes || size ? !snapshot_read(walk->snapshot, slot, &caller)
                                 : !walk->interrupted)
        return STEP_LOST;
    uint64_t fp = 0;
    if (size && snapshot_read(walk->snapshot, slot - abi->word_bytes, &fp))
        walk->registers[abi->fp] = fp;
    *sp += size + (abi->call_pushes ? abi->word_bytes : 0U);
    walk->pc = caller & abi->address_mask;
    walk->interrupted = false;
    return STEP_TAKEN;
}

/* A signal's handler has made it look as if the interrupted code had called the function. */
static enum step leave_injected_call(struct walk *walk)
{
    const struct abi *abi = walk->abi;
    walk->interrupted = true;
    if (abi->call_pushes)
        return STEP_TAKEN;
    uint64_t sp = walk->registers[abi->sp];
    walk->registers[abi->sp] += abi == &abi_arm64 ? 16 : abi->word_bytes;
    return snapshot_read(walk->snapshot, sp, &walk->registers[abi->link]) ? STEP_TAKEN : STEP_LOST;
}

/* The handler has a stack of its own, so the copy seldom has more of the interrupted code than the
 * registers that the kernel saved. A handler of C's may have called this one, with no such frame.
 */
static enum step leave_signal_handler(struct walk *walk)
{
    const struct abi *abi = walk->abi;
    bool is_x86 = abi == &abi_x86_64;
    uint64_t sp = walk->registers[abi->sp], context = sp + (is_x86 ? 0 : 128), start = 0, size = 0;
    const struct {
        uint64_t offset, *value;
    } fields[] = {{SIGNAL_STACK_OFFSET, &start},
                  {SIGNAL_STACK_OFFSET + 16, &size},
                  {is_x86 ? 120 : 416, &walk->registers[abi->fp]},
                  {is_x86 ? 168 : 424, &walk->registers[abi->link]},
                  {is_x86 ? 160 : 432, &walk->registers[abi->sp]},
                  {is_x86 ? 168 : 440, &walk->pc}};
    for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
        if (!snapshot_read(walk->snapshot, context + fields[i].offset, fields[i].value))
            return STEP_LOST;
    walk->interrupted = true;
    return abi->word_bytes == 8 && sp - start < size ? STEP_TAKEN : STEP_LOST;
}

/* Only the frame pointer tells where the frame is, and it may be on a goroutine's stack. That will
 * have moved on by the time that we could read it. */
static enum step leave_switch(struct walk *walk, const struct go_function *function, uint32_t size)
{
    const struct abi *abi = walk->abi;
    bool loses_frame_pointer = !abi->call_pushes && is(function, "runtime.asmcgocall");
    if (!size || abi->word_bytes != 8 || loses_frame_pointer)
        return STEP_LOST;
    uint64_t sp = walk->registers[abi->fp] + abi->word_bytes - (abi->call_pushes ? size : 0);
    if (sp < walk->registers[abi->sp])
        return STEP_OTHER_STACK;
    walk->registers[abi->sp] = sp;
    return leave_frame(walk, size) == STEP_TAKEN ? STEP_TAKEN : STEP_OTHER_STACK;
}

/* One that has a frame does so only between its prologue and its epilogue. */
static bool may_have_switched(const struct pclntab *table, const struct go_function *function,
                              uint64_t address, int32_t size)
{
    uint64_t body = function->entry + PROLOGUE_BYTES;
    return pclntab_frame_size(table, function, body) > 0 ? size && address >= body
                                                         : address != function->entry;
}

enum step go_frame_step(struct walk *walk, const struct go_function *function, uint64_t address)
{
    bool is_handler = function->is_outermost && is(function, "runtime.sigtramp");
    /* After mcall the goroutine is parked, and the scheduler works for nobody. */
    if ((function->is_outermost && !is_handler) ||
        (function->writes_sp && is(function, "runtime.mcall")))
        return STEP_OUTERMOST;
    const struct pclntab *table = &walk->image->go.table;
    int32_t size = pclntab_frame_size(table, function, address);
    if (size < 0)
        return STEP_LOST;
    /* A call from C has a frame on the goroutine's stack too, made to be unwound. */
    if (function->writes_sp &&
        (walk->interrupted ? may_have_switched(table, function, address, size)
                           : !is(function, "runtime.cgocallback")))
        return leave_switch(walk, function, (uint32_t)size);
    if (leave_frame(walk, (uint32_t)size) != STEP_TAKEN)
        return STEP_LOST;
    if (is_handler)
        return leave_signal_handler(walk);
    bool is_injected =
        function->id && (is(function, "runtime.asyncPreempt") || is(function, "runtime.sigpanic"));
    return is_injected ? leave_injected_call(walk) : STEP_TAKEN;
}
