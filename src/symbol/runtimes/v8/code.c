#include "symbol/runtimes/v8/code.h"

#include "base/util.h"
#include "symbol/runtimes/v8/optimised.h"

/* Instructions start at a multiple of this, after the header of their InstructionStream. */
#define CODE_ALIGNMENT 32
#define PAGE_BYTES 4096
#define MOST_CODE_BYTES (1 << 20)

#define EXIT_BYTES 4
/* Of inlined calls. */
#define MOST_DEPTH 64

static bool read_identity(const struct v8_heap *heap, uint64_t object, uint64_t *identity)
{
    return target_read(heap->target, v8_address(object, 0), identity,
                       V8_IDENTITY_WORDS * sizeof(*identity));
}

bool v8_code_read_bytecode(const struct v8_heap *heap, uint64_t bytecode, struct v8_code *code)
{
    if (v8_type(heap, bytecode) != heap->at.bytecode_type)
        return false;
    int32_t length = v8_integer(v8_field(heap, bytecode, heap->at.array_length));
    code->start = v8_address(bytecode, heap->at.bytecode_data);
    code->size = (uint64_t)length;
    code->object = code->bytecode = bytecode;
    return length > 0 && code->start + code->size > code->start &&
           read_identity(heap, bytecode, code->identity);
}

static uint64_t stream_before(const struct v8_heap *heap, uint64_t start)
{
    return start - (uint64_t)heap->at.stream_instructions + V8_TAG;
}

/* An InstructionStream and its Code point to each other. */
static uint64_t code_starting_at(const struct v8_heap *heap, uint64_t start)
{
    uint64_t stream = stream_before(heap, start);
    if (v8_type(heap, stream) != heap->at.stream_type)
        return 0;
    uint64_t object = v8_typed_field(heap, stream, heap->at.stream_code, heap->at.code_type);
    return v8_field(heap, object, heap->at.code_stream) == stream ? object : 0;
}

static bool may_be_pointer(uint64_t word)
{
    return v8_is_pointer(word) && !(word >> 48);
}

/* V8's own index of its code is not published, so this looks back for the nearest header. */
static bool find_start(const struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
    uint64_t words[PAGE_BYTES / 8], page = 1, start = address & ~(uint64_t)(CODE_ALIGNMENT - 1);
    for (; address - start < MOST_CODE_BYTES; start -= CODE_ALIGNMENT) {
        uint64_t header = v8_address(stream_before(heap, start), 0);
        if (page != header - header % PAGE_BYTES) {
            page = header - header % PAGE_BYTES;
            if (!target_read(heap->target, page, words, sizeof(words)))
                return false;
        }
        size_t i = header % PAGE_BYTES / 8;
        if (i + 1 < COUNT_OF(words) && may_be_pointer(words[i]) && may_be_pointer(words[i + 1]) &&
            (code->object = code_starting_at(heap, start))) {
            code->start = start;
            return true;
        }
    }
    return false;
}

bool v8_code_read_at(const struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
    const struct v8_layout *at = &heap->at;
    if (!find_start(heap, address, code))
        return false;
    code->size = target_number(heap->target, v8_address(code->object, at->code_size), 4);
    int kind = (int)target_number(heap->target, v8_address(code->object, at->code_flags), 1) &
               at->code_kind_mask;
    /* V8 numbers the tiers in the same order. */
    int tier = V8_BASELINE + kind - at->baseline_kind;
    code->tier = tier >= V8_BASELINE && tier < V8_STUB ? (enum v8_tier)tier : V8_STUB;
    if (code->tier == V8_BASELINE)
        code->bytecode = v8_bytecode_in(heap, code->object);
    return address - code->start < code->size && code->start + code->size > code->start &&
           read_identity(heap, code->object, code->identity);
}

uint64_t v8_shared_by_clues(const struct v8_heap *heap, const struct v8_code *code,
                            struct v8_clues clues)
{
    /* That is never young, but only a function that has run for a while has it. */
    if (code->tier <= V8_BASELINE && v8_type(heap, clues.feedback) == heap->at.feedback_type)
        return v8_typed_field(heap, clues.feedback, heap->at.feedback_shared, heap->at.shared_type);
    return v8_closure_shared(heap, clues.closure);
}

