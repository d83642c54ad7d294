/* The fields of an event, as the kernel's formats and the tools' plugins print them. */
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

static bool parse_child(const char *fields, struct named_task *child)
{
    const char *name = find_after(fields, " child_comm=");
    const char *end = name ? find_last(name, " child_pid=") : NULL;
    if (!end || !parse_id(expect(end, " child_pid="), &child->tid))
        return false;
    child->comm = between(name, end);
    return true;
}

static bool parse_number(const char *at, int64_t *number)
{
    int32_t value = 0;
    at = parse_id(at, &value);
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
    if (!parse_id(expect(fields, "pid="), &point->task.tid))
        point->task.tid = point->owner.tid;
    point->task.comm = between(name, end ? end : name);
    return end != NULL;
}

static bool parse_irq(const char *fields, struct tracepoint *point)
{
    if (point->class != IRQ_DEVICE)
        return parse_number(point->class == IRQ_SOFT ? expect(fields, "vec=")
                                                     : expect(fields, "vector="),
                            &point->number);
    const char *at = expect(fields, "irq=");
    at = parse_number(at, &point->number) ? expect(skip_digits(at), " name=") : NULL;
    point->task.comm = (struct text){at, at ? strlen(at) : 0};
    return at != NULL;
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
        if (!parse_task(fields, &point->task))
            point->kind = TRACEPOINT_OTHER; /* it books no time, so it is no loss */
        return true;
    case TRACEPOINT_RENAME:
        return parse_rename(fields, point);
    case TRACEPOINT_IRQ_ENTRY:
        return parse_irq(fields, point);
    default:
        return true;
    }
}

bool ftrace_line_is_whole(const struct ftrace_line *line)
{
    struct tracepoint point = line->point;
    const char *fields = line->fields;
    bool is_wake = point.kind >= TRACEPOINT_WAKING && point.kind <= TRACEPOINT_WAKEUP_NEW;
    return *fields && fields[strlen(fields) - 1] != '=' && ftrace_parse_fields(fields, &point) &&
           (!is_wake || point.number >= 0);
}
