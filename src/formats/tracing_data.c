#include "formats/tracing_data.h"

#include <errno.h>
#include <event-parse.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/ftrace_line.h"

#define MAGIC "\027\010Dtracing"
#define TRIAL_SECONDS 20
#define COMM_BYTES 16
#define RECENT_NAMES 1024
/* In common_flags, as include/linux/trace_events.h has them. */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10

enum role {
    OWNER,
    FLAGS,
    TASK_TID,
    TASK_COMM,
    PREV_TID,
    PREV_COMM,
    STATE,
    TASK_PRIORITY,
    PREV_PRIORITY,
    NUMBER,
    ROLES
};

/* The field that plays each role. The first two are common to all. */
static const char *const role_fields[][ROLES] = {
    [TRACEPOINT_SWITCH] = {[TASK_TID] = "next_pid",
                           "next_comm",
                           "prev_pid",
                           "prev_comm",
                           "prev_state",
                           "next_prio",
                           "prev_prio"},
    [TRACEPOINT_WAKING] = {[TASK_TID] = "pid", "comm", [NUMBER] = "target_cpu"},
    [TRACEPOINT_WAKEUP] = {[TASK_TID] = "pid", "comm", [NUMBER] = "target_cpu"},
    [TRACEPOINT_WAKEUP_NEW] = {[TASK_TID] = "pid", "comm", [NUMBER] = "target_cpu"},
    [TRACEPOINT_MIGRATE] = {[TASK_TID] = "pid", "comm", [NUMBER] = "dest_cpu"},
    [TRACEPOINT_FORK] = {[TASK_TID] = "child_pid", "child_comm"},
    [TRACEPOINT_EXEC] = {[TASK_TID] = "pid", [NUMBER] = "old_pid"},
    [TRACEPOINT_EXIT] = {[TASK_TID] = "pid"},
    [TRACEPOINT_RENAME] = {[TASK_TID] = "pid", "newcomm"},
    [TRACEPOINT_IRQ_ENTRY] = {[TASK_COMM] = "name"},
    [TRACEPOINT_IRQ_EXIT] = {0},
};

/* A size of 0 stands for a field that the format does not have. */
struct field {
    uint32_t offset, size;
    bool dynamic, relative; /* it only says where its text is, maybe from its own end */
};

struct tracing_format {
    uint64_t id;
    struct tracepoint pattern;
    struct field fields[ROLES];
    bool is_usual_switch; /* little-endian, with the sizes that mainline gives its fields */
    uint64_t least_bytes; /* a record this long has all the fields */
};

/* A task's name as the kernel last stored it, and interned. */
struct recent_name {
    uint8_t stored[COMM_BYTES];
    size_t size;
    struct text text;
};

struct tracing_data {
    struct tep_handle *tep;
    struct strpool *strings;
    bool big_endian;
    VEC(struct tracing_format) formats;
    struct map format_numbers; /* an event's type to its index */
    VEC(struct text) state_words;
    struct map state_numbers; /* a value of prev_state to the index of how this kernel prints it */
    struct recent_name names[RECENT_NAMES]; /* by the low bits of the tid */
};

static void add_field(struct tracing_format *format, enum role role,
                      const struct tep_format_field *field)
{
    if (!field)
        return;
    format->fields[role] =
        (struct field){(uint32_t)field->offset, (uint32_t)field->size,
                       field->flags & TEP_FIELD_IS_DYNAMIC, field->flags & TEP_FIELD_IS_RELATIVE};
    uint64_t end = (uint64_t)(uint32_t)field->offset + (uint32_t)field->size;
    format->least_bytes = end > format->least_bytes ? end : format->least_bytes;
}

static bool has_usual_sizes(const struct tracing_format *format)
{
    static const uint32_t sizes[ROLES] = {[OWNER] = 4,        [FLAGS] = 1,
                                          [TASK_TID] = 4,     [TASK_COMM] = COMM_BYTES,
                                          [PREV_TID] = 4,     [PREV_COMM] = COMM_BYTES,
                                          [STATE] = 8,        [TASK_PRIORITY] = 4,
                                          [PREV_PRIORITY] = 4};
    for (int role = 0; role < ROLES; role++)
        if (format->fields[role].size != sizes[role] || format->fields[role].dynamic)
            return false;
    return true;
}

