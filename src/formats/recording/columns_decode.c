#include "base/util.h"
#include "event/stack_text.h"
#include "formats/recording/columns.h"

/* Leaves room to add up many values. */
#define MAX_VALUE (UINT64_C(1) << 59)
/* Each takes a byte or two in a chunk, and many times that in memory. A checkpoint names each
 * thread, and a perf sample has room for 8,190 frames. */
#define MAX_STRINGS 4194304
#define MAX_FRAMES 16384

#define SPELL(number) #number
#define LIMIT(number, unit) SPELL(number) " " unit

/* In a CPU's row of predictions. Each column with PREDICT_PREVIOUS has a place after these. */
enum { PLACE_UNREAD, PLACE_RUNNING, COMMON_PLACES };

static bool is_known(unsigned kind)
{
    return kind >= EVENT_WINDOW && kind < EVENT_KINDS;
}

static struct cursor take_block(struct cursor *cursor)
{
    uint64_t size = cursor_varint(cursor);
    const uint8_t *data = cursor_take(cursor, size);
    return (struct cursor){.at = data, .left = data ? (size_t)size : 0};
}

static bool is_too_deep(struct cursor text)
{
    size_t lines = 0;
    for (size_t i = 0; text.left > MAX_FRAMES && i < text.left; i++)
        lines += text.at[i] == '\n';
    return lines > MAX_FRAMES;
}

static bool take_strings(struct columns_decoder *decoder, struct cursor *cursor,
                         struct strpool *strings)
{
    vec_push(&decoder->strings, NULL);
    for (uint64_t count = cursor_varint(cursor); count; count--) {
        struct cursor text = take_block(cursor);
        decoder->excess = decoder->strings.count > MAX_STRINGS ? LIMIT(MAX_STRINGS, "strings")
                          : is_too_deep(text) ? LIMIT(MAX_FRAMES, "frames in a stack")
                                              : NULL;
        if (!text.at || cursor->failed || decoder->excess)
            return false;
        vec_push(&decoder->strings, strpool_add(strings, (const char *)text.at, text.left));
    }
    return true;
}

static void open_column(struct columns_decoder *decoder, struct column_reader *column,
                        struct cursor data, uint64_t predictor)
{
    uint32_t own = column->to || predictor != PREDICT_PREVIOUS ? column->to : decoder->width++;
    const uint32_t from[PREDICTORS] = {[PREDICT_PREVIOUS] = own, [PREDICT_RUNNING] = PLACE_RUNNING};
    *column = (struct column_reader){data.at, data.at + data.left, from[predictor], own};
}

bool columns_open(struct columns_decoder *decoder, const struct chunk *chunk, const bytes *payload,
                  struct strpool *strings)
{
    struct map stacks = decoder->stacks;
    decoder->stacks = (struct map){0};
    columns_decoder_free(decoder);
    decoder->stacks = stacks;
    decoder->pool = strings;
    decoder->time_ns = chunk->start_ns;
    decoder->end_ns = chunk->end_ns;
    decoder->width = COMMON_PLACES;

    struct cursor cursor = {.at = payload->items, .left = payload->count};
    if (!take_strings(decoder, &cursor, strings))
        return false;
    struct cursor kinds = take_block(&cursor);

    while (cursor.left && !cursor.failed) {
        uint64_t kind = cursor_fixed(&cursor, 1);
        uint64_t field = cursor_fixed(&cursor, 1);
        uint64_t predictor = cursor_fixed(&cursor, 1);
        struct cursor data = take_block(&cursor);
        if (field >= (is_known((unsigned)kind) ? FIELDS : FIELD_CPU))
            continue;
        if (predictor >= (field > FIELD_CPU ? PREDICTORS : 1) || !data.at)
            return false;
        open_column(decoder, &decoder->columns[kind][field], data, predictor);
    }
    if (!cursor.failed)
        decoder->kinds = kinds;
    return !cursor.failed;
}

struct taken {
    uint64_t value;
    bool valid;
};

__attribute__((noinline)) static struct taken take_varint(struct column_reader *column)
{
    struct cursor cursor = {.at = column->at, .left = (size_t)(column->end - column->at)};
    uint64_t value = cursor_varint(&cursor);
    column->at = cursor.at;
    return (struct taken){value, !cursor.failed};
}

/* `valid` goes to no call, so that it stays in a register. */
static inline uint64_t take_long(struct column_reader *column, bool *valid)
{
    struct taken taken = take_varint(column);
    *valid &= taken.valid;
    return taken.value;
}

/* For a column whose values nearly all take a byte. */
static inline uint64_t take_small(struct column_reader *column, bool *valid)
{
    if (__builtin_expect(column->at == column->end || *column->at >= 0x80, 0))
        return take_long(column, valid);
    return *column->at++;
}

