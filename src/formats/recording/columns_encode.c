#include "base/memory.h"
#include "base/util.h"
#include "event/stack_text.h"
#include "formats/recording/columns.h"

static const uint8_t predictors[EVENT_KINDS][FIELDS] = {
    [EVENT_SWITCH] = {[FIELD_CURRENT] = PREDICT_RUNNING, [FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_WAKING] = {[FIELD_CURRENT] = PREDICT_RUNNING, [FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_WAKEUP] = {[FIELD_CURRENT] = PREDICT_RUNNING, [FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_WAKEUP_NEW] = {[FIELD_CURRENT] = PREDICT_RUNNING, [FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_MIGRATE] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_FORK] = {[FIELD_CURRENT] = PREDICT_RUNNING,
                    [FIELD_TID] = PREDICT_PREVIOUS,
                    [FIELD_VALUE] = PREDICT_PREVIOUS},
    [EVENT_THREAD] = {[FIELD_TID] = PREDICT_PREVIOUS, [FIELD_VALUE] = PREDICT_PREVIOUS},
    [EVENT_COUNTER] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_CGROUP] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_PIDNS] = {[FIELD_TID] = PREDICT_PREVIOUS, [FIELD_VALUE] = PREDICT_PREVIOUS},
    [EVENT_PROGRAM] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_WAIT] = {[FIELD_TID] = PREDICT_RUNNING},
    [EVENT_OBJECT] = {[FIELD_TID] = PREDICT_RUNNING, [FIELD_VALUE] = PREDICT_PREVIOUS},
    [EVENT_STACK] = {[FIELD_TID] = PREDICT_RUNNING},
    [EVENT_THROTTLE] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_AFFINITY] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_PRIORITY] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_WORK] = {[FIELD_TID] = PREDICT_RUNNING},
    [EVENT_TIMER] = {[FIELD_TID] = PREDICT_PREVIOUS, [FIELD_CURRENT] = PREDICT_PREVIOUS},
    [EVENT_SAVED] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_SAVED_STACK] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_GOROUTINES] = {[FIELD_TID] = PREDICT_PREVIOUS},
    [EVENT_MARK] = {[FIELD_TID] = PREDICT_RUNNING, [FIELD_VALUE] = PREDICT_PREVIOUS},
};

static void put_string(struct columns_encoder *encoder, const struct event *event)
{
    bytes text = {0};
    if (event_has_stack(event->kind))
        stack_text_put(&text, event->stack);
    else
        bytes_put(&text, event->name, strlen(event->name));
    bytes_put_varint(&encoder->strings, text.count);
    bytes_put(&encoder->strings, text.items, text.count);
    vec_free(&text);
}

__attribute__((noinline)) static int64_t string_number(struct columns_encoder *encoder,
                                                       const struct event *event)
{
    struct map_entry *entry = map_put(&encoder->string_numbers, (uintptr_t)event->name);
    if (!entry->number) {
        entry->number = (int64_t)encoder->string_numbers.count;
        put_string(encoder, event);
    }
    return entry->number;
}

/* Writes out the zeros that an empty column stands for. */
static void catch_up(struct column_writer *column, size_t count)
{
    if (!column->data.count && count)
        (void)vec_at(&column->data, count - 1);
}

static int64_t zigzag(int64_t difference)
{
    return (int64_t)zigzag_encode((uint64_t)difference);
}

static void subtract_predictions(struct kind_writer *writer, enum field field,
                                 enum predictor predictor, size_t cpu_limit)
{
    int64_t *restrict values = writer->rows[field];
    size_t count = writer->held;
    if (predictor == PREDICT_RUNNING) {
        for (size_t i = 0; i < count; i++)
            values[i] = zigzag(values[i] - writer->running[i]);
        return;
    }
    (void)vec_at(&writer->columns[field].previous, cpu_limit - 1);
    int64_t *restrict previous = writer->columns[field].previous.items;
    for (size_t i = 0; i < count; i++) {
        int64_t *predicted = &previous[writer->rows[FIELD_CPU][i]];
        int64_t value = values[i];
        values[i] = zigzag(value - *predicted);
        *predicted = value;
    }
}

static void put_bytes(bytes *out, const int64_t *restrict values, size_t count)
{
    vec_reserve(out, out->count + count);
    uint8_t *restrict at = out->items + out->count;
    for (size_t i = 0; i < count; i++)
        at[i] = (uint8_t)values[i];
    out->count += count;
}

/* For values of one byte or two, between which a branch would be a toss-up. */
static void put_pairs(bytes *out, const int64_t *values, size_t count)
{
    vec_reserve(out, out->count + 2 * count);
    uint8_t *at = out->items + out->count;
    for (size_t i = 0; i < count; i++) {
        unsigned value = (unsigned)values[i], goes_on = value >= 0x80;
        at[0] = (uint8_t)(value | goes_on << 7);
        at[1] = (uint8_t)(value >> 7);
        at += 1 + goes_on;
    }
    out->count = (size_t)(at - out->items);
}

