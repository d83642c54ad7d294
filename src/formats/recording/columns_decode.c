#include "base/memory.h"
#include "base/util.h"
#include "event/source.h"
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

#define IMPOSSIBLE (UINT64_C(1) << 63)
#define TOP_BITS UINT64_C(0x8080808080808080)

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

static bool take_strings(struct columns_decoder *decoder, struct cursor *cursor)
{
    vec_push(&decoder->strings, (struct column_string){0});
    for (uint64_t count = cursor_varint(cursor); count; count--) {
        struct cursor text = take_block(cursor);
        decoder->excess = count > MAX_STRINGS ? LIMIT(MAX_STRINGS, "strings")
                          : is_too_deep(text) ? LIMIT(MAX_FRAMES, "frames in a stack")
                                              : NULL;
        if (!text.at || cursor->failed || decoder->excess)
            return false;
        vec_push(&decoder->strings, (struct column_string){(const char *)text.at, text.left});
    }
    return true;
}

static uint16_t capability_of(uint8_t kind, unsigned flags)
{
    if (kind == EVENT_IRQ_ENTRY)
        return flags == IRQ_SOFT ? SEES_SOFTIRQS : SEES_HARDIRQS;
    return kind == EVENT_THROTTLE || (kind == EVENT_SWITCH && flags & SWITCH_THROTTLED)
               ? SEES_THROTTLING
               : 0;
}

static struct kind_reader *reader_of(struct columns_decoder *decoder, uint8_t kind)
{
    if (decoder->readers[kind])
        return decoder->readers[kind];
    struct kind_reader *reader = decoder->readers[kind] = NEW(struct kind_reader);
    reader->next = COLUMN_ROWS;
    reader->most_value = kind == EVENT_GAP ? EVENT_MAX_LOST : MAX_VALUE;
    for (unsigned flags = 0; flags <= UINT8_MAX; flags++)
        reader->proves[flags] = capability_of(kind, flags);
    return reader;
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

    struct cursor cursor = {.at = payload->items, .left = payload->count};
    if (!take_strings(decoder, &cursor))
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
        struct kind_reader *reader = reader_of(decoder, (uint8_t)kind);
        reader->columns[field] =
            (struct column_reader){data.at, data.at + data.left, (enum predictor)predictor};
        reader->running_mask[field] = predictor == PREDICT_RUNNING ? UINT64_MAX : 0;
    }
    if (!cursor.failed)
        decoder->kinds = kinds;
    return !cursor.failed;
}

static size_t take_bytes(struct column_reader *column, uint64_t *restrict values, size_t most)
{
    size_t count = (size_t)min64((int64_t)most, column->end - column->at);
    const uint8_t *restrict at = column->at;
    for (size_t i = 0; i < count; i++)
        values[i] = at[i];
    column->at += count;
    return count;
}

static bool are_single_bytes(const struct column_reader *column)
{
    uint64_t all = column->end - column->at < COLUMN_ROWS ? TOP_BITS : 0;
    for (size_t i = 0; i < COLUMN_ROWS && !(all & TOP_BITS); i += 8)
        all |= load_fixed(column->at + i, 8, false);
    return !(all & TOP_BITS);
}

/* Stops at one that is missing or broken. */
static size_t take_varints(struct column_reader *column, uint64_t *values, size_t most)
{
    if (are_single_bytes(column))
        return take_bytes(column, values, most);
    const uint8_t *at = column->at, *end = column->end;
    size_t count = 0;
    for (; count < most; count++) {
        /* It is a toss-up between one byte and two, which a branch would lose. */
        uint64_t pair = end - at >= 2 ? load_fixed(at, 2, false) : 0x8080;
        if (USUALLY((pair & 0x8080) != 0x8080)) {
            uint64_t goes_on = pair >> 7 & 1;
            values[count] = (pair & 0x7f) | (pair >> 8 << 7 & -goes_on);
            at += 1 + goes_on;
            continue;
        }
        struct cursor cursor = {.at = at, .left = (size_t)(end - at)};
        values[count] = cursor_varint(&cursor);
        if (cursor.failed)
            break;
        at = cursor.at;
    }
    column->at = at;
    return count;
}

_Static_assert((EVENT_MAX_CPUS & (EVENT_MAX_CPUS - 1)) == 0, "CPUs are checked by their bits");

/* Returns how many come before the first that is impossible. `limit` gets above all of those. */
static size_t check_cpus(const uint64_t *cpus, size_t count, size_t *limit)
{
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= cpus[i];
    *limit = (size_t)(all % EVENT_MAX_CPUS) + 1;
    size_t sound = all < EVENT_MAX_CPUS ? count : 0;
    while (sound < count && cpus[sound] < EVENT_MAX_CPUS)
        sound++;
    return sound;
}

static void predict(struct column_reader *column, uint64_t *restrict values,
                    const uint64_t *restrict cpus, size_t count, size_t cpu_limit)
{
    for (size_t i = 0; i < count; i++)
        values[i] = zigzag_decode(values[i]);
    if (column->predictor != PREDICT_PREVIOUS)
        return;
    (void)vec_at(&column->previous, cpu_limit - 1);
    uint64_t *restrict previous = (uint64_t *)column->previous.items;
    for (size_t i = 0; i < count; i++)
        values[i] = previous[cpus[i]] += values[i];
}

