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

struct format {
    struct tep_event *event;
    struct tracepoint pattern;
    const struct tep_format_field *fields[ROLES];
};

struct tracing_data {
    struct tep_handle *tep;
    struct strpool *strings;
    bool big_endian;
    VEC(struct format) formats;
    struct map format_numbers; /* an event's type to its index */
    struct map state_words;    /* a value of prev_state to how this kernel prints it */
};

static void add_format(struct tracing_data *tracing, struct tep_event *event)
{
    static const char *const irq_numbers[] = {
        [IRQ_DEVICE] = "irq", [IRQ_VECTOR] = "vector", [IRQ_SOFT] = "vec"};
    struct format format = {.event = event};
    struct tracepoint *pattern = &format.pattern;
    tracepoint_classify(pattern, (struct text){event->name, strlen(event->name)},
                        tep_find_field(event, "vector") != NULL);
    for (int role = 0; role < ROLES; role++)
        if (role_fields[pattern->kind][role])
            format.fields[role] = tep_find_field(event, role_fields[pattern->kind][role]);
    format.fields[OWNER] = tep_find_common_field(event, "common_pid");
    format.fields[FLAGS] = tep_find_common_field(event, "common_flags");
    if (pattern->kind == TRACEPOINT_IRQ_ENTRY)
        format.fields[NUMBER] = tep_find_field(event, irq_numbers[pattern->class]);
    if (pattern->kind == TRACEPOINT_SWITCH)
        for (int role = TASK_TID; role <= STATE; role++)
            if (!format.fields[role])
                return;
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
    map_free(&tracing->state_words);
    free(tracing);
}

/* These two mark `raw` as failed if the field is not inside it. */
static inline uint64_t number_at(struct cursor *raw, const struct tep_format_field *field,
                                 uint64_t otherwise)
{
    if (!field)
        return otherwise;
    struct cursor cursor = *raw;
    cursor_take(&cursor, (uint64_t)field->offset);
    uint64_t value = field->size == 4 ? cursor_fixed(&cursor, 4)
                     : field->size == 1
                         ? cursor_fixed(&cursor, 1)
                         : cursor_fixed(&cursor, (unsigned)max64(0, min64(8, field->size)));
    raw->failed = cursor.failed;
    return value;
}

static struct text text_at(struct tracing_data *tracing, struct cursor *raw,
                           const struct tep_format_field *field, struct text otherwise)
{
    if (!field)
        return otherwise;
    uint64_t offset = (uint64_t)field->offset;
    uint64_t size = (uint64_t)field->size;
    if (field->flags & TEP_FIELD_IS_DYNAMIC) {
        uint64_t place = number_at(raw, field, 0);
        offset = (place & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0);
        size = place >> 16;
    }
    struct cursor cursor = *raw;
    cursor_take(&cursor, offset);
    const char *start = (const char *)cursor_take(&cursor, size);
    raw->failed = cursor.failed;
    const char *text = start ? strpool_add(tracing->strings, start, (size_t)size) : "";
    return (struct text){text, strlen(text)};
}

/* Only the kernel's own print format knows what the bits mean, so each value is printed once. */
static struct text state_word(struct tracing_data *tracing, const struct format *format,
                              struct cursor raw, uint64_t value)
{
    struct map_entry *entry = map_put(&tracing->state_words, value);
    if (!entry->pointer) {
        struct tep_record record = {.data = (void *)raw.at, .size = (int)raw.left};
        struct tracepoint printed = format->pattern;
        struct trace_seq text;
        trace_seq_init(&text);
        tep_print_event(tracing->tep, &text, &record, "%s", TEP_PRINT_INFO);
        trace_seq_terminate(&text);
        bool parsed = ftrace_parse_fields(text.buffer, &printed);
        entry->pointer = (void *)strpool_add(tracing->strings, parsed ? printed.state.start : "",
                                             printed.state.length);
        trace_seq_destroy(&text);
    }
    return (struct text){entry->pointer, strlen(entry->pointer)};
}

bool tracing_data_decode(struct tracing_data *tracing, struct cursor raw, struct tracepoint *point)
{
    raw.big_endian = tracing->big_endian;
    struct cursor type = raw;
    const struct map_entry *entry = map_find(&tracing->format_numbers, cursor_fixed(&type, 2));
    if (!entry || type.failed)
        return false;
    const struct format *format = &tracing->formats.items[entry->number];
    const struct tep_format_field *const *fields = format->fields;

    *point = format->pattern;
    uint64_t flags = number_at(&raw, fields[FLAGS], 0);
    point->context = flags & FLAG_HARDIRQ   ? WAKER_HARDIRQ
                     : flags & FLAG_SOFTIRQ ? WAKER_SOFTIRQ
                                            : WAKER_UNSTATED;
    point->owner.tid = (int32_t)number_at(&raw, fields[OWNER], UINT32_MAX);
    if (point->kind == TRACEPOINT_OTHER)
        return !raw.failed;
    point->task.tid = (int32_t)number_at(&raw, fields[TASK_TID], (uint32_t)point->owner.tid);
    point->task.comm = text_at(tracing, &raw, fields[TASK_COMM], point->task.comm);
    point->prev.tid = (int32_t)number_at(&raw, fields[PREV_TID], 0);
    point->prev.comm = text_at(tracing, &raw, fields[PREV_COMM], point->prev.comm);
    point->task.priority = (int32_t)number_at(&raw, fields[TASK_PRIORITY], (uint32_t)NO_PRIORITY);
    point->prev.priority = (int32_t)number_at(&raw, fields[PREV_PRIORITY], (uint32_t)NO_PRIORITY);
    point->number = (int32_t)number_at(&raw, fields[NUMBER], UINT32_MAX);
    uint64_t state = number_at(&raw, fields[STATE], 0);
    if (fields[STATE] && !raw.failed)
        point->state = state_word(tracing, format, raw, state);

    bool needs_number = point->kind == TRACEPOINT_MIGRATE || point->kind == TRACEPOINT_EXEC ||
                        point->kind == TRACEPOINT_IRQ_ENTRY;
    return !raw.failed && point->task.tid >= 0 && point->prev.tid >= 0 &&
           point->number >= (needs_number ? 0 : -1);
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
