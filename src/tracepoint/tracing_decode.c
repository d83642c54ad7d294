/* Reads a tracepoint's binary record through its format. */
#include <stdio.h>

#include "base/util.h"
#include "tracepoint/tracing_format.h"

/* In all of these, `raw` is known to have the format's least bytes. */
__attribute__((always_inline)) static inline uint64_t
number_at(const struct cursor *raw, const struct field *field, uint64_t otherwise)
{
    const uint8_t *data = raw->at + field->offset;
    if (field->size == 4)
        return load_fixed(data, 4, raw->big_endian);
    if (field->size >= 8)
        return load_fixed(data, 8, raw->big_endian);
    if (field->size <= 1)
        return field->size ? *data : otherwise;
    return load_fixed(data, 2, raw->big_endian);
}

/* One that is too long to be recognised later is not kept. */
__attribute__((noinline)) static struct text learn_name(struct tracing_data *tracing,
                                                        const uint8_t *data, size_t size,
                                                        struct recent_name *recent)
{
    const char *name = strpool_add(tracing->strings, (const char *)data, size);
    struct text text = {name, strlen(name)};
    if (size <= COMM_BYTES) {
        *recent = (struct recent_name){.size = size, .text = text};
        memcpy(recent->stored, data, size);
    }
    return text;
}

static inline struct text name_at(struct tracing_data *tracing, const uint8_t *data, size_t size,
                                  int32_t tid)
{
    struct recent_name *recent = &tracing->names[(uint32_t)tid % RECENT_NAMES];
    if (size && USUALLY(size == recent->size) && USUALLY(memcmp(recent->stored, data, size) == 0))
        return recent->text;
    return learn_name(tracing, data, size, recent);
}

/* Leaves the name alone if there is no such field. False if its text is outside `raw`. */
static inline bool take_name(struct tracing_data *tracing, const struct cursor *raw,
                             const struct field *field, struct named_task *task)
{
    if (!field->size)
        return true;
    uint64_t offset = field->offset, size = field->size;
    if (field->dynamic) {
        uint64_t place = number_at(raw, field, 0);
        offset = (place & 0xffff) + (field->relative ? offset + size : 0);
        size = place >> 16;
        if (offset + size > raw->left)
            return false;
    }
    task->comm = name_at(tracing, raw->at + offset, (size_t)size, task->tid);
    return true;
}

/* The word as the kernel would print it, but for the bars between its letters. Where the
 * format names none of its bits, it is the number. */
__attribute__((noinline)) static const struct recent_state *
learn_state(struct tracing_data *tracing, uint16_t value)
{
    char letters[STATE_BITS + 1] = "R";
    size_t length = 0;
    bool is_marked = false;
    for (unsigned bit = 0; bit < STATE_BITS; bit++) {
        char letter = (char)(value >> bit & 1 ? tracing->state_letters[bit] : 0);
        is_marked |= letter == '+';
        if (letter)
            letters[length++] = letter;
    }
    if (!length && value & 0xff)
        snprintf(letters, sizeof(letters), "%u", value);
    /* The raw word's TASK_WAKING is a sleep that has ended already. */
    const char *word = is_marked ? "R+" : strcmp(letters, "W") ? letters : "R";
    struct recent_state *recent = &tracing->states[value % RECENT_STATES];
    *recent =
        (struct recent_state){{strpool_add_text(tracing->strings, word), strlen(word)}, value};
    return recent;
}

static inline struct text state_word(struct tracing_data *tracing, uint64_t value)
{
    const struct recent_state *recent = &tracing->states[(uint16_t)value % RECENT_STATES];
    if (RARELY(!recent->word.start || recent->value != (uint16_t)value))
        recent = learn_state(tracing, (uint16_t)value);
    return recent->word;
}

static inline int32_t usual_number(const uint8_t *data, const struct field *field)
{
    return (int32_t)load_fixed(data + field->offset, 4, false);
}

static inline struct named_task usual_task(struct tracing_data *tracing, const uint8_t *data,
                                           const struct field *tid, const struct field *comm)
{
    int32_t number = usual_number(data, tid);
    return (struct named_task){name_at(tracing, data + comm->offset, COMM_BYTES, number), number};
}

/* Nearly every switch is of this kind, which takes no decisions about sizes. All is read before
 * anything is written, because some CPUs hold a load back until earlier stores have an address. */
bool tracing_decode_switch(struct tracing_data *tracing, const struct tracing_format *format,
                           const uint8_t *data, struct tracepoint *point)
{
    const struct field *fields = format->fields;
    struct named_task prev = usual_task(tracing, data, &fields[PREV_TID], &fields[PREV_COMM]);
    struct named_task next = usual_task(tracing, data, &fields[TASK_TID], &fields[TASK_COMM]);
    struct text state = state_word(tracing, load_fixed(data + fields[STATE].offset, 8, false));
    prev.priority = usual_number(data, &fields[PREV_PRIORITY]);
    next.priority = usual_number(data, &fields[TASK_PRIORITY]);
    int32_t owner = usual_number(data, &fields[OWNER]);
    *point = (struct tracepoint){.owner = {.tid = owner},
                                 .task = next,
                                 .prev = prev,
                                 .state = state,
                                 .kind = TRACEPOINT_SWITCH};
    return USUALLY((prev.tid | next.tid) >= 0);
}

