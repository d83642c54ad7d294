#include "symbol/runtimes/hotspot/stack_walk.h"

#include "base/util.h"
#include "symbol/runtimes/hotspot/methods.h"
#include "symbol/runtimes/hotspot/sites.h"

#define WORD INT64_C(8)
/* In an interpreter's frame, from its frame pointer. */
#define SENDER_SP_SLOT (-1 * WORD)
#define METHOD_SLOT (-3 * WORD)
/* How far a stub, or the slow path of a barrier, is believed to have moved the stack pointer. */
#define MOST_PUSHED_BYTES 512
#define X86_RAX 0

/* The interpreter's registers, and the slot in which it saves its bytecode pointer over a call. */
struct interpreter {
    uint8_t bcp, method, sender_sp;
    int64_t bcp_slot;
};

static struct interpreter interpreter_of(const struct jvm *jvm, const struct walk *walk)
{
    if (walk->abi->call_pushes)
        return (struct interpreter){13, 3, 13, -8 * WORD};
    return (struct interpreter){22, 12, jvm->layout.major >= 20 ? 19 : 13, -9 * WORD};
}

/* A frame. Its `sp` is as its own code had it, before an adapter made room for arguments. */
struct position {
    uint64_t pc, sp, fp;
};

/* 0 if it is not in the copy. */
static uint64_t stack_word(const struct walk *walk, uint64_t base, int64_t offset)
{
    uint64_t word = 0;
    return snapshot_read(walk->snapshot, base + (uint64_t)offset, &word) ? word : 0;
}

static bool is_past_copy(const struct walk *walk, uint64_t address)
{
    return address - walk->snapshot->stack_start >= walk->snapshot->stack_size;
}

static uint64_t return_address(const struct walk *walk, uint64_t base, int64_t offset)
{
    return stack_word(walk, base, offset) & walk->abi->address_mask;
}

static struct position by_shape(const struct walk *walk, struct position at,
                                struct frame_shape shape)
{
    const struct abi *abi = walk->abi;
    uint64_t sp = at.sp + shape.bytes;
    if (!shape.is_known)
        return (struct position){0};
    return (struct position){shape.has_saved_fp || abi->call_pushes
                                 ? return_address(walk, sp, -WORD)
                                 : walk->registers[abi->link] & abi->address_mask,
                             sp, shape.has_saved_fp ? stack_word(walk, sp, -2 * WORD) : at.fp};
}

static struct position by_frame_record(const struct walk *walk, struct position at)
{
    if (at.fp < at.sp)
        return (struct position){0};
    return (struct position){return_address(walk, at.fp, WORD), at.fp + 2 * WORD,
                             stack_word(walk, at.fp, 0)};
}

static struct position caller_of_interpreted(const struct walk *walk, struct position at)
{
    struct position caller = by_frame_record(walk, at);
    uint64_t sp = stack_word(walk, at.fp, SENDER_SP_SLOT);
    /* An interpreted caller's may be lower: a method handle's linker pops an argument, and on arm64
     * the callee takes over what its caller had in reserve. */
    caller.sp = sp > caller.sp ? sp : caller.sp;
    return caller;
}

static struct java_method *interpreted_method(struct jvm *jvm, const struct walk *walk,
                                              struct position at, uint64_t bcp)
{
    return at.fp < at.sp ? NULL : jvm_method_at(jvm, stack_word(walk, at.fp, METHOD_SLOT), bcp);
}

static uint64_t saved_bcp(const struct jvm *jvm, const struct walk *walk, struct position at)
{
    return stack_word(walk, at.fp, interpreter_of(jvm, walk).bcp_slot);
}

static struct code_site site_of_call(struct jvm *jvm, const struct walk *walk, struct blob *blob,
                                     struct position at)
{
    if (at.pc == blob->deopt_handlers[0] || at.pc == blob->deopt_handlers[1])
        at.pc = return_address(walk, at.sp, blob->original_pc_slot);
    if (at.pc < blob->code || at.pc >= blob->end)
        return (struct code_site){0};
    return jvm_site(jvm, walk->abi, blob, at.pc, false);
}