/* A row that cannot be read gets an impossible value, and so ends the chunk in its turn. */
__attribute__((noinline)) static struct kind_reader *refill(struct columns_decoder *decoder,
                                                            uint8_t kind)
{
    struct kind_reader *reader = reader_of(decoder, kind);
    size_t count = COLUMN_ROWS, cpu_limit = 1;
    for (enum field field = 0; field < FIELDS; field++) {
        struct column_reader *column = &reader->columns[field];
        uint64_t *values = reader->rows[field];
        if (column->at)
            count = field == FIELD_TIME_LOW ? take_bytes(column, values, count)
                                            : take_varints(column, values, count);
        if (field == FIELD_TIME_HIGH && count < COLUMN_ROWS)
            values[count] = IMPOSSIBLE;
        if (field == FIELD_CPU && column->at)
            count = check_cpus(values, count, &cpu_limit);
        if (column->predictor)
            predict(column, values, reader->rows[FIELD_CPU], count, cpu_limit);
    }
    if (count < COLUMN_ROWS) {
        reader->rows[FIELD_CPU][count] = 0;
        reader->rows[FIELD_VALUE][count] = IMPOSSIBLE;
    }
    (void)vec_at(&decoder->running, cpu_limit - 1);
    reader->next = 0;
    return reader;
}

/* The text is not kept, since it is many times the size of the stack. */
static const struct stack *stack_of(struct columns_decoder *decoder,
                                    const struct column_string *string)
{
    uint64_t key = string->length;
    for (size_t at = 0; at < string->length; at += 8)
        key = map_pair(
            key, load_fixed((const uint8_t *)string->text + at,
                            string->length - at < 8 ? (unsigned)(string->length - at) : 8, false));
    struct map_entry *entry = map_put(&decoder->stacks, key);
    if (!entry->pointer) {
        AUTO_FREE char *text = memory_printf("%.*s", (int)string->length, string->text);
        entry->pointer = (void *)stack_text_parse(text, decoder->pool);
    }
    return entry->pointer;
}

__attribute__((noinline)) static bool take_name(struct columns_decoder *decoder, uint64_t number,
                                                struct event *event)
{
    if (number >= decoder->strings.count)
        return false;
    struct column_string *string = &decoder->strings.items[number];
    if (event_has_stack(event->kind))
        event->stack = string->stack = string->stack ? string->stack : stack_of(decoder, string);
    else
        event->name = string->name =
            string->name ? string->name : strpool_add(decoder->pool, string->text, string->length);
    return true;
}

static inline uint64_t field_at(const struct kind_reader *reader, enum field field, size_t row,
                                uint64_t running)
{
    return reader->rows[field][row] + (running & reader->running_mask[field]);
}

/* False if a field is out of its range. */
static inline bool decode_fields(struct columns_decoder *decoder, const struct kind_reader *reader,
                                 size_t row, struct event *event, unsigned *seen)
{
    size_t cpu = (size_t)reader->rows[FIELD_CPU][row];
    uint64_t running = (uint64_t)decoder->running.items[cpu];
    uint64_t flags = field_at(reader, FIELD_FLAGS, row, running);
    uint64_t tid = field_at(reader, FIELD_TID, row, running);
    uint64_t current = field_at(reader, FIELD_CURRENT, row, running);
    uint64_t value = field_at(reader, FIELD_VALUE, row, running);
    uint64_t name = field_at(reader, FIELD_NAME, row, running);
    if (RARELY(flags > UINT8_MAX || (tid | current) > INT32_MAX || value > reader->most_value))
        return false;
    unsigned proved = reader->proves[flags];
    event->value = (int64_t)value;
    event->name = NULL;
    event->tid = (int32_t)tid;
    event->current = (int32_t)current;
    event->cpu = (uint16_t)cpu;
    event->flags = (uint8_t)flags;
    decoder->running.items[cpu] = (int64_t)(event->kind == EVENT_SWITCH ? tid : running);
    if (RARELY(name) && !take_name(decoder, name, event))
        return false;
    *seen |= proved;
    return true;
}

bool columns_decode(struct columns_decoder *decoder, event_list *out, size_t most)
{
    vec_reserve(out, most);
    struct event *next = out->items + out->count, *end = out->items + most;
    const uint8_t *at = decoder->kinds.at, *kinds_end = at + decoder->kinds.left;
    int64_t time_ns = decoder->time_ns;
    unsigned seen = 0;
    const int64_t end_ns = decoder->end_ns;
    for (; at < kinds_end && next < end; at++) {
        uint8_t kind = *at;
        struct kind_reader *reader = decoder->readers[kind];
        if (RARELY(!reader || reader->next == COLUMN_ROWS))
            reader = refill(decoder, kind);
        size_t row = reader->next++;
        uint64_t high = reader->rows[FIELD_TIME_HIGH][row];
        uint64_t step_ns = high << 8 | reader->rows[FIELD_TIME_LOW][row];
        if (RARELY(high >> 56 || step_ns > (uint64_t)(end_ns - time_ns)))
            break;
        time_ns += (int64_t)step_ns;
        if (RARELY(!is_known(kind)))
            continue;
        next->time_ns = time_ns;
        next->kind = kind;
        if (!decode_fields(decoder, reader, row, next, &seen))
            break;
        next++;
    }
    bool valid = at == kinds_end || next >= end;
    out->count = (size_t)(next - out->items);
    decoder->time_ns = time_ns;
    decoder->seen |= seen;
    decoder->kinds = (struct cursor){at, valid ? (size_t)(kinds_end - at) : 0};
    return valid;
}

void columns_decoder_free(struct columns_decoder *decoder)
{
    for (size_t kind = 0; kind < COUNT_OF(decoder->readers); kind++) {
        for (enum field field = 0; decoder->readers[kind] && field < FIELDS; field++)
            vec_free(&decoder->readers[kind]->columns[field].previous);
        free(decoder->readers[kind]);
    }
    vec_free(&decoder->running);
    vec_free(&decoder->strings);
    map_free(&decoder->stacks);
    memset(decoder, 0, sizeof(*decoder));
}