bool tracing_decode_wake(struct tracing_data *tracing, const struct tracing_format *format,
                         const uint8_t *data, struct tracepoint *point)
{
    const struct field *fields = format->fields;
    struct named_task task = usual_task(tracing, data, &fields[TASK_TID], &fields[TASK_COMM]);
    enum waker_context context = tracepoint_context(data[fields[FLAGS].offset]);
    int32_t owner = usual_number(data, &fields[OWNER]);
    int32_t target = usual_number(data, &fields[NUMBER]);
    bool is_waking = format->pattern.kind == TRACEPOINT_WAKING;
    *point = (struct tracepoint){.number = target,
                                 .owner = {.tid = owner},
                                 .task = task,
                                 .kind = is_waking ? TRACEPOINT_WAKING : TRACEPOINT_WAKEUP,
                                 .context = context};
    return USUALLY(task.tid >= 0 && target >= -1);
}

static inline bool decode_switch(struct tracing_data *tracing, const struct tracing_format *format,
                                 const struct cursor *raw, struct tracepoint *point)
{
    const struct field *fields = format->fields;
    point->prev.tid = (int32_t)number_at(raw, &fields[PREV_TID], 0);
    point->prev.priority = (int32_t)number_at(raw, &fields[PREV_PRIORITY], (uint32_t)NO_PRIORITY);
    point->task.priority = (int32_t)number_at(raw, &fields[TASK_PRIORITY], (uint32_t)NO_PRIORITY);
    if (!take_name(tracing, raw, &fields[PREV_COMM], &point->prev))
        return false;
    point->state = state_word(tracing, number_at(raw, &fields[STATE], 0));
    return point->prev.tid >= 0;
}

__attribute__((noinline)) static bool decode_any(struct tracing_data *tracing,
                                                 const struct tracing_format *format,
                                                 const uint8_t *data, size_t size,
                                                 struct tracepoint *point)
{
    const struct cursor raw = {data, size, .big_endian = tracing->big_endian};
    if (size < 2)
        return false;
    uint64_t id = load_fixed(data, 2, raw.big_endian);
    if (!format || format->id != id)
        format = tracing_data_format(tracing, id);
    if (!format || size < format->least_bytes)
        return false;
    const struct field *fields = format->fields;

    *point = format->pattern;
    point->owner.tid = (int32_t)number_at(&raw, &fields[OWNER], UINT32_MAX);
    if (point->kind == TRACEPOINT_OTHER)
        return true;
    if (tracepoint_is_of_timer(point)) {
        point->context = tracepoint_context(number_at(&raw, &fields[FLAGS], 0));
        tracepoint_set_timer(point, number_at(&raw, &fields[NUMBER], 0),
                             number_at(&raw, &fields[TIMER_AT], 0),
                             number_at(&raw, &fields[TIMER_LATEST], 0));
        return true;
    }
    point->task.tid = (int32_t)number_at(&raw, &fields[TASK_TID], (uint32_t)point->owner.tid);
    if (!take_name(tracing, &raw, &fields[TASK_COMM], &point->task) || point->task.tid < 0)
        return false;
    if (point->kind == TRACEPOINT_SWITCH)
        return decode_switch(tracing, format, &raw, point);

    point->context = tracepoint_context(number_at(&raw, &fields[FLAGS], 0));
    point->number = (int32_t)number_at(&raw, &fields[NUMBER], UINT32_MAX);
    return tracepoint_has_its_number(point);
}

enum tracing_shape tracing_shape_of(const struct tracing_format *format, const uint8_t *data,
                                    size_t size)
{
    /* With the owner's four bytes, a usual format has room for the two of the id. */
    if (RARELY(!format) || RARELY(!format->is_usual) || RARELY(size < format->least_bytes) ||
        RARELY(load_fixed(data, 2, false) != format->id))
        return SHAPE_ANY;
    return format->pattern.kind == TRACEPOINT_SWITCH ? SHAPE_SWITCH : SHAPE_WAKE;
}

__attribute__((noinline)) bool tracing_data_decode(struct tracing_data *tracing,
                                                   const struct tracing_format *format,
                                                   const uint8_t *data, size_t size,
                                                   struct tracepoint *point)
{
    enum tracing_shape shape = tracing_shape_of(format, data, size);
    return shape == SHAPE_SWITCH ? tracing_decode_switch(tracing, format, data, point)
           : shape == SHAPE_WAKE ? tracing_decode_wake(tracing, format, data, point)
                                 : decode_any(tracing, format, data, size, point);
}