/* Whether a frame can be waiting for a call there, and so can its next `callers`, as far as the
 * copy goes. A stack is full of the return addresses of calls that are over. */
static bool is_calling(struct jvm *jvm, const struct walk *walk, struct position at, int callers)
{
    for (;; callers--) {
        if (at.pc == jvm->call_stub_return)
            return at.fp >= at.sp;
        if (!jvm_heap_of(jvm, at.pc))
            return process_region(walk->process, at.pc) &&
                   jvm_follows_call(&jvm->runtime.target, walk->abi, at.pc);
        struct blob *blob = jvm_blob(jvm, at.pc);
        if (!blob)
            return false;
        if (blob->kind == BLOB_INTERPRETER)
            return interpreted_method(jvm, walk, at, saved_bcp(jvm, walk, at));
        struct code_site site = site_of_call(jvm, walk, blob, at);
        if (!site.can_be_returned_to || !callers || !site.shape.is_known)
            return site.can_be_returned_to;
        at = by_shape(walk, at, site.shape);
        if (is_past_copy(walk, at.sp - WORD))
            return true;
    }
}

static enum step move(struct walk *walk, struct position caller)
{
    walk->pc = caller.pc;
    walk->registers[walk->abi->sp] = caller.sp;
    walk->registers[walk->abi->fp] = caller.fp;
    walk->chained = false;
    return STEP_TAKEN;
}

/* To the first of them that bears a closer look. */
static bool move_to_any(struct jvm *jvm, struct walk *walk, const struct position *callers,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (callers[i].sp >= walk->registers[walk->abi->sp] && is_calling(jvm, walk, callers[i], 2))
            return move(walk, callers[i]) == STEP_TAKEN;
    return false;
}

static enum step move_if_calling(struct jvm *jvm, struct walk *walk, struct position caller)
{
    return is_calling(jvm, walk, caller, 0) ? move(walk, caller) : STEP_LOST;
}

/* A method's entry has the method and its caller's sp in registers until the frame is built. On x86
 * it holds the return address in rax while it makes room for the locals. */
static bool step_from_entry(struct jvm *jvm, struct walk *walk, struct position at,
                            const struct stack **frames)
{
    struct interpreter interpreter = interpreter_of(jvm, walk);
    const uint64_t *registers = walk->registers;
    uint64_t sp = registers[interpreter.sender_sp];
    bool is_building = at.fp >= at.sp && at.fp - at.sp < (uint64_t)-interpreter.bcp_slot;
    if (!is_building && (sp < at.sp || is_past_copy(walk, sp - WORD)))
        return false;
    struct java_method *method = jvm_method(jvm, registers[interpreter.method]);
    struct position record = by_frame_record(walk, at);
    struct position building[] = {at.fp > at.sp ? caller_of_interpreted(walk, at)
                                                : (struct position){record.pc, sp, record.fp}};
    struct position arriving[] = {{by_shape(walk, at, jvm_no_frame(walk->abi)).pc, sp, at.fp},
                                  {registers[X86_RAX], sp, at.fp}};
    if (!method || !(is_building ? move_to_any(jvm, walk, building, 1)
                                 : move_to_any(jvm, walk, arriving, 1 + walk->abi->call_pushes)))
        return false;
    *frames = jvm_interpreted_frame(jvm, method, method->code);
    return true;
}

/* On x86 a return takes the frame down first, and keeps its caller's sp in rbx. The frame pointer
 * is then the caller's, which says nothing of compiled code. */
static bool step_from_return(struct jvm *jvm, struct walk *walk, struct position at)
{
    struct interpreter interpreter = interpreter_of(jvm, walk);
    uint64_t sp = walk->registers[interpreter.method];
    struct position callers[] = {{return_address(walk, at.sp, 0), sp, at.fp},
                                 {walk->registers[interpreter.bcp], sp, at.fp}};
    return walk->abi->call_pushes && !is_past_copy(walk, sp) &&
           move_to_any(jvm, walk, callers, COUNT_OF(callers));
}