/* For one where it is a toss-up between one byte and two, which a branch would lose. */
static inline uint64_t take_mixed(struct column_reader *column, bool *valid)
{
    uint64_t pair = column->end - column->at >= 2 ? load_fixed(column->at, 2, false) : 0x8080;
    if (__builtin_expect((pair & 0x8080) == 0x8080, 0))
        return take_long(column, valid);
    uint64_t goes_on = pair >> 7 & 1;
    column->at += 1 + goes_on;
    return (pair & 0x7f) | (pair >> 8 << 7 & -goes_on);
}

/* The next value of a column. One that is missing or above `limit` clears `*valid`. */
__attribute__((always_inline)) static inline uint64_t
get(struct column_reader *columns, enum field field, uint64_t *row, uint64_t limit, bool *valid)
{
    struct column_reader *column = &columns[field];
    if (!column->at)
        return 0;
    bool is_small = field == FIELD_FLAGS || field == FIELD_CURRENT;
    uint64_t value = is_small ? take_small(column, valid) : take_mixed(column, valid);
    if (field > FIELD_CPU && column->from)
        value = row[column->to] = row[column->from] + (value >> 1 ^ -(value & 1));
    if (__builtin_expect(value <= limit, 1))
        return value;
    *valid = false;
    return 0;
}

static inline bool advance_time(struct columns_decoder *decoder, struct column_reader *columns)
{
    bool valid = true;
    uint64_t room_ns = (uint64_t)(decoder->end_ns - decoder->time_ns);
    uint64_t step_ns = get(columns, FIELD_TIME_HIGH, NULL, room_ns >> 8, &valid) << 8;
    struct column_reader *low = &columns[FIELD_TIME_LOW];
    if (low->at != low->end)
        step_ns |= *low->at++;
    else if (low->at)
        return false;
    if (!valid || step_ns > room_ns)
        return false;
    decoder->time_ns += (int64_t)step_ns;
    return true;
}

__attribute__((noinline)) static const struct stack *stack_of(struct columns_decoder *decoder,
                                                              const char *text)
{
    struct map_entry *entry = map_put(&decoder->stacks, (uintptr_t)text);
    if (!entry->pointer)
        entry->pointer = (void *)stack_text_parse(text, decoder->pool);
    return entry->pointer;
}

static inline bool decode_fields(struct columns_decoder *decoder, uint8_t kind, struct event *event)
{
    struct column_reader *columns = decoder->columns[kind];
    bool valid = true;
    size_t cpu = (size_t)get(columns, FIELD_CPU, NULL, EVENT_MAX_CPUS - 1, &valid);
    size_t last = decoder->width - 1;
    uint64_t *row = vec_at(&decoder->predictions, cpu * decoder->width + last) - last;
    event->time_ns = decoder->time_ns;
    event->kind = kind;
    event->cpu = (uint16_t)cpu;
    event->flags = (uint8_t)get(columns, FIELD_FLAGS, row, UINT8_MAX, &valid);
    event->tid = (int32_t)get(columns, FIELD_TID, row, INT32_MAX, &valid);
    event->current = (int32_t)get(columns, FIELD_CURRENT, row, INT32_MAX, &valid);
    event->value = (int64_t)get(columns, FIELD_VALUE, row,
                                kind == EVENT_GAP ? EVENT_MAX_LOST : MAX_VALUE, &valid);
    event->name =
        decoder->strings.items[get(columns, FIELD_NAME, row, decoder->strings.count - 1, &valid)];
    if (event->name && event_has_stack(kind))
        event->stack = stack_of(decoder, event->name);
    row[kind == EVENT_SWITCH ? PLACE_RUNNING : PLACE_UNREAD] = (uint64_t)event->tid;
    return valid;
}

bool columns_decode(struct columns_decoder *decoder, event_list *out, size_t most)
{
    vec_reserve(out, most);
    struct event *next = out->items + out->count, *end = out->items + most;
    const uint8_t *kind = decoder->kinds.at, *kinds_end = kind + decoder->kinds.left;
    bool valid = true;
    for (; valid && kind < kinds_end && next < end; kind++) {
        valid = advance_time(decoder, decoder->columns[*kind]);
        if (valid && is_known(*kind)) {
            valid = decode_fields(decoder, *kind, next);
            next += valid;
        }
    }
    out->count = (size_t)(next - out->items);
    decoder->kinds = (struct cursor){kind, valid ? (size_t)(kinds_end - kind) : 0};
    return valid;
}

void columns_decoder_free(struct columns_decoder *decoder)
{
    vec_free(&decoder->predictions);
    vec_free(&decoder->strings);
    map_free(&decoder->stacks);
    memset(decoder, 0, sizeof(*decoder));
}
