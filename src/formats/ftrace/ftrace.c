#include "formats/ftrace/ftrace.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/ftrace/text_lines.h"
#include "formats/translator.h"
#include "tracepoint/ftrace_line.h"

#define BATCH_EVENTS 8192
/* How much of the events is looked over before any is believed. */
#define SURVEY_BYTES ((size_t)256 * 1024)
/* The CPUs' clocks may disagree a little. A longer step back means that it is not one trace. */
#define MAX_DISORDER_NS (10 * MS)
#define FEWEST_LATE_EVENTS 16

struct ftrace {
    struct source source;
    struct input input;
    struct text_lines lines;
    struct translator translator;
    enum appetite appetite;
    bool wrong_owners;   /* their ids are not the threads' */
    int64_t switch_line; /* the first with a switch that cannot be read, or 0 */
    int64_t events, late_events;
    char state[24];
};

/* `perf script -F pid` prints the process where the thread would stand, and in a pid namespace the
 * owners have other ids than the fields. */
static void check_owner(struct ftrace *ftrace, const struct ftrace_line *line)
{
    const struct tracepoint *point = &line->point;
    ftrace->wrong_owners |= line->has_subsystem && point->kind == TRACEPOINT_SWITCH &&
                            point->owner.tid >= 0 && point->owner.tid != point->prev.tid;
}

/* An entry means nothing in a trace without exits, nor a line's owner in one without switches. */
static void survey_events(struct ftrace *ftrace)
{
    struct translator *translator = &ftrace->translator;
    size_t size = (size_t)min64((int64_t)input_left(&ftrace->input), SURVEY_BYTES);
    AUTO_FREE char *copy = memcpy(memory_zeroed(size + 1, 1), input_data(&ftrace->input), size);
    bool enters[IRQ_SOFT + 1] = {0};
    bool exits[IRQ_SOFT + 1] = {0};
    translator->lacks_switches = true;
    for (char *rest = copy; rest;) {
        struct ftrace_line line;
        struct tracepoint *point = &line.point;
        if (!ftrace_parse_line(strsep(&rest, "\n"), &line))
            continue;
        enters[point->class] |= point->kind == TRACEPOINT_IRQ_ENTRY;
        exits[point->class] |= point->kind == TRACEPOINT_IRQ_EXIT;
        translator->lacks_switches &= point->kind != TRACEPOINT_SWITCH;
        if (ftrace_parse_fields(line.fields, point))
            check_owner(ftrace, &line);
    }
    for (size_t class = 0; class < COUNT_OF(exits); class ++)
        translator->lacks_exits[class] = enters[class] && !exits[class];
}

/* At the first event, which is left to be read again. */
static bool begin_trace(struct ftrace *ftrace, struct error *error)
{
    text_lines_put_back(&ftrace->lines);
    ftrace->lines.in_trace = true;
    if (!input_top_up(&ftrace->input, error))
        return false;
    survey_events(ftrace);
    return true;
}

static void note_unreadable(struct ftrace *ftrace)
{
    ftrace->source.info.damaged_parts++;
    source_warn(&ftrace->source,
                "%s: line %" PRId64 " is not a whole event, and counts as a lost one",
                ftrace->input.name, ftrace->lines.number);
}

static bool check_cpu(const struct ftrace *ftrace, int64_t cpu, struct error *error)
{
    return cpu < EVENT_MAX_CPUS ||
           error_set(error,
                     "%s: line %" PRId64 " is about CPU %" PRId64 ", and the limit is %d CPUs",
                     ftrace->input.name, ftrace->lines.number, cpu, EVENT_MAX_CPUS);
}

/* Where a line does not tell who was running, the CPU's last switch does. */
static void mend_owner(const struct ftrace *ftrace, struct tracepoint *point)
{
    const struct translator *translator = &ftrace->translator;
    if (point->owner.tid >= 0 && !ftrace->wrong_owners)
        return;
    bool known =
        (size_t)point->cpu < translator->cpus.count && translator->cpus.items[point->cpu].witnessed;
    point->owner =
        (struct named_task){.tid = known ? translator->cpus.items[point->cpu].running : -1};
    point->pid = 0;
}

