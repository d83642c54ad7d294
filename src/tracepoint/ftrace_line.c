/* The columns before an event, in the usual layouts. */
#include "base/util.h"
#include "event/event.h"
#include "tracepoint/ftrace_columns.h"

#define LATENCY_COMM_COLUMNS 8
#define CPU_BYTES 5 /* as in `[000]` */

/* Copying it is faster than the `rep stos` that clearing so much compiles to. */
static struct ftrace_line blank;

/* trace-cmd puts `instance: ` or `file: ` before the name's column, and grep and logs put their
 * own. False if it is too long for a name, and is not plain text either. */
static inline bool set_owner_name(struct text name, size_t columns, struct tracepoint *point)
{
    point->owner.comm = name;
    if (name.length <= columns)
        return true;
    const char *end = name.start + name.length;
    const char *column = end - columns;
    bool has_label = name.length > columns + 2 && expect(column - 2, ": ");
    if (has_label || column[-1] == ' ' || column[-1] == ':' || column[0] == ' ')
        point->owner.comm = between(skip_spaces(column) < end ? skip_spaces(column) : end, end);
    return has_label || name.length < COMM_COLUMNS || is_ascii(name);
}

bool ftrace_parse_owner(const char *start, const char *end, struct ftrace_line *line)
{
    struct tracepoint *point = &line->point;
    end = back_over_spaces(start, end);
    if (end > start && end[-1] == ')') {
        const char *pid = back_over(start, end - 1, '0', '9');
        const char *open = back_over_spaces(start, back_over(start, pid, '-', '-'));
        if (open == start || open[-1] != '(')
            return false;
        parse_id(pid, &point->pid);
        end = back_over_spaces(start, open - 1);
    }
    const char *digits = back_over(start, end, '0', '9');
    if (digits == end || !parse_id(digits, &point->owner.tid))
        return false;
    const char *name_end = digits;
    if (name_end > start && name_end[-1] == '-') {
        name_end--;
        /* perf has -1 for a thread that has given up its id. */
        if (point->owner.tid != 1 || (name_end > start && !strchr(" /", name_end[-1])))
            return set_owner_name(between(start, name_end), COMM_COLUMNS, point);
        point->owner.tid = -1;
        line->by_perf = true;
        return true;
    }
    if (name_end > start && name_end[-1] == '/') {
        name_end = back_over(start, name_end - 1, '0', '9');
        parse_id(name_end, &point->pid);
    }
    line->by_perf = name_end == start || is_blank(name_end[-1]);
    return line->by_perf &&
           set_owner_name(between(start, back_over_spaces(start, name_end)), COMM_COLUMNS, point);
}

__attribute__((noinline)) bool ftrace_parse_ownerless(struct text name, const char *event,
                                                      struct ftrace_line *line)
{
    name = between(name.start, back_over_spaces(name.start, name.start + name.length));
    line->point.owner = (struct named_task){.tid = -1};
    line->point.pid = 0;
    line->by_perf = true;
    return name.length <= COMM_COLUMNS && is_ascii(name) && ftrace_parse_event(event, line) &&
           (line->has_subsystem || line->period || line->role >= LINE_MARK ||
            line->point.kind == TRACEPOINT_LOSS);
}

/* The digits after the point. Those beyond nanoseconds are dropped. */
static inline const char *parse_fraction(const char *at, struct ftrace_line *line)
{
    static const int32_t scales[] = {0,     100000000, 10000000, 1000000, 100000,
                                     10000, 1000,      100,      10,      1};
    size_t count = 0;
    int64_t value = 0;
#pragma GCC unroll 9
    for (; count + 1 < COUNT_OF(scales); count++) {
        int64_t digit = (unsigned char)at[count] - (int64_t)'0';
        if ((uint64_t)digit > 9)
            break;
        value = value * 10 + digit;
    }
    line->point.time_ns += value * scales[count];
    line->is_precise = count >= FEWEST_DECIMALS;
    return count ? skip_digits(at + count) : NULL;
}

const char *ftrace_parse_time(const char *at, struct ftrace_line *line)
{
    if (!is_digit(*at))
        return NULL;
    uint64_t whole = 0;
    const char *end = read_digits(at, &whole);
    line->in_seconds = line->is_precise = *end != ':';
    if (!line->in_seconds)
        return end;

    bool has_point = *end == '.';
    if (end - at > MOST_DIGITS ||
        whole > (has_point ? EVENT_MAX_TIME_NS / SECOND - 1 : EVENT_MAX_TIME_NS / US))
        return NULL;
    line->point.time_ns = (int64_t)whole * (has_point ? SECOND : US);
    if (has_point)
        return parse_fraction(end + 1, line);
    return expect(end, "us") && end[2] ? end + 3 : NULL;
}

/* Returns what follows its colon. */
static inline const char *parse_stamp(const char *at, struct ftrace_line *line)
{
    at = expect(ftrace_parse_time(at, line), ":");
    return at && ends_word(*at) ? at : NULL;
}

/* `dNh2.`, or the number that `trace-cmd report -l -R` gives for it. PREEMPT_RT may put a column
 * for lazy preemption before the third, where other kernels' fourth is a hexadecimal digit. */
