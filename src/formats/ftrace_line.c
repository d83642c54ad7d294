#include "formats/ftrace_line.h"

#include "base/units.h"
#include "base/util.h"
#include "event/event.h"

#define MAX_COUNT (INT64_C(1) << 40)

bool text_is(struct text text, const char *word)
{
    return text.length == strlen(word) && memcmp(text.start, word, text.length) == 0;
}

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

static const char *skip_priority(const char *at)
{
    int32_t priority = 0;
    return parse_id(at && *at == '-' ? at + 1 : at, &priority);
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
    line->pid = 0;
    if (end > start && end[-1] == ')') {
        const char *open = memrchr(start, '(', (size_t)(end - start));
        if (!open)
            return false;
        parse_id(skip_spaces(open + 1), &line->pid);
        end = back_over(start, open, ' ', ' ');
    }
    const char *digits = back_over(start, end, '0', '9');
    if (digits == start || digits == end || !parse_id(digits, &line->task.tid))
        return false;

    const char *name_end = digits - 1;
    if (after_prefix(start, ":-1 ")) {
        line->task.tid = -1; /* perf's name for a thread that has given up its id */
    } else if (*name_end != '-') {
        if (*name_end == '/') {
            name_end = back_over(start, name_end, '0', '9');
            parse_id(name_end, &line->pid);
        } else if (*name_end != ' ') {
            return false;
        }
        name_end = back_over(start, name_end, ' ', ' ');
    }
    line->task.comm = between(start, name_end);
    return true;
}

static const char *parse_time(const char *at, struct ftrace_line *line)
{
    const char *point = at + strspn(at, "0123456789");
    line->in_seconds = *point == '.';
    if (!line->in_seconds)
        return point > at ? expect(point, ":") : NULL;
    at = units_parse_decimal(at, SECOND, &line->time_ns);
    return at && line->time_ns <= EVENT_MAX_TIME_NS ? expect(at, ":") : NULL;
}

/* What follows the opening bracket: `cpu] flags time: event: fields`. The flags are optional. */
static bool parse_rest(const char *at, struct ftrace_line *line)
{
    at = expect(units_parse_integer(at, INT32_MAX, &line->cpu), "]");
    if (!at)
        return false;
    at = skip_spaces(at);
    line->context = WAKER_UNSTATED;
    const char *event = parse_time(at, line);
    if (!event) {
        size_t length = strcspn(at, " \t");
        if (length >= 4 && strchr("hHs", at[2]))
            line->context = at[2] == 's' ? WAKER_SOFTIRQ : WAKER_HARDIRQ;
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
    return true;
}

bool ftrace_parse_line(const char *text, struct ftrace_line *line)
{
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

bool ftrace_parse_switch(const char *fields, struct ftrace_switch *change)
{
    const char *at = expect(fields, "prev_comm=");
    if (at) {
        at = parse_named(at, " prev_pid=", " prev_prio=", &change->prev);
        at = parse_state_word(expect(skip_priority(at), " prev_state="), &change->state);
        return parse_named(expect(at, "next_comm="), " next_pid=", " next_prio=", &change->next) !=
               NULL;
    }
    at = parse_named(fields, ":", " [", &change->prev);
    at = parse_state_word(expect(skip_priority(at), "] "), &change->state);
    return parse_named(at, ":", " [", &change->next) != NULL;
}

bool ftrace_parse_task(const char *fields, struct named_task *task)
{
    const char *at = expect(fields, "comm=");
    return at ? parse_named(at, " pid=", " prio=", task) != NULL
              : parse_named(fields, ":", " [", task) != NULL;
}

bool ftrace_parse_child(const char *fields, struct named_task *child)
{
    const char *name = expect(strstr(fields, " child_comm="), " child_comm=");
    const char *end = name ? find_last(name, " child_pid=") : NULL;
    if (!end || !parse_id(expect(end, " child_pid="), &child->tid))
        return false;
    child->comm = between(name, end);
    return true;
}

bool ftrace_parse_number(const char *fields, const char *key, int64_t *number)
{
    const char *at = expect(find_last(fields, key), key);
    return at && units_parse_integer(at, INT32_MAX, number);
}

/* The letters stand for the bits of the state word, lowest first. Old kernels print x for dead. */
static const char state_letters[] = "RSDTtXZPI";
static const enum task_state letter_states[] = {TASK_RUNNABLE, TASK_SLEEPING, TASK_UNINTERRUPTIBLE,
                                                TASK_STOPPED,  TASK_STOPPED,  TASK_DEAD,
                                                TASK_DEAD,     TASK_PARKED,   TASK_PARKED};

static enum task_state state_from_number(int64_t word, struct text comm)
{
    if ((word & 0xff) == 0)
        return TASK_RUNNABLE; /* higher bits are the mark of a preemption, wherever it is */
    if ((word & 0x402) == 0x402)
        return TASK_PARKED;
    /* 0x40 is dead up to 4.13 and parked since. Only a CPU's own threads park: migration/3. */
    if (word == 0x40 && !memchr(comm.start, '/', comm.length))
        return TASK_DEAD;
    return letter_states[1 + __builtin_ctzll((uint64_t)word)];
}

bool ftrace_parse_state(const struct ftrace_switch *change, bool shifted, enum task_state *state)
{
    const char *word = change->state.start;
    int64_t number = 0;
    if (units_parse_integer(word, INT32_MAX, &number)) {
        *state = state_from_number(number, change->prev.comm);
        return true;
    }
    const char *letter = change->state.length ? strchr(state_letters, word[0]) : NULL;
    if (letter) {
        size_t index = (size_t)(letter - state_letters);
        *state = letter_states[index - (shifted && index > 0)];
        if (after_prefix(word, "D|N"))
            *state = TASK_PARKED;
        /* Before 4.14, a thread that was preempted on its way to sleep shows both. */
        if (word[change->state.length - 1] == '+')
            *state = TASK_RUNNABLE;
        return true;
    }
    /* Tools with the old table of letters print idle as W or K. */
    *state = word[0] == 'x' ? TASK_DEAD : TASK_PARKED;
    return change->state.length && strchr("xKW", word[0]);
}

bool ftrace_parse_loss(const char *text, int64_t *cpu, int64_t *count)
{
    const char *at = expect(skip_spaces(text), "CPU:");
    at = expect(at ? units_parse_integer(at, INT32_MAX, cpu) : NULL, " [");
    if (!at || !strstr(at, "EVENTS"))
        return false;
    *count = 0;
    units_parse_integer(after_prefix(at, "LOST ") ? at + 5 : at, MAX_COUNT, count);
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
    struct ftrace_switch change;
    int64_t number = 0;
    const char *fields = line->fields;
    if (!*fields || fields[strlen(fields) - 1] == '=')
        return false;
    if (text_is(line->event, "sched_switch"))
        return ftrace_parse_switch(fields, &change);
    if (text_is(line->event, "sched_waking") || after_prefix(line->event.start, "sched_wakeup"))
        return ftrace_parse_number(fields, " target_cpu=", &number) ||
               ftrace_parse_number(fields, " CPU:", &number);
    return true;
}
