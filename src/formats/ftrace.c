#include "formats/ftrace.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/translator.h"
#include "tracepoint/ftrace_line.h"

#define BATCH_EVENTS 8192
#define MAX_LINE_BYTES ((size_t)16 << 20)
/* The CPUs' clocks may disagree a little. A longer step back means that it is not one trace. */
#define MAX_DISORDER_NS (10 * MS)

struct ftrace {
    struct source source;
    struct input input;
    struct translator translator;
    int64_t line_number;
};

static bool contains(const struct input *input, const char *text)
{
    return memmem(input_data(input), input_left(input), text, strlen(text)) != NULL;
}

/* An entry means nothing in a trace without exits, nor a line's owner in one without switches. */
static void check_enabled_events(struct ftrace *ftrace)
{
    static const char *const pairs[][2] = {
        [IRQ_DEVICE] = {"irq_handler_entry:", "irq_handler_exit:"},
        [IRQ_VECTOR] = {"_entry: vector=", "_exit: vector="},
        [IRQ_SOFT] = {"softirq_entry:", "softirq_exit:"},
    };
    const struct input *input = &ftrace->input;
    for (size_t class = 0; class < COUNT_OF(pairs); class ++)
        ftrace->translator.lacks_exits[class] =
            contains(input, pairs[class][0]) && !contains(input, pairs[class][1]);
    ftrace->translator.lacks_switches = !contains(input, "sched_switch:");
}

static void note_unreadable(struct ftrace *ftrace)
{
    ftrace->source.info.damaged_parts++;
    source_warn(&ftrace->source,
                "%s: line %" PRId64 " is not a whole event, and counts as a lost one",
                ftrace->input.name, ftrace->line_number);
}

static bool check_cpu(const struct ftrace *ftrace, int64_t cpu, struct error *error)
{
    return cpu < EVENT_MAX_CPUS ||
           error_set(error,
                     "%s: line %" PRId64 " is about CPU %" PRId64 ", and the limit is %d CPUs",
                     ftrace->input.name, ftrace->line_number, cpu, EVENT_MAX_CPUS);
}

static bool take_event(struct ftrace *ftrace, struct ftrace_line *line, struct error *error)
{
    const char *name = ftrace->input.name;
    struct tracepoint *point = &line->point;
    int64_t back_ns = ftrace->translator.time_ns - point->time_ns;
    if (!line->in_seconds)
        return error_set(error,
                         "%s: the time on line %" PRId64
                         " is not in seconds, as with the trace clocks x86-tsc and counter; trace "
                         "with `echo mono > trace_clock`",
                         name, ftrace->line_number);
    if (back_ns > MAX_DISORDER_NS)
        return error_set(
            error, "%s: time goes back by %s on line %" PRId64 "; give one trace, in time order",
            name, units_duration(back_ns).text, ftrace->line_number);
    if (!check_cpu(ftrace, point->cpu, error))
        return false;

    bool readable = ftrace_parse_fields(line->fields, point);
    if (!readable) {
        point->kind = TRACEPOINT_LOSS;
        point->number = 1;
    }
    if (!translator_feed(&ftrace->translator, point) || !readable)
        note_unreadable(ftrace);
    return true;
}

static bool take_line(struct ftrace *ftrace, const char *text, struct error *error)
{
    struct translator *translator = &ftrace->translator;
    struct ftrace_line line;
    struct tracepoint loss;
    int64_t count = 0;
    if (ftrace_parse_line(text, &line))
        return take_event(ftrace, &line, error);

    if (ftrace_parse_loss(text, &loss)) {
        loss.time_ns = translator->time_ns;
        return check_cpu(ftrace, loss.cpu, error) && translator_feed(translator, &loss);
    }
    if (!translator->in_window && ftrace_parse_overrun(text, &count) && count)
        return translator_feed(translator,
                               &(struct tracepoint){.kind = TRACEPOINT_LOSS, .number = count});
    if (translator->in_window && text[0] != '#' && strstr(text, "sched_switch:")) {
        note_unreadable(ftrace);
        vec_push(&translator->events, (struct event){.time_ns = translator->time_ns,
                                                     .kind = EVENT_GAP,
                                                     .flags = GAP_UNPLACED,
                                                     .value = 1});
    }
    return true;
}

