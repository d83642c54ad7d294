#include "formats/ftrace/text_intake.h"

#include <inttypes.h>

#include "formats/ftrace/text_profile.h"
#include "tracepoint/scan.h"

/* More than the columns before a time take. */
#define COLUMNS_BYTES 64
/* Less than a CPU, a time, a name and a field take. */
#define SHORTEST_EVENT_BYTES 28

/* A line with a time tells more than one that may be a sentence. */
void text_intake_note_fault(struct text_intake *intake, int64_t number, enum text_fault fault)
{
    if (fault && (!intake->fault || (intake->fault < FAULT_NO_TIME && fault > intake->fault))) {
        intake->fault = fault;
        intake->fault_line = number;
    }
}

void text_intake_note_hidden(struct text_intake *intake, const char *text)
{
    if (strstr(text, "sched_waking") || (strstr(text, "sched_wakeup") && !strstr(text, "_new")))
        intake->source->info.sees |= SEES_WAKEUPS;
}

static bytes *kept_frames(struct text_intake *intake)
{
    struct text_backlog *backlog = &intake->backlog;
    return intake->framed && intake->framed <= backlog->entries.count
               ? &backlog->entries.items[backlog->entries.count - intake->framed].frames
               : NULL;
}

/* If it follows a frame at once, it may be the rest of that one or the next. */
static void confirm_damage(struct text_intake *intake)
{
    bytes *frames = kept_frames(intake);
    if (frames && intake->doubtful.number == intake->understood + 1)
        frames->count = 0;
    text_backlog_hold(&intake->backlog, &intake->doubtful);
    intake->doubtful.number = 0;
    intake->framed = 0;
    intake->style = FRAMES_ANY;
}

static void note_understood(struct text_intake *intake)
{
    if (intake->doubtful.number)
        confirm_damage(intake);
    intake->understood = intake->lines.number;
}

static bool is_in_free_text(const struct text_intake *intake)
{
    const struct text_backlog *backlog = &intake->backlog;
    return backlog->entries.count &&
           text_is_free(&backlog->entries.items[backlog->entries.count - 1].line);
}

__attribute__((noinline)) static void take_unknown(struct text_intake *intake,
                                                   enum text_fault fault)
{
    struct text_entry *doubtful = &intake->doubtful;
    bool is_sure = fault > FAULT_NO_TIME || (fault == FAULT_NO_TIME && intake->lines.in_trace);
    text_intake_note_fault(intake, intake->lines.number, fault);
    if (!is_sure && (!intake->lines.in_trace || is_in_free_text(intake)))
        return;
    if (!doubtful->number)
        *doubtful = (struct text_entry){.number = intake->lines.number,
                                        .kind = ENTRY_DAMAGE,
                                        .fault = fault > FAULT_NO_TIME ? fault : FAULT_NONE};
    doubtful->line.point.number++;
    if (is_sure) {
        text_intake_note_hidden(intake, intake->lines.text);
        confirm_damage(intake);
    }
}

static bool check_cpu(const struct text_intake *intake, int64_t cpu, struct error *error)
{
    return cpu < EVENT_MAX_CPUS ||
           error_set(error,
                     "%s: line %" PRId64 " is about CPU %" PRId64 ", and the limit is %d CPUs",
                     intake->lines.input->name, intake->lines.number, cpu, EVENT_MAX_CPUS);
}

static void take_frame(struct text_intake *intake, struct text text)
{
    note_understood(intake);
    bytes *frames = kept_frames(intake);
    if (frames && intake->lines.unfinished && !has_suffix(text, ")") &&
        intake->style == FRAMES_PERF) {
        frames->count = 0;
        intake->source->info.truncated = true;
    } else if (frames) {
        text_frames_add(frames, text);
    }
}

