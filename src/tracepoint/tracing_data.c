#include "tracepoint/tracing_data.h"

#include <errno.h>
#include <event-parse.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "tracepoint/tracing_format.h"

#define MAGIC "\027\010Dtracing"
#define TRIAL_SECONDS 20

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
    [TRACEPOINT_REGROUP] = {[TASK_TID] = "pid"},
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

static struct tracing_data *create(struct strpool *strings, bool big_endian, int long_bytes)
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
    return create(strings, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long));
}

/* A count of files, each with its size in front. With no `system`, they are skipped. */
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
    struct tracing_data *tracing = create(strings, data.big_endian, (int)cursor_fixed(&data, 1));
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

const struct tracing_format *tracing_data_format(const struct tracing_data *tracing, uint64_t id)
{
    const struct map_entry *entry = tracing ? map_find(&tracing->format_numbers, id) : NULL;
    return entry ? &tracing->formats.items[entry->number] : NULL;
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