/* Takes the next `length` bytes as a string, without the white space at its end. */
static const char *cut_line(struct ftrace *ftrace, size_t length, size_t with_end)
{
    char *text = (char *)input_data(&ftrace->input);
    input_skip(&ftrace->input, with_end);
    while (length &&
           (text[length - 1] == '\r' || text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    text[length] = '\0';
    const char *unmarked = ftrace->line_number++ ? NULL : after_prefix(text, "\xef\xbb\xbf");
    return unmarked ? unmarked : text;
}

static void note_cut(struct ftrace *ftrace)
{
    if (!ftrace->source.info.truncated)
        source_warn(&ftrace->source, "%s is cut off in line %" PRId64 "; this is what it holds",
                    ftrace->input.name, ftrace->line_number);
    ftrace->source.info.truncated = true;
}

/* Editors drop the final newline, and so does a cut. Only a line that reads as a whole event, to
 * its last field, is believed. */
static bool take_unfinished_line(struct ftrace *ftrace, struct error *error)
{
    const char *text = cut_line(ftrace, input_left(&ftrace->input), input_left(&ftrace->input));
    struct ftrace_line line;
    if (ftrace_parse_line(text, &line) && ftrace_line_is_whole(&line))
        return take_event(ftrace, &line, error);
    if (!*text || text[0] == '#' || after_prefix(text, "</"))
        return true; /* a comment, or the end of the page around an Android trace */
    note_cut(ftrace);
    return true;
}

/* Stops early rather than wait on a pipe with events in hand. */
static bool take_lines(struct ftrace *ftrace, struct error *error)
{
    struct input *input = &ftrace->input;
    while (ftrace->translator.events.count < BATCH_EVENTS) {
        const uint8_t *end = memchr(input_data(input), '\n', input_left(input));
        if (end) {
            size_t length = (size_t)(end - input_data(input));
            if (!take_line(ftrace, cut_line(ftrace, length, length + 1), error))
                return false;
        } else if (input->ended) {
            return !input_left(input) || take_unfinished_line(ftrace, error);
        } else if (input_left(input) > MAX_LINE_BYTES) {
            return error_set(error,
                             "%s: line %" PRId64
                             " is longer than the limit of %zu MiB, so this is not ftrace text",
                             input->name, ftrace->line_number + 1, MAX_LINE_BYTES >> 20);
        } else if (ftrace->translator.events.count && !input_is_ready(input)) {
            break;
        } else if (!input_fill(input, input_left(input) + 1, error)) {
            return false;
        }
    }
    return true;
}

static bool ftrace_read(struct source *source, struct batch *batch, struct error *error)
{
    struct ftrace *ftrace = (struct ftrace *)source;
    event_list *events = &ftrace->translator.events;
    events->count = 0;
    if (!take_lines(ftrace, error))
        return false;
    bool last = ftrace->input.ended && !input_left(&ftrace->input);
    if (last && ftrace->input.is_cut)
        note_cut(ftrace);
    if (last && !ftrace->translator.in_window)
        return error_set(error,
                         "%s has no trace events: it is not a cpuwhy recording, perf.data or "
                         "ftrace text; make a recording with `cpuwhy record`",
                         ftrace->input.name);
    if (last && !ftrace->translator.switches)
        return error_set(
            error,
            "%s has no sched_switch events that can be read; trace again with events/sched enabled",
            ftrace->input.name);
    if (last)
        translator_finish(&ftrace->translator, ftrace->input.name);
    *batch = (struct batch){events->items, events->count, ftrace->translator.time_ns, last};
    return true;
}

static void ftrace_destroy(struct source *source)
{
    struct ftrace *ftrace = (struct ftrace *)source;
    input_close(&ftrace->input);
    translator_free(&ftrace->translator);
}

struct source *ftrace_create(const struct input *input)
{
    struct ftrace *ftrace = NEW(struct ftrace);
    source_init(&ftrace->source, "ftrace");
    ftrace->source.info.backend = "ftrace";
    ftrace->source.read = ftrace_read;
    ftrace->source.destroy = ftrace_destroy;
    ftrace->input = *input;
    ftrace->translator.source = &ftrace->source;

    check_enabled_events(ftrace);
    return &ftrace->source;
}