/* True if it belongs to the event above it. */
static bool take_sequel(struct text_intake *intake, struct text text)
{
    bool by_perf = intake->style == FRAMES_PERF || intake->style == FRAMES_ANY;
    if (!intake->style || text_find_stamp(text))
        return false;
    if ((intake->style != FRAMES_PERF && text_is_ftrace_frame(text.start)) ||
        (by_perf &&
         (text_is_plain_frame(text) || text_is_perf_frame(text) || text_is_source_line(text)))) {
        take_frame(intake, text);
        return true;
    }
    return by_perf && text_is_perf_extra(text.start);
}

static bool starts_json(const char *text)
{
    text = skip_spaces(text);
    return expect(text, "{\"") || expect(text, "[{") || !strcmp(text, "{") || !strcmp(text, "[");
}

__attribute__((noinline)) static bool take_other_line(struct text_intake *intake, struct text text,
                                                      struct error *error)
{
    bool in_trace = intake->lines.in_trace;
    struct text_entry loss = {.number = intake->lines.number, .kind = ENTRY_LOSS};
    struct tracepoint *point = &loss.line.point;
    if (take_sequel(intake, text))
        return true;
    enum text_fault fault = text_fault_of(text);
    bool is_whole = fault <= FAULT_NO_TIME;
    if (is_whole && text_parse_late_start(text.start, point)) {
        loss.kind = ENTRY_LATE_START;
    } else if (is_whole && !in_trace && text_parse_overrun(text.start, &point->number)) {
        if (!point->number)
            return true;
    } else if (!is_whole || !text_parse_loss(text.start, point)) {
        intake->is_json |= intake->lines.number == 1 && starts_json(text.start);
        if (strstr(text.start, " offcpu-time: ")) { /* its times are not times */
            intake->style = FRAMES_PERF;
            intake->framed = 0;
        } else if (is_whole && text_is_decoration(text.start)) {
            text_profile_read_header(intake->source, text.start);
        } else {
            take_unknown(intake, fault);
        }
        return true;
    }
    note_understood(intake);
    intake->framed = 0;
    text_backlog_hold(&intake->backlog, &loss);
    return check_cpu(intake, point->cpu, error);
}

/* Free text may have a time of its own, or be nothing but a quoted event. */
static bool is_own_text(const struct ftrace_line *line, const char *stamp, const char *end)
{
    struct ftrace_line other;
    const char *start = stamp - line->fields > COLUMNS_BYTES ? stamp - COLUMNS_BYTES : line->fields;
    return text_is_free(line) && !text_find_stamp(between(stamp, end)) &&
           (!ftrace_parse_line(start, &other) || other.point.owner.comm.start == line->fields);
}

static bool holds_another(const struct ftrace_line *line, struct text text)
{
    const char *end = text.start + text.length;
    if (line->in_graph)
        return text_fault_of(text) == FAULT_SEVERAL;
    if (end - line->fields < SHORTEST_EVENT_BYTES)
        return false;
    const char *stamp = text_find_stamp(between(line->fields, end));
    return stamp && !is_own_text(line, stamp, end);
}

/* Says where the frames below the latest entry go. */
static void expect_frames(struct text_intake *intake, const struct ftrace_line *line)
{
    struct text_backlog *backlog = &intake->backlog;
    intake->style = line->by_perf ? FRAMES_PERF : FRAMES_NONE;
    intake->framed = intake->wants_stacks && line->by_perf &&
                     (line->point.kind == TRACEPOINT_SWITCH || line->role == LINE_SAMPLE);
    if (line->role != LINE_KERNEL_STACK && line->role != LINE_USER_STACK)
        return;
    intake->style = FRAMES_FTRACE;
    backlog->has_late_stacks = intake->wants_stacks;
    struct text_entry *owner = intake->wants_stacks ? text_backlog_find_switch(backlog) : NULL;
    if (!owner)
        return;
    intake->framed = (size_t)(backlog->entries.items + backlog->entries.count - owner);
    /* With the option and a trigger together, the stack comes twice. */
    if (line->role == LINE_USER_STACK)
        text_frames_leave_kernel(&owner->frames);
    else
        owner->frames.count = 0;
    if (text_is_ftrace_frame(line->fields)) /* as `trace-cmd report -N` prints the first */
        text_frames_add(&owner->frames, between(line->fields, intake->lines.end));
}

