#include "tracepoint/ftrace_line.h"

#include "base/units.h"
#include "base/util.h"
#include "event/event.h"
#include "tracepoint/scan.h"

#define MAX_COUNT (INT64_C(1) << 40)
/* So many cannot overflow. */
#define MAX_TIME_DIGITS 18
/* Room for the name of a file, and the owner. An event that starts later is being quoted. */
#define MAX_OWNER_BYTES 400
/* The usual owners take up to 35. Nothing so short holds the start of an event in another form. */
#define USUAL_OWNER_BYTES 36
/* The owner's name is padded on the left to this. */
#define COMM_COLUMNS 16
#define LATENCY_COMM_COLUMNS 8
/* The kernel's TRACE_FLAG_HARDIRQ and TRACE_FLAG_SOFTIRQ. */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10

/* Moves back from `end`, but not beyond `start`, over characters from `low` to `high`. */
static const char *back_over(const char *start, const char *end, char low, char high)
{
    while (end > start && end[-1] >= low && end[-1] <= high)
        end--;
    return end;
}

/* trace-cmd puts `instance: ` or `file: ` before the name's column. */
static struct text owner_name(const char *start, const char *end, ptrdiff_t columns)
{
    bool has_prefix = end - start > columns + 2 && expect(end - columns - 2, ": ");
    return between(has_prefix ? skip_spaces(end - columns) : start, end);
}

/* What stands before the CPU: `comm-tid`, `comm-tid ( pid)`, or perf's `comm tid` and
 * `comm pid/tid`, where the name is optional. */
static bool parse_owner(const char *start, const char *end, struct tracepoint *point)
{
    end = back_over(start, end, ' ', ' ');
    if (end > start && end[-1] == ')') {
        const char *pid = back_over(start, end - 1, '0', '9');
        const char *open = back_over(start, back_over(start, pid, '-', '-'), ' ', ' ');
        if (open == start || open[-1] != '(')
            return false;
        parse_id(pid, &point->pid);
        end = back_over(start, open - 1, ' ', ' ');
    }
    const char *digits = back_over(start, end, '0', '9');
    if (digits == end || !parse_id(digits, &point->owner.tid))
        return false;
    if (digits == start)
        return true;

    const char *name_end = digits - 1;
    if (*name_end == '-') {
        /* perf has -1 for a thread that has given up its id. */
        if (expect(start, ":-1 "))
            point->owner.tid = -1;
        point->owner.comm = owner_name(start, name_end, COMM_COLUMNS);
        return true;
    }
    if (*name_end == '/') {
        name_end = back_over(start, name_end, '0', '9');
        parse_id(name_end, &point->pid);
    } else if (*name_end != ' ') {
        return false;
    }
    point->owner.comm = between(start, back_over(start, name_end, ' ', ' '));
    return true;
}

/* The digits after the point. Those beyond nanoseconds are dropped. */
static const char *parse_fraction(const char *at, int64_t *ns)
{
    static const int32_t scales[] = {0,     100000000, 10000000, 1000000, 100000,
                                     10000, 1000,      100,      10,      1};
    size_t count = 0;
    int64_t value = 0;
    for (; count + 1 < COUNT_OF(scales) && is_digit(at[count]); count++)
        value = value * 10 + (at[count] - '0');
    *ns = value * scales[count];
    return count ? skip_digits(at + count) : NULL;
}

/* `12.345678:`; or the latency format's `12us+:`, with a mark for the delay; or a bare count. */
static inline const char *parse_time(const char *at, struct ftrace_line *line)
{
    if (!is_digit(*at))
        return NULL;
    uint64_t whole = 0;
    const char *end = at;
    for (; is_digit(*end); end++)
        whole = whole * 10 + (uint64_t)(*end - '0');
    line->in_seconds = *end != ':';
    if (!line->in_seconds)
        return end + 1;

    bool has_point = *end == '.';
    if (end - at > MAX_TIME_DIGITS ||
        whole > (has_point ? EVENT_MAX_TIME_NS / SECOND - 1 : EVENT_MAX_TIME_NS / US))
        return NULL;
    int64_t fraction_ns = 0;
    if (has_point)
        end = parse_fraction(end + 1, &fraction_ns);
    else
        end = expect(end, "us") && end[2] ? end + 3 : NULL;
    line->point.time_ns = (int64_t)whole * (has_point ? SECOND : US) + fraction_ns;
    return expect(end, ":");
}

