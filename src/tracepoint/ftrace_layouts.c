/* The layouts of a line that have neither `[cpu]` nor the latency format's `comm-tid cpuflags`. */
#include "base/util.h"
#include "event/event.h"
#include "tracepoint/ftrace_columns.h"

/* Of `perf script -F +misc`. */
#define MISC_LETTERS "KUHGgMESp"
/* `perf script -L` pads the name, the thread and the CPU to at least these. */
#define SHORT_COMM_COLUMNS 8
#define TID_COLUMNS 5
#define CPU_COLUMNS 3

const char *ftrace_skip_time_of_day(const char *at)
{
    for (const char *joint = "-- ::."; *joint; joint++) {
        const char *end = skip_digits(at);
        if (end == at || *end != *joint)
            return NULL;
        at = end + 1;
    }
    return skip_digits(at);
}

static struct text word_before(const char *start, const char *end)
{
    const char *word = end = back_over_spaces(start, end);
    while (word > start && !is_blank(word[-1]))
        word--;
    return between(word, end);
}

static bool is_number(struct text word)
{
    return word.length && skip_digits(word.start) == word.start + word.length;
}

/* A name may end in a number too, so only the columns' widths tell. Returns the owner's end. */
static const char *parse_bare_cpu(const char *text, const char *end, struct ftrace_line *line)
{
    struct text cpu = word_before(text, end);
    struct text ids = word_before(text, cpu.start);
    const char *ids_end = ids.start + ids.length;
    bool fits =
        is_number(cpu) && ids_end - text > SHORT_COMM_COLUMNS + TID_COLUMNS &&
        text[SHORT_COMM_COLUMNS] == ' ' && text[SHORT_COMM_COLUMNS - 1] != ' ' &&
        ids.start == skip_spaces(text + SHORT_COMM_COLUMNS) && is_digit(ids_end[-1]) &&
        (cpu.start + cpu.length - ids_end == CPU_COLUMNS + 1 || memchr(ids.start, '/', ids.length));
    return fits && parse_id(cpu.start, &line->point.cpu) ? cpu.start : end;
}

/* It is read back from the time. Old versions print [-01] for a CPU that was not recorded. */
static bool parse_perf(const char *text, struct ftrace_line *line)
{
    const char *start = skip_spaces(text);
    const char *time = start;
    const char *event = NULL;
    for (; *time && time - start < MAX_OWNER_BYTES;
         time = skip_spaces(time + strcspn(time, " \t"))) {
        event = expect(ftrace_parse_time(time, line), ":");
        if (event && ends_word(*event) && line->is_precise)
            break;
        event = NULL;
    }
    if (!event)
        return false;
    const char *end = word_before(start, word_before(start, time).start).start;
    end = ftrace_skip_time_of_day(end) ? end : time;
    struct text last = word_before(start, end);
    if (last.start > start && strspn(last.start, MISC_LETTERS) == last.length)
        last = word_before(start, end = last.start);
    line->point.cpu = -1;
    end = text_is(last, "[-01]") ? last.start : parse_bare_cpu(text, end, line);
    return ftrace_parse_owner(start, end, line)
               ? line->by_perf && ftrace_parse_event(event, line)
               : ftrace_parse_ownerless(between(start, end), event, line);
}

/* `comm tid cpu flags depth index [time] 1.000ms (+0.020ms):`, with microseconds in hexadecimal. */
static bool parse_verbose(const char *text, struct ftrace_line *line)
{
    text = skip_spaces(text);
    const char *step = strstr(text, " (+");
    const char *event = find_after(step, "): ");
    if (!event || step - text > MAX_OWNER_BYTES)
        return false;
    struct text elapsed = word_before(text, step);
    struct text time = word_before(text, elapsed.start);
    struct text flags =
        word_before(text, word_before(text, word_before(text, time.start).start).start);
    struct text cpu = word_before(text, flags.start);
    if (*time.start != '[' || *skip_hex(time.start + 1) != ']' || !is_number(flags) ||
        !is_number(cpu) || !parse_id(cpu.start, &line->point.cpu) ||
        !ftrace_parse_owner(text, cpu.start, line))
        return false;
    uint64_t us = strtoull(time.start + 1, NULL, 16);
    line->by_perf = false;
    line->in_seconds = line->is_precise = has_suffix(elapsed, "ms");
    if (line->in_seconds && us > EVENT_MAX_TIME_NS / US)
        return false;
    line->point.time_ns = line->in_seconds ? (int64_t)us * US : 0;
    line->point.context = tracepoint_context(strtoul(flags.start, NULL, 10));
    return ftrace_parse_event(event, line);
}

/* Of the task, the flags or the duration. The task's name is cut too short to be of use. */
static void parse_graph_column(struct text column, struct ftrace_line *line)
{
    const char *end = back_over_spaces(column.start, column.start + column.length);
    const char *digits = back_over(column.start, end, '0', '9');
    if (digits > column.start && digits < end && digits[-1] == '-')
        parse_id(digits, &line->point.owner.tid);
    else if (skip_word(column.start) == end)
        line->point.context = ftrace_context(between(column.start, end));
}

/* `time | cpu) columns | body`, where an event is a comment. */
static bool parse_graph(const char *text, struct ftrace_line *line)
{
    const char *at = expect(ftrace_parse_time(skip_spaces(text), line), " |");
    at = expect(parse_id(at ? skip_spaces(at) : NULL, &line->point.cpu), ")");
    if (!at || !line->is_precise)
        return false;
    line->in_graph = true;
    line->point.owner.tid = -1;
    at = skip_spaces(at);
    for (const char *bar = NULL; !expect(at, "/* ") && (bar = strchr(at, '|'));
         at = skip_spaces(bar + 1))
        parse_graph_column(between(at, bar), line);
    struct text body = between(at, strchr(at, '\0'));
    if (expect(at, "/* "))
        return has_suffix(body, "*/") && ftrace_parse_event(at + 3, line);
    line->role = LINE_UNNAMED;
    line->event = between(at, at);
    line->fields = at;
    return !body.length || (strchr("{};/", at[body.length - 1]) && !strstr(at, ": "));
}

bool ftrace_parse_rare_layout(const char *text, struct ftrace_line *line)
{
    static bool (*const parsers[])(const char *,
                                   struct ftrace_line *) = {parse_graph, parse_verbose, parse_perf};
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        *line = (struct ftrace_line){0};
        if (parsers[i](text, line))
            return true;
    }
    return false;
}
