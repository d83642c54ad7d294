/* What follows the time on a line: the event's name, and so the kind of line that it is. */
#include "base/units.h"
#include "base/util.h"
#include "event/event.h"
#include "tracepoint/ftrace_columns.h"

/* Those of perf-list(1). */
#define MODIFIERS "ukhIGHpPSDWebRX"
#define USUAL_NAME_BYTES 24
#define NO_BREAK_SPACE "\xc2\xa0"

/* Up to a colon or a space. Letters and the underscore sort after both. */
static inline const char *skip_name(const char *at)
{
    for (;; at++) {
#pragma GCC unroll 24
        for (int i = 0; i < USUAL_NAME_BYTES; i++, at++)
            if (*at <= ':')
                break;
        if (!*at || *at == ':' || *at == ' ')
            return at;
    }
}

__attribute__((noinline)) static bool parse_record(const char *name, struct ftrace_line *line)
{
    const char *lost = expect(name, "LOST lost ");
    const char *turn = expect(name, "SWITCH") ? skip_spaces(skip_word(name)) : NULL;
    if (lost) {
        line->point.kind = TRACEPOINT_LOSS;
        return units_parse_integer(lost, EVENT_MAX_LOST, &line->point.number) != NULL;
    }
    line->point.number = expect(name, "SWITCH_CPU_WIDE") != NULL;
    line->mark = expect(turn, "IN")           ? MARK_IN
                 : expect(turn, "OUT")        ? MARK_OUT
                 : expect(name, "COMM exec:") ? MARK_EXEC
                 : expect(name, "EXIT(")      ? MARK_EXIT
                                              : MARK_OTHER;
    line->role = line->mark == MARK_OTHER || !line->point.time_ns ? LINE_ASIDE : LINE_MARK;
    return !turn || line->mark != MARK_OTHER;
}

/* False for what is left of an event that has lost its name, or the colon after it. */
__attribute__((noinline)) static bool parse_unnamed(const char *at, struct ftrace_line *line)
{
    line->event = between(at, strchrnul(at, ' '));
    line->fields = skip_spaces(at + line->event.length);
    line->role = expect(at, "<stack trace>")        ? LINE_KERNEL_STACK
                 : expect(at, "<user stack trace>") ? LINE_USER_STACK
                                                    : LINE_UNNAMED;
    struct tracepoint named;
    tracepoint_classify(&named, between(at, skip_name(at)), false);
    return !line->by_perf && line->is_precise && line->event.length && is_ascii(line->event) &&
           at[strcspn(at, "=( ")] != '=' && named.kind == TRACEPOINT_OTHER;
}

/* perf's names are `subsystem:event` or a sampled event's, and may end in `/terms/` and
 * `:modifiers`. `colon` is the first. Returns the last, or NULL. */
static const char *parse_perf_name(const char *at, const char *colon, struct ftrace_line *line)
{
    const char *name = colon + 1;
    const char *name_end = name + strcspn(name, ":/ ");
    const char *last = skip_word(name_end) - 1;
    if (*last != ':')
        return NULL;
    line->has_subsystem =
        (*name == 's' || name + strspn(name, MODIFIERS) != name_end) && !expect(name, "0x");
    line->event = line->has_subsystem ? between(name, name_end) : between(at, last);
    return last;
}

/* Old versions of perf print a tracepoint without its subsystem, but those have fields. */
static bool is_sample(const struct ftrace_line *line)
{
    if (line->has_subsystem || text_is(line->event, "metric"))
        return false;
    return line->period || (line->by_perf && line->fields[strcspn(line->fields, "= ")] != '=');
}

/* False if it has a switch's fields under another name. */
static bool sort_other(struct ftrace_line *line)
{
    if (is_sample(line))
        line->role = LINE_SAMPLE;
    else if (text_is(line->event, "kernel_stack"))
        line->role = LINE_KERNEL_STACK;
    else if (text_is(line->event, "user_stack"))
        line->role = LINE_USER_STACK;
    else if (!line->point.time_ns && expect(line->fields, "trace_event_clock_sync:"))
        line->role = LINE_ASIDE;
    return !expect(line->fields, "prev_comm=");
}

/* `trace-cmd report --ts-diff` starts it with `(+12)`, and perf may with the period. */
__attribute__((noinline)) bool ftrace_parse_event(const char *at, struct ftrace_line *line)
{
    at = skip_spaces(at);
    if (expect(at, "(+"))
        at = skip_spaces(skip_word(at));
    if (is_digit(*at) && is_blank(*skip_digits(at))) {
        if (!units_parse_integer(at, MARK_MOST_VALUE, &line->period))
            line->period = MARK_MOST_VALUE;
        at = skip_spaces(skip_digits(at));
    }
    if (expect(at, "PERF_RECORD_")) {
        line->fields = skip_word(at);
        line->event = between(at, line->fields);
        return parse_record(expect(at, "PERF_RECORD_"), line);
    }
    const char *usual = expect(at, "sched:") ? expect(at, "sched:") : expect(at, "irq:");
    const char *colon = usual ? usual - 1 : skip_name(at);
    line->event = between(at, colon);
    if (*colon == ':' && !ends_word(colon[1]))
        colon = parse_perf_name(at, colon, line);
    if (!colon || *colon != ':' || (unsigned char)*at > '~')
        return parse_unnamed(at, line);

    line->fields = skip_spaces(colon + 1);
    tracepoint_classify(&line->point, line->event, expect(line->fields, "vector=") != NULL);
    /* Padding that is not spaces would pass for the start of a name. */
    return line->point.kind == TRACEPOINT_OTHER ? sort_other(line)
                                                : !expect(line->fields, NO_BREAK_SPACE);
}