/* Editors drop the final newline, and so does a cut. There, only a line that reads as a whole
 * event, to its last field, is believed. */
__attribute__((noinline)) static bool is_cut(const struct text_intake *intake,
                                             const struct ftrace_line *event)
{
    const struct text_lines *lines = &intake->lines;
    if (event)
        return !ftrace_line_is_whole(event) && event->role < LINE_MARK;
    struct text text = between(lines->text, lines->end);
    return lines->in_trace && !text_is_plain_frame(text) && !text_is_perf_frame(text) &&
           !text_is_ftrace_frame(text.start) && text_starts_like_event(text.start);
}

static enum text_fault fault_in(const struct text_intake *intake, const struct ftrace_line *line,
                                struct text text)
{
    if (holds_another(line, text))
        return FAULT_SEVERAL;
    if (line->point.cpu < 0 && line->point.kind != TRACEPOINT_OTHER &&
        line->point.kind != TRACEPOINT_LOSS && !tracepoint_is_of_timer(&line->point))
        return FAULT_NO_CPU;
    return !line->in_seconds && intake->lines.in_trace ? FAULT_CHANGED : FAULT_NONE;
}

static enum intake_status refuse_clock(const struct text_intake *intake, struct error *error)
{
    error_set(error,
              "%s: the time on line %" PRId64
              " is not in seconds, as with the trace clocks x86-tsc, counter, uptime and "
              "ppc-tb; trace with `echo mono > trace_clock`",
              intake->lines.input->name, intake->lines.number);
    return INTAKE_FAILED;
}

enum intake_status text_intake_take(struct text_intake *intake, struct error *error)
{
    struct text_lines *lines = &intake->lines;
    struct text text = between(lines->text, lines->end);
    if (!text.length)
        return INTAKE_TAKEN;
    if (!lines->in_trace && strstr(text.start, "\"systemTraceEvents\"") &&
        strstr(text.start, "\\n")) {
        text_lines_refuse_json(lines, error);
        return INTAKE_FAILED;
    }
    struct ftrace_line *line = &text_backlog_vacancy(&intake->backlog)->line;
    bool is_event = !text_is_plain_frame(text) && ftrace_parse_next_line(text, &intake->memo, line);
    enum text_fault fault = is_event ? fault_in(intake, line, text) : FAULT_NONE;
    if (fault) {
        take_unknown(intake, fault);
        return INTAKE_TAKEN;
    }
    if (lines->unfinished && is_cut(intake, is_event ? line : NULL)) {
        intake->source->info.truncated = true;
        return INTAKE_TAKEN;
    }
    if (!is_event)
        return take_other_line(intake, text, error) ? INTAKE_TAKEN : INTAKE_FAILED;
    if (line->role == LINE_ASIDE) {
        intake->style = FRAMES_PERF;
        intake->framed = 0;
        return INTAKE_TAKEN;
    }
    if (!lines->in_trace)
        return line->in_seconds ? INTAKE_FIRST_EVENT : refuse_clock(intake, error);
    if (!check_cpu(intake, line->point.cpu, error))
        return INTAKE_FAILED;
    if (intake->doubtful.number) {
        struct ftrace_line parsed = *line;
        confirm_damage(intake);
        line = &text_backlog_vacancy(&intake->backlog)->line;
        *line = parsed;
    }
    intake->understood = lines->number;
    lines->in_use = true;
    text_backlog_hold_event(&intake->backlog, text.start, lines->number);
    expect_frames(intake, line);
    return INTAKE_TAKEN;
}