/* `dNh2.`, or the number that `trace-cmd report -l -R` gives for it. PREEMPT_RT may put a column
 * for lazy preemption before the third, where other kernels' fourth is a hexadecimal digit. */
static enum waker_context context_of(struct text flags)
{
    if (expect(flags.start, "-0x")) {
        unsigned long bits = strtoul(flags.start + 1, NULL, 16);
        return bits & FLAG_HARDIRQ   ? WAKER_HARDIRQ
               : bits & FLAG_SOFTIRQ ? WAKER_SOFTIRQ
                                     : WAKER_UNSTATED;
    }
    char letter = flags.length >= 4 ? flags.start[2] : '\0';
    if (flags.length >= 6 && (letter == '.' || letter == 'L'))
        letter = flags.start[3];
    return letter == 's'                    ? WAKER_SOFTIRQ
           : letter == 'h' || letter == 'H' ? WAKER_HARDIRQ
                                            : WAKER_UNSTATED;
}

static const char *skip_name(const char *at)
{
    return at + strcspn(at, ": ");
}

/* What follows the time. `trace-cmd report --ts-diff` starts it with `(+12)`. perf may start it
 * with the period, and puts the subsystem before the event. */
static void parse_event(const char *at, struct ftrace_line *line)
{
    at = skip_spaces(at);
    if (expect(at, "(+") || (is_digit(*at) && *skip_digits(at) == ' '))
        at = skip_spaces(skip_word(at));
    const char *end = skip_name(at);
    line->has_subsystem = end[0] == ':' && end[1] >= 'a' && end[1] <= 'z';
    if (line->has_subsystem) {
        at = end + 1;
        end = skip_name(at);
    }
    line->event = between(at, end);
    line->fields = skip_spaces(*end == ':' ? end + 1 : end);
    tracepoint_classify(&line->point, line->event, expect(line->fields, "vector=") != NULL);
}

/* What follows the CPU: `flags time: event: fields`. The flags are optional. */
static bool parse_rest(const char *at, struct ftrace_line *line)
{
    at = skip_spaces(at);
    line->point.context = WAKER_UNSTATED;
    const char *event = parse_time(at, line);
    if (!event) {
        const char *end = skip_word(at);
        line->point.context = context_of(between(at, end));
        event = parse_time(skip_spaces(end), line);
    }
    if (event)
        parse_event(event, line);
    return event != NULL;
}

static bool parse_bracketed(const char *text, const char *open, struct ftrace_line *line)
{
    struct tracepoint *point = &line->point;
    const char *at = expect(parse_id(open + 1, &point->cpu), "]");
    if (!at || !parse_rest(at, line))
        return false;
    if (parse_owner(text, open, point))
        return true;
    /* `perf script -F` may leave the owner out. */
    point->owner.tid = -1;
    point->pid = 0;
    return line->has_subsystem || expect(line->event.start, "PERF_RECORD_");
}

/* The latency format: `comm-tid  cpuflags time:`. */
static bool parse_latency(const char *text, const char *dash, struct ftrace_line *line)
{
    struct tracepoint *point = &line->point;
    const char *at = expect(parse_id(dash + 1, &point->owner.tid), " ");
    at = parse_id(at ? skip_spaces(at) : NULL, &point->cpu);
    if (!at || skip_word(at) - at < 4 || !parse_rest(at, line))
        return false;
    point->owner.comm = owner_name(text, dash, LATENCY_COMM_COLUMNS);
    return true;
}