static void put_column(struct kind_writer *writer, enum field field)
{
    struct column_writer *column = &writer->columns[field];
    const int64_t *values = writer->rows[field];
    size_t count = writer->held;
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= (uint64_t)values[i];
    if (!all && !column->data.count)
        return;
    catch_up(column, writer->count);
    if (all < 1 << 7 || field == FIELD_TIME_LOW)
        put_bytes(&column->data, values, count);
    else if (all < 1 << 14)
        put_pairs(&column->data, values, count);
    else
        for (size_t i = 0; i < count; i++)
            bytes_put_varint(&column->data, (uint64_t)values[i]);
}

__attribute__((noinline)) static void put_held(struct columns_encoder *encoder, int kind)
{
    struct kind_writer *writer = encoder->writers[kind];
    for (enum field field = 0; writer->held && field < FIELDS; field++) {
        if (predictors[kind][field])
            subtract_predictions(writer, field, predictors[kind][field], encoder->running.count);
        put_column(writer, field);
    }
    writer->count += writer->held;
    writer->held = 0;
}

void columns_encode(struct columns_encoder *encoder, const struct event *event)
{
    const uint8_t kind = event->kind;
    if (RARELY(!encoder->writers[kind]))
        encoder->writers[kind] = NEW(struct kind_writer);
    struct kind_writer *writer = encoder->writers[kind];
    int64_t *running = vec_at(&encoder->running, event->cpu);
    int64_t name = event->name ? string_number(encoder, event) : 0;
    int64_t step_ns = max64(0, event->time_ns - encoder->last_ns);
    encoder->last_ns += step_ns;

    size_t row = writer->held++;
    writer->rows[FIELD_TIME_LOW][row] = step_ns & 0xff;
    writer->rows[FIELD_TIME_HIGH][row] = step_ns >> 8;
    writer->rows[FIELD_CPU][row] = event->cpu;
    writer->rows[FIELD_FLAGS][row] = event->flags;
    writer->rows[FIELD_TID][row] = event->tid;
    writer->rows[FIELD_CURRENT][row] = event->current;
    writer->rows[FIELD_VALUE][row] = event->value;
    writer->rows[FIELD_NAME][row] = name;
    writer->running[row] = *running;
    *running = kind == EVENT_SWITCH ? event->tid : *running;
    vec_push(&encoder->kinds, kind);
    if (RARELY(row == COLUMN_ROWS - 1))
        put_held(encoder, kind);
}

static void put_part(struct payload *payload, bytes *part)
{
    bytes_put(&payload->data, part->items, part->count);
    vec_push(&payload->part_ends, payload->data.count);
    part->count = 0;
}

void columns_finish(struct columns_encoder *encoder, struct payload *payload, int64_t end_ns)
{
    bytes_put_varint(&payload->data, encoder->string_numbers.count);
    put_part(payload, &encoder->strings);
    bytes_put_varint(&payload->data, encoder->kinds.count);
    put_part(payload, &encoder->kinds);

    for (int kind = 0; kind < EVENT_KINDS; kind++) {
        struct kind_writer *writer = encoder->writers[kind];
        if (!writer)
            continue;
        put_held(encoder, kind);
        for (int field = 0; field < FIELDS; field++) {
            struct column_writer *column = &writer->columns[field];
            const uint8_t label[] = {(uint8_t)kind, (uint8_t)field, predictors[kind][field]};
            /* A column that is left out reads as zeros, which is not what this predictor means by
             * them. */
            if (predictors[kind][field] == PREDICT_RUNNING)
                catch_up(column, writer->count);
            if (column->data.count) {
                bytes_put(&payload->data, label, sizeof(label));
                bytes_put_varint(&payload->data, column->data.count);
                put_part(payload, &column->data);
            }
            column->previous.count = 0;
        }
        writer->count = 0;
    }
    encoder->running.count = 0;
    map_free(&encoder->string_numbers);
    encoder->start_ns = encoder->last_ns = end_ns;
}

void columns_encoder_free(struct columns_encoder *encoder)
{
    for (int kind = 0; kind < EVENT_KINDS; kind++) {
        struct kind_writer *writer = encoder->writers[kind];
        for (int field = 0; writer && field < FIELDS; field++) {
            vec_free(&writer->columns[field].data);
            vec_free(&writer->columns[field].previous);
        }
        free(writer);
    }
    vec_free(&encoder->kinds);
    vec_free(&encoder->running);
    vec_free(&encoder->strings);
    map_free(&encoder->string_numbers);
}