enum waker_context ftrace_context(struct text flags)
{
    if (expect(flags.start, "-0x"))
        return tracepoint_context(strtoul(flags.start + 1, NULL, 16));
    char letter = flags.length >= 4 ? flags.start[2] : '\0';
    if (flags.length >= 6 && (letter == '.' || letter == 'L'))
        letter = flags.start[3];
    return letter == 's'                    ? WAKER_SOFTIRQ
           : letter == 'h' || letter == 'H' ? WAKER_HARDIRQ
                                            : WAKER_UNSTATED;
}

/* What follows the CPU: flags or perf's misc, perf's time of day, and the time, which alone is
 * always there. Returns the event. */
static inline const char *parse_rest(const char *at, struct ftrace_line *line)
{
    at = skip_spaces(at);
    line->point.context = WAKER_UNSTATED;
    const char *event = parse_stamp(at, line);
    if (!event && !is_digit(*at)) {
        const char *end = skip_word(at);
        line->point.context = ftrace_context(between(at, end));
        at = skip_spaces(end);
        event = parse_stamp(at, line);
    }
    if (event)
        return event;
    at = ftrace_skip_time_of_day(at);
    return at ? parse_stamp(skip_spaces(at), line) : NULL;
}

static bool parse_bracketed(const char *text, const char *open, struct ftrace_line *line)
{
    const char *at = expect(parse_id(open + 1, &line->point.cpu), "]");
    const char *event = at ? parse_rest(at, line) : NULL;
    if (!event)
        return false;
    return ftrace_parse_owner(text, open, line)
               ? ftrace_parse_event(event, line)
               : ftrace_parse_ownerless(between(text, open), event, line);
}

/* The latency format: `comm-tid  cpuflags time:`. */
static bool parse_latency(const char *text, const char *dash, struct ftrace_line *line)
{
    struct tracepoint *point = &line->point;
    const char *at = parse_id(dash + 1, &point->owner.tid);
    at = parse_id(at && is_blank(*at) ? skip_spaces(at) : NULL, &point->cpu);
    if (!at || skip_word(at) - at < 4 || !(is_letter(*at) || *at == '.' || expect(at, "-0x")))
        return false;
    const char *event = parse_rest(at, line);
    return event && set_owner_name(between(text, dash), LATENCY_COMM_COLUMNS, point) &&
           ftrace_parse_event(event, line);
}

/* From the left, because the fields may quote another event. */
__attribute__((noinline)) bool ftrace_parse_line(const char *text, struct ftrace_line *line)
{
    const char *start = skip_spaces(text);
    for (const char *at = start; *(at += strcspn(at, "[-")) && at - start < MAX_OWNER_BYTES; at++) {
        if (!is_digit(at[1]))
            continue;
        *line = blank;
        if ((*at == '[' ? parse_bracketed : parse_latency)(start, at, line))
            return true;
    }
    return ftrace_parse_rare_layout(text, line);
}

/* Reads `text` up to the usual `[000]` at `open`, and keeps what that says. */
static bool learn_start(const char *text, const char *open, struct ftrace_start *start,
                        struct ftrace_line *line)
{
    const struct tracepoint *point = &line->point;
    size_t length = (size_t)(open - text) + CPU_BYTES;
    if (length > sizeof(start->bytes) ||
        parse_id(open + 1, &line->point.cpu) != open + CPU_BYTES - 1 ||
        !ftrace_parse_owner(skip_spaces(text), open, line) || !point->owner.comm.start)
        return false;
    memcpy(start->bytes, text, length);
    start->length = (uint8_t)length;
    start->comm_offset = (uint8_t)(point->owner.comm.start - text);
    start->comm_length = (uint8_t)point->owner.comm.length;
    start->by_perf = line->by_perf;
    start->tid = point->owner.tid;
    start->pid = point->pid;
    start->cpu = point->cpu;
    return true;
}

__attribute__((flatten)) bool ftrace_parse_next_line(struct text text, struct ftrace_memo *memo,
                                                     struct ftrace_line *line)
{
    const char *open = strchr(text.start, '[');
    size_t length = open ? (size_t)(open - text.start) + CPU_BYTES : 0;
    if (!open || length > text.length || open[CPU_BYTES - 1] != ']')
        return ftrace_parse_line(text.start, line);
    struct ftrace_start *start = &memo->starts[(uint8_t)(open[2] * 10 + open[3]) % MEMO_SLOTS];
    *line = blank;
    if (start->length == length && !memcmp(start->bytes, text.start, length)) {
        line->point.owner.comm = (struct text){text.start + start->comm_offset, start->comm_length};
        line->point.owner.tid = start->tid;
        line->point.pid = start->pid;
        line->point.cpu = start->cpu;
        line->by_perf = start->by_perf;
    } else if (!learn_start(text.start, open, start, line)) {
        return ftrace_parse_line(text.start, line);
    }
    const char *event = parse_rest(open + CPU_BYTES, line);
    return (event && ftrace_parse_event(event, line)) || ftrace_parse_line(text.start, line);
}
