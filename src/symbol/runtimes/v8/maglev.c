/* Maglev's code has no table of positions. But each of its calls is a safepoint, with a
 * translation: the interpreter's frames that would replace its own. So what is inlined is known
 * only at calls. */
#include "base/util.h"
#include "symbol/runtimes/v8/optimised.h"

#define TRANSLATIONS_INDEX 0
#define SAFEPOINTS_HEADER_BYTES 16
#define MOST_SAFEPOINTS 4096
#define MOST_OPERANDS 8
#define MOST_INSTRUCTIONS 4096
#define MOST_FUNCTIONS 256
#define MOST_INLININGS 16384
/* The first opcodes each start a frame: two the interpreter's, and two that of a builtin. */
#define INTERPRETED_OPCODES 2
#define FRAME_OPCODES 4

struct literal {
    int32_t index;
    uint64_t shared;
    struct v8_function function;
    bytes positions;
};

struct reader {
    const struct v8_heap *heap;
    struct v8_scripts *scripts;
    struct v8_code *code;
    uint64_t literal_array;
    bytes translations;
    VEC(struct literal) literals;
};

struct instruction {
    uint8_t opcode;
    uint32_t operands[MOST_OPERANDS];
};

static struct cursor translation_at(const struct reader *reader, uint64_t offset)
{
    struct cursor cursor = {reader->translations.items, reader->translations.count};
    cursor_take(&cursor, offset);
    return cursor;
}

static struct instruction take_instruction(const struct v8_layout *at, struct cursor *cursor)
{
    struct instruction instruction = {(uint8_t)cursor_fixed(cursor, 1)};
    int32_t count = instruction.opcode < at->opcodes ? at->operands[instruction.opcode] : 0;
    for (int32_t i = 0; i < count && i < MOST_OPERANDS; i++)
        instruction.operands[i] = (uint32_t)cursor_varint(cursor);
    return instruction;
}

static int32_t signed_operand(uint32_t operand)
{
    return operand & 1 ? -(int32_t)(operand >> 1) : (int32_t)(operand >> 1);
}

static const struct literal *literal_at(struct reader *reader, int32_t index)
{
    const struct v8_heap *heap = reader->heap;
    vec_each (known, &reader->literals)
        if (known->index == index)
            return known;
    struct literal literal = {index, v8_element(heap, reader->literal_array, index)};
    if (reader->literals.count == MOST_FUNCTIONS ||
        !v8_function_read(heap, reader->scripts, literal.shared, &literal.function))
        return NULL;
    uint64_t bytecode = v8_shared_bytecode(heap, literal.shared);
    v8_bytes(heap, v8_field(heap, bytecode, heap->at.bytecode_positions), &literal.positions);
    vec_push(&reader->literals, literal);
    return &reader->literals.items[reader->literals.count - 1];
}

/* The outermost comes first. */
static bool enter_frame(struct reader *reader, const struct instruction *frame, bool is_first,
                        struct v8_position *position)
{
    struct v8_code *code = reader->code;
    const struct literal *literal = literal_at(reader, signed_operand(frame->operands[1]));
    if (!literal || (is_first && literal->shared != code->shared) ||
        code->inlinings.count == MOST_INLININGS)
        return false;
    if (!is_first) {
        vec_push(&code->inlinings, (struct v8_inlining){literal->function, *position});
        position->inlining = (int32_t)code->inlinings.count - 1;
    }
    position->character =
        v8_position_at(&literal->positions, signed_operand(frame->operands[0])).character;
    return true;
}

/* It starts with the distance back to a model, and its numbers of all frames and of JavaScript's.
 * The last opcode, or any number beyond it, repeats the model's instructions in the same places. */
static bool translate(struct reader *reader, uint64_t offset, struct v8_position *position)
{
    const struct v8_layout *at = &reader->heap->at;
    struct cursor own = translation_at(reader, offset);
    struct instruction begin = take_instruction(at, &own);
    struct cursor model = translation_at(reader, offset - begin.operands[0]);
    take_instruction(at, &model);
    uint32_t repeats = 0, frames = 0;
    for (int i = 0; (int32_t)frames < signed_operand(begin.operands[2]); i++) {
        struct instruction next = take_instruction(at, &model);
        if (!repeats) {
            struct instruction new = take_instruction(at, &own);
            if (new.opcode < at->opcodes - 1)
                next = new;
            else
                repeats = new.opcode < at->opcodes ? new.operands[0]
                                                   : (uint32_t) new.opcode - at->opcodes;
        }
        if (own.failed || (repeats && model.failed) || i == MOST_INSTRUCTIONS ||
            (next.opcode < INTERPRETED_OPCODES && !enter_frame(reader, &next, !frames, position)))
            return false;
        frames += next.opcode < FRAME_OPCODES;
        repeats -= repeats > 0;
    }
    return true;
}

/* The table follows the instructions. A word of its header gives the sizes of an entry's parts. */
static bool read_safepoints(struct reader *reader, uint64_t data)
{
    const struct v8_heap *heap = reader->heap;
    uint64_t table = reader->code->start + reader->code->size;
    uint64_t header = target_word(heap->target, table + (uint64_t)heap->at.safepoint_count);
    uint32_t count = (uint32_t)header, form = (uint32_t)(header >> 32);
    unsigned offset_bytes = form >> 4 & 7, index_bytes = form >> 7 & 7, rest = 1 + (form >> 1 & 7);
    if (!(form & 1) || !count || count > MOST_SAFEPOINTS)
        return true;
    size_t size = (size_t)count * (2 * offset_bytes + index_bytes + rest);
    bytes copy = {0};
    vec_reserve(&copy, size);
    bool is_read = target_read(heap->target, table + SAFEPOINTS_HEADER_BYTES, copy.items, size);
    for (struct cursor entries = {copy.items, size}; is_read && entries.left;) {
        uint64_t offset = cursor_fixed(&entries, offset_bytes);
        int64_t index = (int64_t)cursor_fixed(&entries, index_bytes) - 1;
        uint64_t exit = cursor_fixed(&entries, offset_bytes) - 1;
        cursor_take(&entries, rest);
        if (index < 0)
            continue;
        int64_t word = heap->at.deopt_entries_index + (uint32_t)index * (int64_t)V8_ENTRY_WORDS + 1;
        uint64_t start = v8_field(heap, data, heap->at.array_data + 8 * word);
        struct v8_position position = {-1, -1};
        is_read = translate(reader, (uint32_t)v8_integer(start), &position);
        map_put(&reader->code->calls, offset)->number = (int64_t)v8_position_pack(position);
        map_put(&reader->code->calls, exit)->number = (int64_t)v8_position_pack(position);
    }
    vec_free(&copy);
    return is_read;
}

bool v8_read_maglev(const struct v8_heap *heap, struct v8_scripts *scripts, uint64_t data,
                    struct v8_code *code)
{
    struct reader reader = {heap, scripts, code,
                            v8_element(heap, data, heap->at.deopt_literals_index)};
    bool is_read = !heap->at.opcodes || (v8_bytes(heap, v8_element(heap, data, TRANSLATIONS_INDEX),
                                                  &reader.translations) &&
                                         read_safepoints(&reader, data));
    vec_each (literal, &reader.literals)
        vec_free(&literal->positions);
    vec_free(&reader.literals);
    vec_free(&reader.translations);
    return is_read;
}
