#include "tracepoint/ftrace_line.h"

#include "base/units.h"
#include "base/util.h"
#include "event/event.h"

#define MAX_COUNT (INT64_C(1) << 40)

static struct text between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static const char *skip_spaces(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* Moves back from `end`, but not beyond `start`, over characters from `low` to `high`. */
static const char *back_over(const char *start, const char *end, char low, char high)
{
    while (end > start && end[-1] >= low && end[-1] <= high)
        end--;
    return end;
}

/* The parsers below take NULL and give NULL, so that a chain of them is checked once. */
static const char *expect(const char *at, const char *literal)
{
    return at ? after_prefix(at, literal) : NULL;
}

static const char *parse_id(const char *at, int32_t *id)
{
    int64_t value = 0;
    at = at ? units_parse_integer(at, INT32_MAX, &value) : NULL;
    *id = (int32_t)value;
    return at;
}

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

/* What stands before the CPU: `comm-tid`, `comm-tid ( pid)`, or perf's `comm tid`, `comm pid/tid`.
 */
static bool parse_owner(const char *start, const char *end, struct ftrace_line *line)
{
    end = back_over(start, end, ' ', ' ');
    line->point.pid = 0;
    if (end > start && end[-1] == ')') {
        const char *open = memrchr(start, '(', (size_t)(end - start));
        if (!open)
            return false;
        parse_id(skip_spaces(open + 1), &line->point.pid);
        end = back_over(start, open, ' ', ' ');
    }
    const char *digits = back_over(start, end, '0', '9');
    if (digits == start || digits == end || !parse_id(digits, &line->point.owner.tid))
        return false;

    const char *name_end = digits - 1;
    if (after_prefix(start, ":-1 ")) {
        line->point.owner.tid = -1; /* perf's name for a thread that has given up its id */
    } else if (*name_end != '-') {
        if (*name_end == '/') {
            name_end = back_over(start, name_end, '0', '9');
            parse_id(name_end, &line->point.pid);
        } else if (*name_end != ' ') {
            return false;
        }
        name_end = back_over(start, name_end, ' ', ' ');
    }
    line->point.owner.comm = between(start, name_end);
    return true;
}

static const char *parse_time(const char *at, struct ftrace_line *line)
{
    const char *point = at + strspn(at, "0123456789");
    line->in_seconds = *point == '.';
    if (!line->in_seconds)
        return point > at ? expect(point, ":") : NULL;
    at = units_parse_decimal(at, SECOND, &line->point.time_ns);
    return at && line->point.time_ns <= EVENT_MAX_TIME_NS ? expect(at, ":") : NULL;
}

/* What follows the opening bracket: `cpu] flags time: event: fields`. The flags are optional. */
static bool parse_rest(const char *at, struct ftrace_line *line)
{
    at = expect(parse_id(at, &line->point.cpu), "]");
    if (!at)
        return false;
    at = skip_spaces(at);
    line->point.context = WAKER_UNSTATED;
    const char *event = parse_time(at, line);
    if (!event) {
        size_t length = strcspn(at, " \t");
        if (length >= 4 && strchr("hHs", at[2]))
            line->point.context = at[2] == 's' ? WAKER_SOFTIRQ : WAKER_HARDIRQ;
        event = parse_time(skip_spaces(at + length), line);
    }
    if (!event)
        return false;

    event = skip_spaces(event);
    const char *end = event + strcspn(event, ": ");
    if (end[0] == ':' && end[1] >= 'a' && end[1] <= 'z') { /* perf puts the subsystem first */
        event = end + 1;
        end = event + strcspn(event, ": ");
    }
    line->event = between(event, end);
    line->fields = skip_spaces(*end == ':' ? end + 1 : end);
    tracepoint_classify(&line->point, line->event, after_prefix(line->fields, "vector=") != NULL);
    return true;
}

bool ftrace_parse_line(const char *text, struct ftrace_line *line)
{
    *line = (struct ftrace_line){0};
    text = skip_spaces(text);
    for (const char *open = strchr(text, '['); open; open = strchr(open + 1, '['))
        if (parse_rest(open + 1, line) && parse_owner(text, open, line))
            return true;
    return false;
}

/* `NAME<key>N<then>`, with the first `key` for which all of that fits. Returns what follows. */
static const char *parse_named(const char *at, const char *key, const char *then,
                               struct named_task *task)
{
    for (const char *end = at ? strstr(at, key) : NULL; end; end = strstr(end + 1, key)) {
        const char *rest = expect(parse_id(end + strlen(key), &task->tid), then);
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
    *state = (struct text){at, strcspn(at, " ")};
    at = skip_spaces(at + state->length);
    return after_prefix(at, "==> ") ? at + 4 : at;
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

/* `comm=NAME pid=N ...`, or `NAME:N [prio] ...` as trace-cmd and perf print it. */
static bool parse_task(const char *fields, struct named_task *task)
{
    const char *at = expect(fields, "comm=");
    return at ? parse_named(at, " pid=", " prio=", task) != NULL
              : parse_named(fields, ":", " [", task) != NULL;
}

static bool parse_child(const char *fields, struct named_task *child)
{
    const char *name = expect(strstr(fields, " child_comm="), " child_comm=");
    const char *end = name ? find_last(name, " child_pid=") : NULL;
    if (!end || !parse_id(expect(end, " child_pid="), &child->tid))
        return false;
    child->comm = between(name, end);
    return true;
}

/* The number after the last `key`. */
static bool parse_number(const char *fields, const char *key, int64_t *number)
{
    const char *at = expect(find_last(fields, key), key);
    return at && units_parse_integer(at, INT32_MAX, number);
}

static bool parse_target(const char *fields, int64_t *cpu)
{
    *cpu = -1;
    return parse_number(fields, " target_cpu=", cpu) || parse_number(fields, " CPU:", cpu);
}

/* Some kernels leave the pid out; a thread nearly always renames itself. */
static bool parse_rename(const char *fields, struct tracepoint *point)
{
    const char *name = expect(strstr(fields, " newcomm="), " newcomm=");
    const char *end = name ? strstr(name, " oom_score_adj=") : NULL;
    if (!parse_id(expect(fields, "pid="), &point->task.tid))
        point->task.tid = point->owner.tid;
    point->task.comm = between(name, end ? end : name);
    return end != NULL;
}

static bool parse_irq(const char *fields, struct tracepoint *point)
{
    static const char *const keys[] = {
        [IRQ_DEVICE] = "irq=", [IRQ_VECTOR] = "vector=", [IRQ_SOFT] = "vec="};
    const char *at = expect(fields, keys[point->class]);
    at = at ? units_parse_integer(at, INT32_MAX, &point->number) : NULL;
    if (point->class != IRQ_DEVICE)
        return at != NULL;
    at = expect(at, " name=");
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
        parse_target(fields, &point->number);
        return parse_task(fields, &point->task);
    case TRACEPOINT_MIGRATE:
        return parse_task(fields, &point->task) &&
               parse_number(fields, " dest_cpu=", &point->number);
    case TRACEPOINT_FORK:
        return parse_child(fields, &point->task);
    case TRACEPOINT_EXEC:
        return parse_id(expect(find_last(fields, " pid="), " pid="), &point->task.tid) &&
               parse_number(fields, " old_pid=", &point->number);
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

bool ftrace_parse_loss(const char *text, struct tracepoint *loss)
{
    *loss = (struct tracepoint){.kind = TRACEPOINT_LOSS};
    const char *at = expect(parse_id(expect(skip_spaces(text), "CPU:"), &loss->cpu), " [");
    if (!at || !strstr(at, "EVENTS"))
        return false;
    units_parse_integer(after_prefix(at, "LOST ") ? at + 5 : at, MAX_COUNT, &loss->number);
    return true;
}

bool ftrace_parse_overrun(const char *text, int64_t *count)
{
    int64_t kept = 0;
    int64_t written = 0;
    const char *at = expect(strstr(text, "entries-written: "), "entries-written: ");
    at = expect(at ? units_parse_integer(at, MAX_COUNT, &kept) : NULL, "/");
    if (!at || !units_parse_integer(at, MAX_COUNT, &written))
        return false;
    *count = max64(0, written - kept);
    return true;
}

bool ftrace_line_is_whole(const struct ftrace_line *line)
{
    struct tracepoint point = line->point;
    const char *fields = line->fields;
    bool is_wake = point.kind >= TRACEPOINT_WAKING && point.kind <= TRACEPOINT_WAKEUP_NEW;
    return *fields && fields[strlen(fields) - 1] != '=' && ftrace_parse_fields(fields, &point) &&
           (!is_wake || point.number >= 0);
}
