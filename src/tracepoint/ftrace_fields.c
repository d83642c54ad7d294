/* The fields of an event, as the kernel's formats and the tools' plugins print them. */
#include <stdlib.h>

#include "tracepoint/ftrace_line.h"
#include "tracepoint/scan.h"

static const char *parse_priority(const char *at, int32_t *priority)
{
    bool negative = at && *at == '-';
    at = parse_id(negative ? at + 1 : at, priority);
    *priority = !at ? NO_PRIORITY : negative ? -*priority : *priority;
    return at;
}

static const char *find_last(const char *text, const char *needle)
{
    const char *last = NULL;
    for (const char *at = strstr(text, needle); at; at = strstr(at + 1, needle))
        last = at;
    return last;
}

/* `NAME<key>N<then>`, with the first `key` for which all of that fits. Returns what follows. */
__attribute__((always_inline)) static inline const char *
parse_named(const char *at, const char *key, const char *then, struct named_task *task)
{
    for (const char *end = at ? strchr(at, *key) : NULL; end; end = strchr(end + 1, *key)) {
        const char *rest = expect(parse_id(expect(end, key), &task->tid), then);
        if (rest) {
            task->comm = between(at, end);
            return rest;
        }
    }
    return NULL;
}

static const char *parse_state_word(const char *at, struct text *state)
{
    if (!at)
        return NULL;
    *state = between(at, skip_word(at));
    at = skip_spaces(at + state->length);
    return expect(at, "==> ") ? at + 4 : at;
}

static bool parse_switch(const char *fields, struct tracepoint *point)
{
    const char *at = expect(fields, "prev_comm=");
    if (at) {
        at = parse_named(at, " prev_pid=", " prev_prio=", &point->prev);
        at = expect(parse_priority(at, &point->prev.priority), " prev_state=");
        at = expect(parse_state_word(at, &point->state), "next_comm=");
        at = parse_named(at, " next_pid=", " next_prio=", &point->task);
    } else {
        at = parse_named(fields, ":", " [", &point->prev);
        at = expect(parse_priority(at, &point->prev.priority), "] ");
        at = parse_named(parse_state_word(at, &point->state), ":", " [", &point->task);
    }
    parse_priority(at, &point->task.priority);
    return at != NULL;
}

/* `comm=NAME pid=N prio=`, or `NAME:N [` as trace-cmd and perf print it. Returns what follows. */
static const char *parse_task(const char *fields, struct named_task *task)
{
    const char *at = expect(fields, "comm=");
    return at ? parse_named(at, " pid=", " prio=", task) : parse_named(fields, ":", " [", task);
}

/* A number that runs on into something else is not that number. */
static const char *parse_whole_id(const char *at, int32_t *id)
{
    at = parse_id(at, id);
    return at && ends_word(*at) ? at : NULL;
}

static bool parse_child(const char *fields, struct named_task *child)
{
    const char *name = find_after(fields, " child_comm=");
    const char *end = name ? find_last(name, " child_pid=") : NULL;
    if (!end || !parse_whole_id(expect(end, " child_pid="), &child->tid))
        return false;
    child->comm = between(name, end);
    return true;
}

static bool parse_number(const char *at, int64_t *number)
{
    int32_t value = 0;
    at = parse_whole_id(at, &value);
    if (at)
        *number = value;
    return at != NULL;
}

/* The oldest kernels give no target, and up to 4.x a `success` stands before it. */
static bool parse_wake(const char *fields, struct tracepoint *point)
{
    const char *rest = parse_task(fields, &point->task);
    point->number = -1;
    for (const char *at = rest ? strchr(rest, ' ') : NULL; at; at = strchr(at + 1, ' '))
        if (parse_number(expect(at, " target_cpu="), &point->number) ||
            parse_number(expect(at, " CPU:"), &point->number))
            break;
    return rest != NULL;
}

static bool parse_exec(const char *fields, struct tracepoint *point)
{
    const char *at = parse_id(expect(find_last(fields, " pid="), " pid="), &point->task.tid);
    return parse_number(expect(at, " old_pid="), &point->number);
}

/* Some kernels leave the pid out; a thread nearly always renames itself. */
static bool parse_rename(const char *fields, struct tracepoint *point)
{
    const char *name = find_after(fields, " newcomm=");
    const char *end = name ? strstr(name, " oom_score_adj=") : NULL;
    const char *pid = expect(fields, "pid=");
    point->task.tid = point->owner.tid;
    point->task.comm = between(name, end ? end : name);
    return end && (!pid || parse_whole_id(pid, &point->task.tid));
}

