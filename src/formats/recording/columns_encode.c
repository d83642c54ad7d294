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

static int64_t string_number(struct columns_encoder *encoder, const struct event *event)
{
    if (!event->name)
        return 0;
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

static uint64_t residual(struct columns_encoder *encoder, const struct event *event,
                         enum field field, int64_t value)
{
    bool previous = predictors[event->kind][field] == PREDICT_PREVIOUS;
    by_cpu *predictions =
        previous ? &encoder->columns[event->kind][field].previous : &encoder->running;
    int64_t *predicted = vec_at(predictions, event->cpu);
    int64_t difference = value - *predicted;
    if (previous)
        *predicted = value;
    return (uint64_t)difference << 1 ^ (uint64_t)(difference >> 63);
}

__attribute__((always_inline)) static inline void
put(struct columns_encoder *encoder, const struct event *event, enum field field, int64_t value)
{
    struct column_writer *column = &encoder->columns[event->kind][field];
    uint64_t stored =
        predictors[event->kind][field] ? residual(encoder, event, field, value) : (uint64_t)value;
    if (!stored && !column->data.count)
        return;
    catch_up(column, encoder->counts[event->kind]);
    if (field == FIELD_TIME_LOW)
        vec_push(&column->data, (uint8_t)stored);
    else
        bytes_put_varint(&column->data, stored);
}

void columns_encode(struct columns_encoder *encoder, const struct event *event)
{
    int64_t step_ns = max64(0, event->time_ns - encoder->last_ns);
    encoder->last_ns += step_ns;
    vec_push(&encoder->kinds, event->kind);
    put(encoder, event, FIELD_TIME_LOW, step_ns & 0xff);
    put(encoder, event, FIELD_TIME_HIGH, step_ns >> 8);
    put(encoder, event, FIELD_CPU, event->cpu);
    put(encoder, event, FIELD_FLAGS, event->flags);
    put(encoder, event, FIELD_TID, event->tid);
    put(encoder, event, FIELD_CURRENT, event->current);
    put(encoder, event, FIELD_VALUE, event->value);
    put(encoder, event, FIELD_NAME, string_number(encoder, event));
    encoder->counts[event->kind]++;
    if (event->kind == EVENT_SWITCH)
        *vec_at(&encoder->running, event->cpu) = event->tid;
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
        for (int field = 0; field < FIELDS; field++) {
            struct column_writer *column = &encoder->columns[kind][field];
            const uint8_t label[] = {(uint8_t)kind, (uint8_t)field, predictors[kind][field]};
            /* A column that is left out reads as zeros, which is not what this predictor means by
             * them. */
            if (predictors[kind][field] == PREDICT_RUNNING)
                catch_up(column, encoder->counts[kind]);
            if (column->data.count) {
                bytes_put(&payload->data, label, sizeof(label));
                bytes_put_varint(&payload->data, column->data.count);
                put_part(payload, &column->data);
            }
            column->previous.count = 0;
        }
        encoder->counts[kind] = 0;
    }
    encoder->running.count = 0;
    map_free(&encoder->string_numbers);
    encoder->start_ns = encoder->last_ns = end_ns;
}

void columns_encoder_free(struct columns_encoder *encoder)
{
    for (int kind = 0; kind < EVENT_KINDS; kind++) {
        for (int field = 0; field < FIELDS; field++) {
            vec_free(&encoder->columns[kind][field].data);
            vec_free(&encoder->columns[kind][field].previous);
        }
    }
    vec_free(&encoder->kinds);
    vec_free(&encoder->running);
    vec_free(&encoder->strings);
    map_free(&encoder->string_numbers);
}
