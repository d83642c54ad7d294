#include "symbol/runtimes/v8/optimised.h"

#include "base/util.h"

#define INLINING_BYTES 16
#define ENTRY_BYTES (V8_ENTRY_WORDS * sizeof(uint64_t))
#define MOST_INLININGS 512
#define MOST_EXITS 16384

/* Each is the position of the call, and the index of the function among the literals. */
static bool read_inlinings(const struct v8_heap *heap, struct v8_scripts *scripts, uint64_t data,
                           struct v8_code *code)
{
    bytes table = {0};
    struct map firsts = {0}; /* of each function */
    uint64_t literals = v8_element(heap, data, heap->at.deopt_literals_index);
    bool is_read = v8_bytes(heap, v8_element(heap, data, heap->at.deopt_inlinings_index), &table) &&
                   table.count <= (size_t)MOST_INLININGS * INLINING_BYTES;
    for (size_t at = 0; is_read && at + INLINING_BYTES <= table.count; at += INLINING_BYTES) {
        struct v8_inlining inlining = {
            .call = v8_position_unpack(load_fixed(table.items + at, 8, false))};
        int32_t index = (int32_t)load_fixed(table.items + at + 8, 4, false);
        size_t first = map_index(&firsts, (uint32_t)index, code->inlinings.count);
        if (first < code->inlinings.count)
            inlining.function = code->inlinings.items[first].function;
        else if (index < 0)
            is_read = v8_function_read(heap, scripts, code->shared, &inlining.function);
        else
            is_read = v8_function_read(heap, scripts, v8_element(heap, literals, index),
                                       &inlining.function);
        vec_push(&code->inlinings, inlining);
    }
    vec_free(&table);
    map_free(&firsts);
    return is_read;
}

/* When code is given up, each return address in it is changed to an exit of its own. */
static void read_exits(const struct v8_heap *heap, uint64_t data, struct v8_code *code)
{
    const struct v8_layout *at = &heap->at;
    code->exits = (uint32_t)v8_integer(v8_element(heap, data, at->deopt_exits_index));
    int64_t count =
        ((int64_t)v8_integer(v8_field(heap, data, at->array_length)) - at->deopt_entries_index) /
        V8_ENTRY_WORDS;
    if (count <= 0 || count > MOST_EXITS)
        return;
    bytes entries = {0};
    size_t size = (size_t)count * ENTRY_BYTES;
    vec_reserve(&entries, size);
    target_read(heap->target,
                v8_address(data, at->array_data + INT64_C(8) * at->deopt_entries_index),
                entries.items, size);
    for (size_t end = ENTRY_BYTES; end <= size; end += ENTRY_BYTES)
        vec_push(&code->exited,
                 (uint32_t)v8_integer(load_fixed(entries.items + end - 8, 8, false)));
    vec_free(&entries);
}

/* Code that can never be deoptimised has no data, and so does not tell its function.  */
bool v8_read_optimised(const struct v8_heap *heap, struct v8_scripts *scripts, uint64_t closure,
                       struct v8_code *code)
{
    const struct v8_layout *at = &heap->at;
    uint64_t data = v8_field(heap, code->object, at->code_data);
    uint64_t shared = v8_element(heap, data, at->deopt_shared_index);
    if (!shared)
        return v8_field(heap, v8_forwarded(heap, closure), at->closure_code) == code->object;
    if (v8_type(heap, shared) == at->wrapper_type)
        shared = v8_field(heap, shared, at->wrapper_shared);
    if (code->shared && code->shared != shared)
        return false;
    code->shared = shared;
    if (code->tier == V8_MAGLEV)
        return v8_read_maglev(heap, scripts, data, code);
    read_exits(heap, data, code);
    return v8_bytes(heap, v8_field(heap, code->object, at->code_positions), &code->positions) &&
           read_inlinings(heap, scripts, data, code);
}