static enum step step_interpreted(struct jvm *jvm, struct walk *walk, struct blob *blob,
                                  struct position at, const struct stack **frames)
{
    struct interpreter interpreter = interpreter_of(jvm, walk);
    uint64_t bcp = walk->registers[interpreter.bcp];
    bool is_built = at.fp + (uint64_t)interpreter.bcp_slot >= at.sp;
    struct java_method *method = NULL;
    if (walk->interrupted) {
        *frames = jvm_site(jvm, walk->abi, blob, blob->code, false).frames;
        method = is_built ? interpreted_method(jvm, walk, at, bcp) : NULL;
        if ((!method || !method->code_size) &&
            (step_from_entry(jvm, walk, at, frames) || step_from_return(jvm, walk, at)))
            return STEP_TAKEN;
    }
    if (!method && is_built) {
        bcp = saved_bcp(jvm, walk, at);
        method = interpreted_method(jvm, walk, at, bcp);
    }
    if (!method)
        return walk->interrupted ? STEP_LOST : STEP_NO_FRAME;
    *frames = jvm_interpreted_frame(jvm, method, bcp);
    return move_if_calling(jvm, walk, caller_of_interpreted(walk, at));
}

/* For a frame whose size is not as recorded. */
static bool step_by_search(struct jvm *jvm, struct walk *walk, const struct blob *blob,
                           struct position at)
{
    /* An adapter holds the return address in rax while it moves the arguments. */
    const uint64_t *registers = walk->registers;
    if (blob->kind == BLOB_FRAMELESS) {
        struct position callers[] = {
            {return_address(walk, at.sp, 0), registers[interpreter_of(jvm, walk).sender_sp], at.fp},
            {registers[X86_RAX], at.sp, at.fp},
            {registers[X86_RAX], registers[interpreter_of(jvm, walk).sender_sp], at.fp}};
        return walk->abi->call_pushes && move_to_any(jvm, walk, callers, COUNT_OF(callers));
    }
    /* The stub of a method's entry barrier has one more word before its frame record. */
    struct position record = by_frame_record(walk, at);
    struct position callers[] = {
        record,
        {return_address(walk, at.fp, 2 * WORD), record.sp + WORD, record.fp},
        by_shape(walk, at, jvm_no_frame(walk->abi))};
    if (blob->kind != BLOB_COMPILED)
        return move_to_any(jvm, walk, callers, 2 + walk->interrupted);
    /* Registers that it has pushed lie below its frame, so no return address does. */
    for (uint32_t pushed = WORD; pushed <= MOST_PUSHED_BYTES; pushed += WORD) {
        struct position caller =
            by_shape(walk, at, (struct frame_shape){true, blob->frame_bytes + pushed, true});
        if (jvm_heap_of(jvm, caller.pc) && move_to_any(jvm, walk, &caller, 1))
            return true;
    }
    return false;
}

enum step jvm_step(struct jvm *jvm, struct walk *walk, const struct stack **frames)
{
    struct position at = {walk->pc, walk->registers[walk->abi->sp], walk->registers[walk->abi->fp]};
    if (at.pc == jvm->call_stub_return && !walk->interrupted) {
        *frames = jvm->call_stub;
        return walk_by_frame_pointer(walk);
    }
    struct blob *blob = jvm_blob(jvm, at.pc);
    if (!blob)
        return STEP_DAMAGED;
    if (blob->kind == BLOB_INTERPRETER)
        return step_interpreted(jvm, walk, blob, at, frames);
    struct code_site site = walk->interrupted ? jvm_site(jvm, walk->abi, blob, at.pc, true)
                                              : site_of_call(jvm, walk, blob, at);
    *frames = site.frames;
    if (!site.frames)
        return STEP_DAMAGED;
    struct position caller = by_shape(walk, at, site.shape);
    if (site.shape.is_known && is_past_copy(walk, caller.sp - WORD) && site.shape.bytes)
        return STEP_LOST;
    /* A stub's frame may be half built anywhere. */
    bool is_doubtful = walk->interrupted && !blob->method;
    if (is_calling(jvm, walk, caller, is_doubtful ? 2 : 0))
        return move(walk, caller);
    return step_by_search(jvm, walk, blob, at) ? STEP_TAKEN : STEP_LOST;
}