/* A name may have spaces. After it may come the end of function_graph's comment, trace-cmd's
 * padding, or perf's columns: a cgroup, or an address that is long or padded. */
static struct text irq_name(const char *name)
{
    const char *end = strchrnul(name, ' ');
    while (*end && end[1] != ' ' && end[1] != '/' && !expect(end, " */") &&
           !(skip_hex(end + 1) - end >= ADDRESS_COLUMNS && ends_word(*skip_hex(end + 1))))
        end = strchrnul(end + 1, ' ');
    return between(name, end);
}

static bool parse_irq(const char *fields, struct tracepoint *point)
{
    if (point->class != IRQ_DEVICE)
        return parse_number(point->class == IRQ_SOFT ? expect(fields, "vec=")
                                                     : expect(fields, "vector="),
                            &point->number);
    const char *at = expect(fields, "irq=");
    at = parse_number(at, &point->number) ? expect(skip_digits(at), " name=") : NULL;
    point->task.comm = at ? irq_name(at) : (struct text){0};
    return at != NULL;
}

/* 0 unless it is all there. Early in the boot, the kernel prints a word for an address. */
static uint64_t parse_wide(const char *at, int base)
{
    char *end = NULL;
    uint64_t value = at ? strtoull(at, &end, base) : 0;
    return at && ends_word(*end) ? value : 0;
}

/* trace-cmd prints these fields in an order of its own. */
static void parse_timer(const char *fields, struct tracepoint *point)
{
    bool is_start = point->kind == TRACEPOINT_TIMER_START;
    tracepoint_set_timer(point, parse_wide(expect(fields, "hrtimer="), 16),
                         parse_wide(find_after(fields, is_start ? " softexpires=" : " now="), 10),
                         is_start ? parse_wide(find_after(fields, " expires="), 10) : 0);
}

bool ftrace_parse_fields(const char *fields, struct tracepoint *point)
{
    switch (point->kind) {
    case TRACEPOINT_SWITCH:
        return parse_switch(fields, point);
    case TRACEPOINT_WAKING:
    case TRACEPOINT_WAKEUP:
    case TRACEPOINT_WAKEUP_NEW:
        return parse_wake(fields, point);
    case TRACEPOINT_MIGRATE:
        return parse_number(find_after(parse_task(fields, &point->task), " dest_cpu="),
                            &point->number);
    case TRACEPOINT_FORK:
        return parse_child(fields, &point->task);
    case TRACEPOINT_EXEC:
        return parse_exec(fields, point);
    case TRACEPOINT_EXIT:
        return parse_task(fields, &point->task);
    case TRACEPOINT_RENAME:
        return parse_rename(fields, point);
    case TRACEPOINT_IRQ_ENTRY:
        return parse_irq(fields, point);
    case TRACEPOINT_TIMER_START:
    case TRACEPOINT_TIMER_ENTRY:
    case TRACEPOINT_TIMER_EXIT:
        parse_timer(fields, point);
        return true;
    default:
        return true;
    }
}

bool ftrace_respell_numbers(char *fields)
{
    char *out = fields;
    const char *at = fields;
    while (*at) {
        const char *hex = expect(at, "=0x");
        const char *decimal = hex ? expect(skip_hex(hex), " (") : NULL;
        const char *end = decimal ? skip_digits(decimal + (*decimal == '-')) : NULL;
        *out++ = *at++;
        if (decimal && *end == ')') {
            out = (char *)memmove(out, decimal, (size_t)(end - decimal)) + (end - decimal);
            at = end + 1;
        }
    }
    *out = '\0';
    return out != at;
}

bool ftrace_line_is_whole(const struct ftrace_line *line)
{
    struct tracepoint point = line->point;
    const char *fields = line->fields;
    if (line->role == LINE_SAMPLE)
        return has_suffix(between(fields, strchr(fields, '\0')), ")");
    bool is_wake = point.kind >= TRACEPOINT_WAKING && point.kind <= TRACEPOINT_WAKEUP_NEW;
    return *fields && fields[strlen(fields) - 1] != '=' && ftrace_parse_fields(fields, &point) &&
           (!is_wake || point.number >= 0);
}
