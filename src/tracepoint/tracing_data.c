#include "tracepoint/tracing_data.h"

#include <errno.h>
#include <event-parse.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "tracepoint/ftrace_line.h"
#include "tracepoint/tracing_format.h"

#define MAGIC "\027\010Dtracing"
#define TRIAL_SECONDS 20
#define MOST_SWITCH_BYTES 4096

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
    static const uint32_t of_switch[ROLES] = {[OWNER] = 4,        [FLAGS] = 1,
                                              [TASK_TID] = 4,     [TASK_COMM] = COMM_BYTES,
                                              [PREV_TID] = 4,     [PREV_COMM] = COMM_BYTES,
                                              [STATE] = 8,        [TASK_PRIORITY] = 4,
                                              [PREV_PRIORITY] = 4};
    static const uint32_t of_wake[ROLES] = {
        [OWNER] = 4, [FLAGS] = 1, [TASK_TID] = 4, [TASK_COMM] = COMM_BYTES, [NUMBER] = 4};
    enum tracepoint_kind kind = format->pattern.kind;
    if (kind != TRACEPOINT_SWITCH && kind != TRACEPOINT_WAKING && kind != TRACEPOINT_WAKEUP)
        return false;
    const uint32_t *sizes = kind == TRACEPOINT_SWITCH ? of_switch : of_wake;
    for (int role = 0; role < ROLES; role++)
        if (format->fields[role].size != sizes[role] || format->fields[role].dynamic)
            return false;
    return true;
}

/* Only the kernel's own print format knows what the bits mean. It is tried on each of them now,
 * on a record of our own, because libtraceevent trusts what it prints. */
static void learn_state_letters(struct tracing_data *tracing, const struct tracing_format *format)
{
    const struct field *field = &format->fields[STATE];
    for (unsigned bit = 0; bit < STATE_BITS && bit / 8 < field->size; bit++) {
        uint8_t data[MOST_SWITCH_BYTES] = {0};
        data[tracing->big_endian] = (uint8_t)format->id;
        data[!tracing->big_endian] = (uint8_t)(format->id >> 8);
        data[field->offset + (tracing->big_endian ? field->size - 1 - bit / 8 : bit / 8)] =
            (uint8_t)(1U << bit % 8);
        struct tep_record record = {.data = data, .size = sizeof(data)};
        struct tracepoint printed = format->pattern;
        struct trace_seq text;
        trace_seq_init(&text);
        tep_print_event(tracing->tep, &text, &record, "%s", TEP_PRINT_INFO);
        trace_seq_terminate(&text);
        char last = '?';
        if (ftrace_parse_fields(text.buffer, &printed) && printed.state.length)
            last = printed.state.start[printed.state.length - 1];
        /* A bit without a letter is printed in hexadecimal, or masked off. */
        if (last != 'R' && (last < '0' || last > '9'))
            tracing->state_letters[bit] = last;
        trace_seq_destroy(&text);
    }
}

static void add_format(struct tracing_data *tracing, struct tep_event *event)
{
    struct tracing_format format = {(uint64_t)event->id, event->name};
    struct tracepoint *pattern = &format.pattern;
    tracepoint_classify(pattern, (struct text){event->name, strlen(event->name)},
                        tep_find_field(event, "vector") != NULL);
    for (int role = 0; role < ROLES; role++)
        if (tracepoint_field(pattern, role))
            add_field(&format, role, tep_find_any_field(event, tracepoint_field(pattern, role)));
    if (pattern->kind == TRACEPOINT_SWITCH) {
        for (int role = TASK_TID; role <= STATE; role++)
            if (!format.fields[role].size || format.least_bytes > MOST_SWITCH_BYTES)
                return;
        learn_state_letters(tracing, &format);
    }
    format.is_usual = !tracing->big_endian && has_usual_sizes(&format);
    map_put(&tracing->format_numbers, (uint64_t)event->id)->number =
        (int64_t)tracing->formats.count;
    vec_push(&tracing->formats, format);
}

static const char *take_string(struct cursor *data)
{
    return (const char *)cursor_take(data, strnlen((const char *)data->at, data->left) + 1);
}

int tracing_data_add(struct tracing_data *tracing, const char *system, const char *text,
                     size_t size)
{
    struct tep_event *event = NULL;
    size_t before = tracing->formats.count;
    tep_parse_format(tracing->tep, &event, text, size, system);
    if (event && event->name)
        add_format(tracing, event);
    return event && tracing->formats.count > before ? event->id : -1;
}

struct tracing_data *tracing_data_create_for(struct strpool *strings, bool big_endian,
                                             int long_bytes)
{
    struct tracing_data *tracing = NEW(struct tracing_data);
    tracing->strings = strings;
    tracing->big_endian = big_endian;
    tracing->tep = tep_alloc();
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_file_bigendian(tracing->tep, big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(tracing->tep, long_bytes);
    return tracing;
}

struct tracing_data *tracing_data_create(struct strpool *strings)
{
    return tracing_data_create_for(strings, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long));
}

/* A count of files, each with its size in front. */
static void take_formats(struct tracing_data *tracing, struct cursor *data, const char *system)
{
    for (uint64_t count = cursor_fixed(data, 4); count && !data->failed; count--) {
        uint64_t size = cursor_fixed(data, 8);
        const char *text = (const char *)cursor_take(data, size);
        if (text && system)
            tracing_data_add(tracing, system, text, (size_t)size);
    }
}

static struct tracing_data *parse(struct cursor data, struct strpool *strings)
{
    const uint8_t *magic = cursor_take(&data, strlen(MAGIC));
    if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0 || !take_string(&data))
        return NULL;
    data.big_endian = cursor_fixed(&data, 1);
    struct tracing_data *tracing =
        tracing_data_create_for(strings, data.big_endian, (int)cursor_fixed(&data, 1));
    cursor_take(&data, 4);        /* the page size */
    for (int i = 0; i < 2; i++) { /* header_page and header_event, which describe ftrace's ring */
        take_string(&data);
        cursor_take(&data, cursor_fixed(&data, 8));
    }
    take_formats(tracing, &data, "ftrace");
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
    free(tracing);
}

const struct tracing_format *tracing_data_format(const struct tracing_data *tracing, uint64_t id)
{
    const struct map_entry *entry = tracing ? map_find(&tracing->format_numbers, id) : NULL;
    return entry ? &tracing->formats.items[entry->number] : NULL;
}

const char *tracing_format_name(const struct tracing_format *format)
{
    return format->name;
}

int tracing_data_find_field(const struct tracing_data *tracing, const char *event, const char *name,
                            int *offset)
{
    struct tep_event *found = tep_find_event_by_name(tracing->tep, NULL, event);
    const struct tep_format_field *field = found ? tep_find_field(found, name) : NULL;
    *offset = field ? field->offset : 0;
    return field ? found->id : -1;
}

bool tracing_format_is_other(const struct tracing_format *format)
{
    return format->pattern.kind == TRACEPOINT_OTHER;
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

void tracing_data_keep_names(const struct tracing_data *tracing)
{
    for (size_t i = 0; i < RECENT_NAMES; i++)
        strpool_keep(tracing->strings, tracing->names[i].text.start);
    for (size_t i = 0; i < RECENT_STATES; i++)
        strpool_keep(tracing->strings, tracing->states[i].word.start);
}