static void add_format(struct tracing_data *tracing, struct tep_event *event)
{
    static const char *const irq_numbers[] = {
        [IRQ_DEVICE] = "irq", [IRQ_VECTOR] = "vector", [IRQ_SOFT] = "vec"};
    struct tracing_format format = {.id = (uint64_t)event->id};
    struct tracepoint *pattern = &format.pattern;
    tracepoint_classify(pattern, (struct text){event->name, strlen(event->name)},
                        tep_find_field(event, "vector") != NULL);
    for (int role = 0; role < ROLES; role++)
        if (role_fields[pattern->kind][role])
            add_field(&format, role, tep_find_field(event, role_fields[pattern->kind][role]));
    add_field(&format, OWNER, tep_find_common_field(event, "common_pid"));
    add_field(&format, FLAGS, tep_find_common_field(event, "common_flags"));
    if (pattern->kind == TRACEPOINT_IRQ_ENTRY)
        add_field(&format, NUMBER, tep_find_field(event, irq_numbers[pattern->class]));
    if (pattern->kind == TRACEPOINT_SWITCH)
        for (int role = TASK_TID; role <= STATE; role++)
            if (!format.fields[role].size)
                return;
    format.is_usual_switch = !tracing->big_endian && has_usual_sizes(&format);
    map_put(&tracing->format_numbers, (uint64_t)event->id)->number =
        (int64_t)tracing->formats.count;
    vec_push(&tracing->formats, format);
}

static const char *take_string(struct cursor *data)
{
    return (const char *)cursor_take(data, strnlen((const char *)data->at, data->left) + 1);
}

/* A count of files, each with its size in front. With no `system`, they are skipped. */
static void take_formats(struct tracing_data *tracing, struct cursor *data, const char *system)
{
    for (uint64_t count = cursor_fixed(data, 4); count && !data->failed; count--) {
        uint64_t size = cursor_fixed(data, 8);
        const char *text = (const char *)cursor_take(data, size);
        struct tep_event *event = NULL;
        if (text && system)
            tep_parse_format(tracing->tep, &event, text, (unsigned long)size, system);
        if (event && event->name)
            add_format(tracing, event);
    }
}

static struct tracing_data *parse(struct cursor data, struct strpool *strings)
{
    const uint8_t *magic = cursor_take(&data, strlen(MAGIC));
    if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0 || !take_string(&data))
        return NULL;
    struct tracing_data *tracing = NEW(struct tracing_data);
    tracing->strings = strings;
    tracing->big_endian = data.big_endian = cursor_fixed(&data, 1);
    tracing->tep = tep_alloc();
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_file_bigendian(tracing->tep, tracing->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(tracing->tep, (int)cursor_fixed(&data, 1));
    cursor_take(&data, 4);        /* the page size */
    for (int i = 0; i < 2; i++) { /* header_page and header_event, which describe ftrace's ring */
        take_string(&data);
        cursor_take(&data, cursor_fixed(&data, 8));
    }
    take_formats(tracing, &data, NULL); /* ftrace's own events */
    for (uint64_t systems = cursor_fixed(&data, 4); systems && !data.failed; systems--)
        take_formats(tracing, &data, take_string(&data));
    return tracing;
}

