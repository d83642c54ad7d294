/* The frames of V8, which runs Node.js. They are chained by the frame pointer. Below it, a
 * function's frame has its context and its closure, and one that is not optimised also its
 * bytecode; any other frame has a marker of its type there. The interpreter and the other builtins
 * are in V8's image, without unwinding rules. */
#include "base/util.h"
#include "symbol/runtimes/v8/code_cache.h"
#include "symbol/runtimes/v8/prologue.h"

#define MOST_MARKER 128
#define MOST_BUILTIN_ADDRESSES 4096

struct v8 {
    struct runtime runtime;
    struct v8_heap heap;
    struct v8_code_cache cache;
    struct map prologues;   /* of builtins */
    struct map interpreter; /* whether an address is in it, where that is known */
};

static enum runtime_state open_v8(struct runtime *runtime)
{
    struct v8 *v8 = (struct v8 *)runtime;
    v8->heap.target = &runtime->target;
    return v8_layout_read(runtime, &v8->heap.at);
}

/* 0 if it was not copied, or has not been pushed yet. */
static uint64_t slot(const struct walk *walk, int64_t offset)
{
    uint64_t address = walk->registers[walk->abi->fp] + (uint64_t)offset, word = 0;
    if (address >= walk->registers[walk->abi->sp])
        snapshot_read(walk->snapshot, address, &word);
    return word;
}

/* The type of the frame; 0 for a function's. */
static int marker_of(const struct v8 *v8, const struct walk *walk)
{
    uint64_t word = slot(walk, v8->heap.at.frame_marker);
    return word < MOST_MARKER && !(word & V8_TAG) ? (int)word >> 1 : 0;
}

static struct v8_clues clues_of(const struct v8 *v8, const struct walk *walk)
{
    return (struct v8_clues){slot(walk, v8->heap.at.frame_closure),
                             slot(walk, v8->heap.at.frame_feedback), walk->snapshot->time_ns};
}

static const struct stack *stub(const struct v8 *v8, const char *name)
{
    struct frame frame = {FRAME_JIT, name, "[jit]", .is_system = true};
    return stack_intern(v8->runtime.target.strings, &frame, 1);
}

/* It holds the place of a function whose code and closure have both gone, so that its time does
 * not count for its caller. */
static const struct stack *unknown_function(const struct v8 *v8)
{
    struct frame frame = {FRAME_JIT, "<unknown>", "[jit]", .file = "[jit]"};
    return stack_intern(v8->runtime.target.strings, &frame, 1);
}

/* The interpreter saves its offset in the frame only for a call. */
static int64_t bytecode_offset(const struct v8 *v8, const struct walk *walk, uint64_t bytecode)
{
    const struct v8_layout *at = &v8->heap.at;
    const uint64_t *registers = walk->snapshot->registers;
    int64_t offset = v8_integer(slot(walk, at->frame_offset));
    if (walk->depth == 1 && registers[walk->abi->fp] == walk->registers[walk->abi->fp] &&
        registers[(size_t)at->bytecode_register % COUNT_OF(walk->snapshot->registers)] == bytecode)
        offset =
            (int32_t)registers[(size_t)at->offset_register % COUNT_OF(walk->snapshot->registers)];
    return offset - (at->bytecode_data - V8_TAG);
}

static bool is_builtins_frame(const struct v8 *v8, const struct walk *walk)
{
    uint64_t shared = v8_closure_shared(&v8->heap, slot(walk, v8->heap.at.frame_closure));
    return shared && v8_integer(v8_field(&v8->heap, shared, v8->heap.at.shared_data)) >= 0;
}

static void remember_interpreter(struct v8 *v8, const struct walk *walk, bool is_in)
{
    if (v8->interpreter.count < MOST_BUILTIN_ADDRESSES)
        map_put(&v8->interpreter, walk->pc)->number = is_in;
}

/* Some builtins have frames like a function's, where an old pointer to a bytecode may lie. So the
 * closure has to agree, until that has shown the address to be in the interpreter. */
static const struct stack *name_by_bytecode(struct v8 *v8, const struct walk *walk)
{
    const struct v8_heap *heap = &v8->heap;
    uint64_t bytecode = slot(walk, heap->at.frame_bytecode);
    uint64_t closure = slot(walk, heap->at.frame_closure);
    const struct map_entry *known = map_find(&v8->interpreter, walk->pc);
    if (!v8_is_pointer(bytecode) || (known && !known->number))
        return NULL;
    if (!known && v8_shared_bytecode(heap, v8_closure_shared(heap, closure)) != bytecode) {
        if (is_builtins_frame(v8, walk) && v8_type(heap, bytecode) != heap->at.bytecode_type)
            remember_interpreter(v8, walk, false);
        return NULL;
    }
    if (!known && v8_integer(slot(walk, heap->at.frame_offset)) > 0)
        remember_interpreter(v8, walk, true);
    struct v8_code *code = v8_cached_bytecode(heap, &v8->cache, bytecode);
    if (!code)
        return unknown_function(v8);
    int64_t offset = bytecode_offset(v8, walk, bytecode);
    const struct stack *frames =
        v8_cached_frames(heap, &v8->cache, code, clues_of(v8, walk),
                         (uint64_t)offset < code->size ? offset : -1, false);
    return frames ? frames : unknown_function(v8);
}