/* V8 makes a bytecode's table of positions only once it needs one itself. */
static bool read_unoptimised(const struct v8_heap *heap, struct v8_code *code)
{
    if (!code->bytecode || v8_shared_bytecode(heap, code->shared) != code->bytecode)
        return false;
    v8_bytes(heap, v8_field(heap, code->bytecode, heap->at.bytecode_positions), &code->positions);
    if (code->tier == V8_BASELINE && code->positions.count) {
        v8_bytes(heap, v8_field(heap, code->object, heap->at.code_positions), &code->offsets);
        v8_bytes(heap, code->bytecode, &code->bytecodes);
    }
    return true;
}

static void free_tables(struct v8_code *code)
{
    vec_free(&code->positions);
    vec_free(&code->offsets);
    vec_free(&code->bytecodes);
    vec_free(&code->inlinings);
    vec_free(&code->exited);
    map_free(&code->calls);
}

bool v8_code_read_function(const struct v8_heap *heap, struct v8_scripts *scripts,
                           struct v8_clues clues, struct v8_code *code)
{
    code->shared = v8_shared_by_clues(heap, code, clues);
    bool is_read =
        (code->tier <= V8_BASELINE ? read_unoptimised(heap, code)
                                   : v8_read_optimised(heap, scripts, clues.closure, code)) &&
        v8_function_read(heap, scripts, code->shared, &code->function) &&
        v8_code_is_current(heap, code);
    if (!is_read) {
        free_tables(code);
        code->function.name = NULL;
    }
    return is_read;
}

bool v8_code_is_current(const struct v8_heap *heap, const struct v8_code *code)
{
    uint64_t identity[V8_IDENTITY_WORDS], object = 0;
    if (code->tier != V8_INTERPRETED) {
        uint64_t link = v8_address(stream_before(heap, code->start), heap->at.stream_code);
        if (!target_read(heap->target, link, &object, sizeof(object)))
            return true;
        if (object != code->object)
            return false;
    }
    if (!read_identity(heap, code->object, identity))
        return true;
    if (memcmp(identity, code->identity, sizeof(identity)) != 0)
        return false;
    /* Two small functions can start alike. */
    return code->tier != V8_INTERPRETED || !code->function.name ||
           v8_field(heap, code->shared, heap->at.shared_data) == code->bytecode ||
           v8_shared_bytecode(heap, code->shared) == code->bytecode;
}

size_t v8_code_bytes(const struct v8_code *code)
{
    return sizeof(*code) + code->positions.capacity + code->offsets.capacity +
           code->bytecodes.capacity + code->inlinings.capacity * sizeof(struct v8_inlining) +
           code->exited.capacity * sizeof(uint32_t) +
           code->calls.capacity * sizeof(struct map_entry);
}

void v8_code_free(struct v8_code *code)
{
    free_tables(code);
    map_free(&code->stacks);
    map_free(&code->prologues);
}

static struct v8_position position_of(const struct v8_heap *heap, const struct v8_code *code,
                                      int64_t offset, bool is_return)
{
    if (code->tier == V8_MAGLEV) {
        const struct map_entry *call =
            is_return ? map_find(&code->calls, (uint64_t)offset + 1) : NULL;
        return v8_position_unpack(call ? (uint64_t)call->number : 0);
    }
    if (code->tier == V8_BASELINE)
        offset = v8_baseline_bytecode(&heap->at, &code->offsets, &code->bytecodes, offset);
    if (code->exited.count && (uint64_t)(offset + is_return) >= code->exits) {
        uint64_t index = ((uint64_t)(offset + is_return) - code->exits) / EXIT_BYTES;
        bool is_known = index < code->exited.count && code->exited.items[index] < code->exits;
        offset = is_known ? (int64_t)code->exited.items[index] - 1 : -2;
    }
    return v8_position_at(&code->positions, offset);
}

const struct stack *v8_code_frames(const struct v8_heap *heap, const struct v8_code *code,
                                   int64_t offset, bool is_return)
{
    frame_list frames = {0};
    struct v8_position position = position_of(heap, code, offset, is_return);
    while ((size_t)position.inlining < code->inlinings.count && frames.count < MOST_DEPTH) {
        const struct v8_inlining *inlining = &code->inlinings.items[position.inlining];
        vec_push(&frames,
                 v8_function_frame(&inlining->function, FRAME_INLINED, position.character));
        position = inlining->call;
    }
    if (position.inlining >= 0) {
        frames.count = 0;
        position.character = -1;
    }
    enum frame_kind kind = code->tier == V8_INTERPRETED ? FRAME_INTERPRETED : FRAME_JIT;
    vec_push(&frames, v8_function_frame(&code->function, kind, position.character));
    const struct stack *stack = stack_intern(heap->target->strings, frames.items, frames.count);
    vec_free(&frames);
    return stack;
}