bool ftrace_parse_line(const char *text, struct ftrace_line *line)
{
    /* Copying it is faster than the `rep stos` that clearing so much compiles to. */
    static struct ftrace_line blank;
    *line = blank;
    text = skip_spaces(text);
    const char *open = strchr(text, '[');
    if (open && open - text < USUAL_OWNER_BYTES && parse_bracketed(text, open, line))
        return true;
    /* From the left, because the fields may quote another event. */
    for (const char *at = text; *(at += strcspn(at, "[-")) && at - text < MAX_OWNER_BYTES; at++)
        if (is_digit(at[1]) && (*at == '[' ? parse_bracketed : parse_latency)(text, at, line))
            return true;
    return false;
}

bool ftrace_line_is_named(const struct ftrace_line *line)
{
    const char *end = line->event.start + line->event.length;
    return line->event.length && !is_digit(*line->event.start) &&
           (*end == ':' || expect(end, " <-"));
}

bool ftrace_line_is_aside(struct ftrace_line *line)
{
    if (!expect(line->event.start, "PERF_RECORD_"))
        return line->point.time_ns == 0 && expect(line->fields, "trace_event_clock_sync:");
    const char *count = expect(line->event.start, "PERF_RECORD_LOST lost ");
    if (!count || !units_parse_integer(count, MAX_COUNT, &line->point.number))
        return true;
    line->point.kind = TRACEPOINT_LOSS;
    return false;
}

bool ftrace_parse_loss(const char *text, struct tracepoint *loss)
{
    *loss = (struct tracepoint){.kind = TRACEPOINT_LOSS};
    text = skip_spaces(text);
    const char *at = expect(text, "CPU:");
    if (!at) /* after the name of an instance */
        at = text < skip_word(text) ? expect(skip_word(text) - 1, ": CPU:") : NULL;
    at = expect(parse_id(at, &loss->cpu), " [");
    if (!at || !strstr(at, "EVENTS"))
        return false;
    units_parse_integer(expect(at, "LOST ") ? at + 5 : at, MAX_COUNT, &loss->number);
    return true;
}

bool ftrace_parse_late_start(const char *text, struct tracepoint *loss)
{
    *loss = (struct tracepoint){.kind = TRACEPOINT_LOSS};
    return expect(parse_id(expect(skip_spaces(text), "##### CPU "), &loss->cpu), " buffer started");
}

bool ftrace_parse_overrun(const char *text, int64_t *count)
{
    int64_t kept = 0;
    int64_t written = 0;
    text = skip_spaces(text);
    const char *at = expect(text, "# entries-in-buffer/entries-written: ");
    if (!at)
        at = find_after(expect(text, "# latency: "), " us, #");
    at = expect(at ? units_parse_integer(at, MAX_COUNT, &kept) : NULL, "/");
    if (!at || !units_parse_integer(at, MAX_COUNT, &written))
        return false;
    *count = max64(0, written - kept);
    return true;
}

bool ftrace_has_switch(const char *text)
{
    const char *fields = find_after(text, "sched_switch:");
    return fields ? strstr(fields, " prev_pid=") || strstr(fields, " ==> ")
                  : strstr(text, ": prev_comm=") && strstr(text, " ==> next_comm=");
}

bool ftrace_starts_like_event(const char *text)
{
    const char *cpu = find_after(text, " [");
    if ((cpu && is_digit(*cpu)) || (text[0] == ' ' && strlen(text) <= COMM_COLUMNS + 1))
        return true;
    for (const char *at = text; *at && at - text <= COMM_COLUMNS; at++) {
        const char *rest = *at == '-' && is_digit(at[1]) ? skip_spaces(skip_digits(at + 1)) : NULL;
        if (rest && (!*rest || *rest == '(' || *rest == '[' || is_digit(*rest)))
            return true;
    }
    return false;
}