/* Of a frame whose code is not known. */
static const struct stack *name_by_slots(struct v8 *v8, const struct walk *walk)
{
    if (marker_of(v8, walk) || !v8_is_pointer(slot(walk, v8->heap.at.frame_closure)))
        return NULL;
    const struct stack *frames = name_by_bytecode(v8, walk);
    return frames || is_builtins_frame(v8, walk) ? frames : unknown_function(v8);
}

static const struct stack *name_by_code(struct v8 *v8, const struct walk *walk,
                                        struct v8_code *code, bool has_frame)
{
    int64_t offset = (int64_t)(walk->pc - !walk->interrupted - code->start);
    struct v8_clues clues =
        has_frame ? clues_of(v8, walk) : (struct v8_clues){.time_ns = walk->snapshot->time_ns};
    const struct stack *frames =
        v8_cached_frames(&v8->heap, &v8->cache, code, clues, offset, !walk->interrupted);
    return frames ? frames : unknown_function(v8);
}

static struct v8_prologue prologue_of(struct v8 *v8, const struct walk *walk, struct v8_code *code)
{
    struct v8_prologue framed = {V8_FRAMED};
    if (!walk->interrupted)
        return framed;
    /* Baseline code calls a builtin to make its frame. */
    if (code && code->tier == V8_BASELINE)
        return slot(walk, v8->heap.at.frame_bytecode) == code->bytecode
                   ? framed
                   : (struct v8_prologue){V8_FRAMELESS, !walk->abi->call_pushes, walk->abi->link};
    struct map unkept = {0};
    struct v8_prologue prologue = v8_prologue_at(&v8->runtime.target, walk->abi, walk->pc,
                                                 walk->image ? &v8->prologues
                                                 : code      ? &code->prologues
                                                             : &unkept);
    map_free(&unkept);
    /* A function makes no tail calls. To pass over a frame with a marker loses no function. */
    bool is_switch = prologue.framing == V8_UNDECIDED &&
                     ((code && code->tier != V8_STUB) || marker_of(v8, walk));
    return is_switch ? framed : prologue;
}

static bool return_without_frame(struct walk *walk, struct v8_prologue prologue)
{
    uint64_t sp = walk->registers[walk->abi->sp], caller = walk->registers[prologue.holder];
    if (!prologue.is_in_register) {
        sp += (uint64_t)prologue.offset;
        if (prologue.offset < 0 || !snapshot_read(walk->snapshot, sp, &caller))
            return false;
        sp += walk->abi->word_bytes;
    }
    caller &= walk->abi->address_mask;
    if (!process_region(walk->process, caller - 1))
        return false;
    walk->pc = caller;
    walk->registers[walk->abi->sp] = sp;
    return true;
}

/* V8 maps its builtins a second time, next to the code that calls them. */
static bool is_builtin(const struct v8 *v8, const struct walk *walk)
{
    uint64_t address = walk->pc - !walk->interrupted;
    const struct origin *origin = process_region(walk->process, address)->origin;
    uint64_t bias = origin->original ? origin->original->bias : origin->bias;
    return walk->image == v8->runtime.target.image && !cfi_rule(&walk->image->cfi, address - bias);
}

static enum step step(struct runtime *runtime, struct walk *walk, const struct stack **frames)
{
    struct v8 *v8 = (struct v8 *)runtime;
    if (walk->image && !is_builtin(v8, walk))
        return STEP_DECLINED;
    int marker = marker_of(v8, walk);
    struct v8_code *code = NULL;
    /* In a prologue the marker is the caller's. WebAssembly's code is in no heap. */
    if (!walk->image && (!marker || (walk->interrupted && marker != v8->heap.at.wasm_frame)))
        code = v8_cached_code(&v8->heap, &v8->cache, walk->pc - !walk->interrupted);
    struct v8_prologue prologue = prologue_of(v8, walk, code);
    bool has_frame = prologue.framing == V8_FRAMED, is_function = code && code->tier != V8_STUB;
    if (is_function)
        *frames = name_by_code(v8, walk, code, has_frame);
    if (!has_frame && return_without_frame(walk, prologue))
        return STEP_TAKEN;
    if (is_function)
        return walk_by_frame_pointer(walk);

    if (marker == v8->heap.at.regexp_frame && !walk->image)
        *frames = stub(v8, "<regexp>");
    else if (!has_frame || (!walk->image && !code))
        *frames = name_by_slots(v8, walk);
    else if (!marker)
        *frames = name_by_bytecode(v8, walk);
    return walk_by_frame_pointer(walk);
}

static void forget_names(struct runtime *runtime)
{
    v8_code_cache_free(&((struct v8 *)runtime)->cache);
}

static void close_v8(struct runtime *runtime)
{
    struct v8 *v8 = (struct v8 *)runtime;
    v8_code_cache_free(&v8->cache);
    map_free(&v8->prologues);
    map_free(&v8->interpreter);
}

const struct runtime_class v8_runtime = {
    .name = "Node.js",
    .files = "node libnode",
    .size = sizeof(struct v8),
    .is_in = v8_is_in,
    .open = open_v8,
    .step = step,
    .forget_names = forget_names,
    .close = close_v8,
};
