#include "base/util.h"
#include "formats/columns.h"

/* Leaves room to add up many values. */
#define MAX_VALUE (UINT64_C(1) << 59)
/* Each takes a byte or two in a chunk, and many times that in memory. A checkpoint names each
 * thread, and a perf sample has room for 8,190 frames. */
#define MAX_STRINGS 4194304
#define MAX_FRAMES 16384

#define SPELL(number) #number
#define LIMIT(number, unit) SPELL(number) " " unit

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

bool columns_open(struct columns_decoder *decoder, const struct chunk *chunk, const bytes *payload,
                  struct strpool *strings)
{
    columns_decoder_free(decoder);
    decoder->time_ns = chunk->start_ns;
    decoder->end_ns = chunk->end_ns;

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
        if (predictor >= (field > FIELD_CPU ? PREDICTORS : 1))
            return false;
        decoder->columns[kind][field] = (struct column_reader){
            .cursor = data, .predictor = (enum predictor)predictor, .present = true};
    }
    if (!cursor.failed)
        decoder->kinds = kinds;
    return !cursor.failed;
}

/* The next value of a column. One that is missing or above `limit` clears `*valid`. */
static inline uint64_t get(struct columns_decoder *decoder, struct column_reader *column,
                           size_t cpu, uint64_t limit, bool *valid)
{
    if (!column->present)
        return 0;
    uint64_t value = cursor_varint(&column->cursor);
    if (column->predictor != PREDICT_NOTHING) {
        int64_t *predicted = column->predictor == PREDICT_RUNNING ? vec_at(&decoder->running, cpu)
                                                                  : vec_at(&column->previous, cpu);
        value = (uint64_t)*predicted + (value >> 1 ^ -(value & 1));
        if (column->predictor == PREDICT_PREVIOUS)
            *predicted = (int64_t)value;
    }
    if (value <= limit && !column->cursor.failed)
        return value;
    *valid = false;
    return 0;
}

static bool advance_time(struct columns_decoder *decoder, struct column_reader *columns)
{
    bool valid = true;
    uint64_t room_ns = (uint64_t)(decoder->end_ns - decoder->time_ns);
    uint64_t step_ns = get(decoder, &columns[FIELD_TIME_HIGH], 0, room_ns >> 8, &valid) << 8;
    if (columns[FIELD_TIME_LOW].present)
        step_ns |= cursor_fixed(&columns[FIELD_TIME_LOW].cursor, 1);
    if (!valid || columns[FIELD_TIME_LOW].cursor.failed || step_ns > room_ns)
        return false;
    decoder->time_ns += (int64_t)step_ns;
    return true;
}

static bool decode_event(struct columns_decoder *decoder, uint8_t kind, event_list *out)
{
    struct column_reader *columns = decoder->columns[kind];
    if (!advance_time(decoder, columns))
        return false;
    if (!is_known(kind))
        return true;

    bool valid = true;
    struct event event = {.time_ns = decoder->time_ns, .kind = kind};
    event.cpu = (uint16_t)get(decoder, &columns[FIELD_CPU], 0, EVENT_MAX_CPUS - 1, &valid);
    event.flags = (uint8_t)get(decoder, &columns[FIELD_FLAGS], event.cpu, UINT8_MAX, &valid);
    event.tid = (int32_t)get(decoder, &columns[FIELD_TID], event.cpu, INT32_MAX, &valid);
    event.current = (int32_t)get(decoder, &columns[FIELD_CURRENT], event.cpu, INT32_MAX, &valid);
    event.value = (int64_t)get(decoder, &columns[FIELD_VALUE], event.cpu,
                               kind == EVENT_GAP ? EVENT_MAX_LOST : MAX_VALUE, &valid);
    event.name = decoder->strings.items[get(decoder, &columns[FIELD_NAME], event.cpu,
                                            decoder->strings.count - 1, &valid)];
    if (kind == EVENT_SWITCH)
        *vec_at(&decoder->running, event.cpu) = event.tid;
    if (valid)
        vec_push(out, event);
    return valid;
}

bool columns_decode(struct columns_decoder *decoder, event_list *out, size_t most)
{
    while (decoder->kinds.left && out->count < most) {
        if (!decode_event(decoder, (uint8_t)cursor_fixed(&decoder->kinds, 1), out)) {
            decoder->kinds.left = 0;
            return false;
        }
    }
    return true;
}

void columns_decoder_free(struct columns_decoder *decoder)
{
    for (size_t kind = 0; kind < COUNT_OF(decoder->columns); kind++)
        for (int field = 0; field < FIELDS; field++)
            vec_free(&decoder->columns[kind][field].previous);
    vec_free(&decoder->running);
    vec_free(&decoder->strings);
    memset(decoder, 0, sizeof(*decoder));
}