/* `trace-cmd report -R` prints an unsigned long in hexadecimal, as the state is in some kernels. */
static void respell_state(struct ftrace *ftrace, struct text *state)
{
    if (state->length <= 2 || !after_prefix(state->start, "0x"))
        return;
    snprintf(ftrace->state, sizeof(ftrace->state), "%llu", strtoull(state->start, NULL, 16));
    *state = (struct text){ftrace->state, strlen(ftrace->state)};
}

static bool take_event(struct ftrace *ftrace, struct ftrace_line *line, struct error *error)
{
    const char *name = ftrace->input.name;
    struct tracepoint *point = &line->point;
    int64_t back_ns = ftrace->translator.time_ns - point->time_ns;
    if (!line->in_seconds)
        return error_set(
            error,
            "%s: the time on line %" PRId64
            " is not in seconds, as with the trace clocks x86-tsc, counter, uptime and "
            "ppc-tb; trace with `echo mono > trace_clock`",
            name, ftrace->lines.number);
    if (back_ns > MAX_DISORDER_NS)
        return error_set(
            error, "%s: time goes back by %s on line %" PRId64 "; give one trace, in time order",
            name, units_duration(back_ns).text, ftrace->lines.number);
    if (!check_cpu(ftrace, point->cpu, error))
        return false;

    ftrace->events++;
    ftrace->late_events += back_ns > 0;
    bool readable = ftrace_parse_fields(line->fields, point);
    if (!readable) {
        if (point->kind == TRACEPOINT_SWITCH && !ftrace->switch_line)
            ftrace->switch_line = ftrace->lines.number;
        point->kind = TRACEPOINT_LOSS;
        point->number = 1;
    }
    check_owner(ftrace, line);
    mend_owner(ftrace, point);
    respell_state(ftrace, &point->state);
    if (!translator_feed(&ftrace->translator, point) || !readable)
        note_unreadable(ftrace);
    return true;
}

static bool take_other_line(struct ftrace *ftrace, const char *text, struct error *error)
{
    struct translator *translator = &ftrace->translator;
    struct tracepoint loss;
    int64_t count = 0;
    /* The header's overrun already stands for each CPU's late start. */
    if (ftrace_parse_loss(text, &loss) ||
        (!translator->overrun && ftrace_parse_late_start(text, &loss))) {
        loss.time_ns = translator->time_ns;
        return check_cpu(ftrace, loss.cpu, error) && translator_feed(translator, &loss);
    }
    if (!translator->in_window && ftrace_parse_overrun(text, &count) && count)
        return translator_feed(translator,
                               &(struct tracepoint){.kind = TRACEPOINT_LOSS, .number = count});
    if (text[0] == '#' || !ftrace_has_switch(text))
        return true;
    if (!ftrace->switch_line)
        ftrace->switch_line = ftrace->lines.number;
    if (translator->in_window) {
        note_unreadable(ftrace);
        vec_push(&translator->events, (struct event){.time_ns = translator->time_ns,
                                                     .kind = EVENT_GAP,
                                                     .flags = GAP_UNPLACED,
                                                     .value = 1});
    }
    return true;
}

static void note_cut(struct ftrace *ftrace)
{
    if (!ftrace->source.info.truncated)
        source_warn(&ftrace->source, "%s is cut off in line %" PRId64 "; this is what it holds",
                    ftrace->input.name, ftrace->lines.number);
    ftrace->source.info.truncated = true;
}