/* libtraceevent's parser crashes on some damaged formats, so a child process tries them first. */
struct tracing_data *tracing_data_parse(struct cursor data, struct strpool *strings)
{
    int status = 0;
    pid_t trial = fork();
    if (trial == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        close(STDERR_FILENO);
        alarm(TRIAL_SECONDS);
        tracing_data_destroy(parse(data, strings));
        _exit(0);
    }
    while (trial > 0 && waitpid(trial, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 ? parse(data, strings) : NULL;
}

void tracing_data_destroy(struct tracing_data *tracing)
{
    if (!tracing)
        return;
    tep_free(tracing->tep);
    vec_free(&tracing->formats);
    map_free(&tracing->format_numbers);
    vec_free(&tracing->state_words);
    map_free(&tracing->state_numbers);
    free(tracing);
}

/* From here on, `raw` is known to have the format's least bytes. */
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
static struct text learn_name(struct tracing_data *tracing, const uint8_t *data, size_t size,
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
    if (size && size == recent->size && memcmp(recent->stored, data, size) == 0)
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

/* Only the kernel's own print format knows what the bits mean, so each value is printed once. */
static const struct map_entry *learn_state(struct tracing_data *tracing,
                                           const struct tracing_format *format, const uint8_t *data,
                                           size_t size, uint64_t value)
{
    struct tep_record record = {.data = (void *)data, .size = (int)size};
    struct tracepoint printed = format->pattern;
    struct trace_seq text;
    trace_seq_init(&text);
    tep_print_event(tracing->tep, &text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&text);
    bool parsed = ftrace_parse_fields(text.buffer, &printed);
    const char *word =
        strpool_add(tracing->strings, parsed ? printed.state.start : "", printed.state.length);
    trace_seq_destroy(&text);

    struct map_entry *entry = map_put(&tracing->state_numbers, value);
    entry->number = (int64_t)tracing->state_words.count;
    vec_push(&tracing->state_words, (struct text){word, strlen(word)});
    return entry;
}

static inline struct text state_word(struct tracing_data *tracing,
                                     const struct tracing_format *format, const uint8_t *data,
                                     size_t size, uint64_t value)
{
    const struct map_entry *entry = map_find(&tracing->state_numbers, value);
    if (!entry)
        entry = learn_state(tracing, format, data, size, value);
    return tracing->state_words.items[entry->number];
}

static inline int32_t usual_number(const uint8_t *data, const struct field *field)
{
    return (int32_t)load_fixed(data + field->offset, 4, false);
}

/* Nearly every switch is of this kind, which takes no decisions about sizes. */
static bool decode_usual_switch(struct tracing_data *tracing, const struct tracing_format *format,
                                const uint8_t *data, size_t size, struct tracepoint *point)
{
    const struct field *fields = format->fields;
    int32_t prev = point->prev.tid = usual_number(data, &fields[PREV_TID]);
    int32_t next = point->task.tid = usual_number(data, &fields[TASK_TID]);
    point->owner.tid = usual_number(data, &fields[OWNER]);
    point->prev.priority = usual_number(data, &fields[PREV_PRIORITY]);
    point->task.priority = usual_number(data, &fields[TASK_PRIORITY]);
    point->prev.comm = name_at(tracing, data + fields[PREV_COMM].offset, COMM_BYTES, prev);
    point->task.comm = name_at(tracing, data + fields[TASK_COMM].offset, COMM_BYTES, next);
    point->state =
        state_word(tracing, format, data, size, load_fixed(data + fields[STATE].offset, 8, false));
    return prev >= 0 && next >= 0;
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
    point->state =
        state_word(tracing, format, raw->at, raw->left, number_at(raw, &fields[STATE], 0));
    return point->prev.tid >= 0;
}

const struct tracing_format *tracing_data_format(const struct tracing_data *tracing, uint64_t id)
{
    const struct map_entry *entry = tracing ? map_find(&tracing->format_numbers, id) : NULL;
    return entry ? &tracing->formats.items[entry->number] : NULL;
}

bool tracing_format_is_other(const struct tracing_format *format)
{
    return format->pattern.kind == TRACEPOINT_OTHER;
}

bool tracing_data_decode(struct tracing_data *tracing, const struct tracing_format *format,
                         const uint8_t *data, size_t size, struct tracepoint *point)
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
    if (format->is_usual_switch)
        return decode_usual_switch(tracing, format, data, size, point);
    point->owner.tid = (int32_t)number_at(&raw, &fields[OWNER], UINT32_MAX);
    if (point->kind == TRACEPOINT_OTHER)
        return true;
    point->task.tid = (int32_t)number_at(&raw, &fields[TASK_TID], (uint32_t)point->owner.tid);
    if (!take_name(tracing, &raw, &fields[TASK_COMM], &point->task) || point->task.tid < 0)
        return false;
    if (point->kind == TRACEPOINT_SWITCH)
        return decode_switch(tracing, format, &raw, point);

    uint64_t flags = number_at(&raw, &fields[FLAGS], 0);
    point->context = flags & FLAG_HARDIRQ   ? WAKER_HARDIRQ
                     : flags & FLAG_SOFTIRQ ? WAKER_SOFTIRQ
                                            : WAKER_UNSTATED;
    point->number = (int32_t)number_at(&raw, &fields[NUMBER], UINT32_MAX);
    bool needs_number = point->kind == TRACEPOINT_MIGRATE || point->kind == TRACEPOINT_EXEC ||
                        point->kind == TRACEPOINT_IRQ_ENTRY;
    return point->number >= (needs_number ? 0 : -1);
}

bool tracing_data_has(const struct tracing_data *tracing, enum tracepoint_kind kind,
                      enum irq_class class)
{
    if (tracing)
        vec_each (format, &tracing->formats)
            if (format->pattern.kind == kind && format->pattern.class == class)
                return true;
    return false;
}