/* Some events have no name, as a system call's. Such a line counts only if its time fits in. */
static bool is_prose(const struct ftrace *ftrace, const struct ftrace_line *line)
{
    int64_t step_ns = line->point.time_ns - ftrace->translator.time_ns;
    return line->point.kind == TRACEPOINT_OTHER && !ftrace_line_is_named(line) &&
           (!ftrace->translator.in_window || !line->in_seconds || step_ns < -MAX_DISORDER_NS ||
            step_ns > SECOND);
}

/* Editors drop the final newline, and so does a cut. There, only a line that reads as a whole
 * event, to its last field, is believed. */
static bool take_line(struct ftrace *ftrace, struct error *error)
{
    const struct text_lines *lines = &ftrace->lines;
    struct ftrace_line line;
    bool is_event = ftrace_parse_line(lines->text, &line);
    if (lines->unfinished &&
        (is_event ? !ftrace_line_is_whole(&line) : ftrace_starts_like_event(lines->text))) {
        note_cut(ftrace);
        return true;
    }
    if (is_event && ftrace_line_is_aside(&line))
        return true;
    if (!is_event || is_prose(ftrace, &line))
        return take_other_line(ftrace, lines->text, error);
    return lines->in_trace ? take_event(ftrace, &line, error) : begin_trace(ftrace, error);
}

/* Stops early rather than wait on a pipe with events in hand. */
static bool take_lines(struct ftrace *ftrace, struct error *error)
{
    const event_list *events = &ftrace->translator.events;
    while (events->count < BATCH_EVENTS) {
        enum line_status status = text_lines_next(&ftrace->lines, !events->count, error);
        if (status != LINE_READ)
            return status == LINE_NONE;
        if (!take_line(ftrace, error))
            return false;
    }
    return true;
}

static bool finish(struct ftrace *ftrace, struct error *error)
{
    const char *name = ftrace->input.name;
    struct translator *translator = &ftrace->translator;
    if (ftrace->input.is_cut || ftrace->lines.page == PAGE_TEXT)
        note_cut(ftrace);
    if (!translator->switches && ftrace->switch_line)
        return error_set(
            error,
            "%s: the sched_switch on line %" PRId64
            " lacks its CPU, time, name or fields; trace with the nop tracer, or print with "
            "`perf script -F +cpu,+time,+event,+trace`",
            name, ftrace->switch_line);
    if (!translator->in_window && ftrace->lines.page != PAGE_NONE)
        return error_set(error,
                         "%s is a web page with no ftrace text in a trace-data block; run systrace "
                         "with the category sched",
                         name);
    if (!translator->in_window)
        return error_set(error,
                         "%s has no trace events: it is not a cpuwhy recording, perf.data, "
                         "trace.dat or ftrace text; make a recording with `cpuwhy record`",
                         name);
    if (!translator->switches && ftrace->appetite != WANTS_ANYTHING)
        return source_lacks_switches(name, error);
    if (ftrace->late_events >= FEWEST_LATE_EVENTS && 4 * ftrace->late_events > 3 * ftrace->events)
        return error_set(error,
                         "%s: most of its times are out of order, as those of `perf script "
                         "--deltatime` are; print it with plain times",
                         name);
    translator_finish(translator, name);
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
    if (last && !finish(ftrace, error))
        return false;
    *batch = (struct batch){events->items, events->count, ftrace->translator.time_ns, last};
    return true;
}

static void ftrace_destroy(struct source *source)
{
    struct ftrace *ftrace = (struct ftrace *)source;
    input_close(&ftrace->input);
    translator_free(&ftrace->translator);
}

struct source *ftrace_create(const struct input *input, enum appetite appetite)
{
    struct ftrace *ftrace = NEW(struct ftrace);
    source_init(&ftrace->source, "ftrace");
    ftrace->source.info.backend = "ftrace";
    ftrace->source.read = ftrace_read;
    ftrace->source.destroy = ftrace_destroy;
    ftrace->input = *input;
    ftrace->appetite = appetite;
    ftrace->lines.input = &ftrace->input;
    ftrace->translator.source = &ftrace->source;
    return &ftrace->source;
}
