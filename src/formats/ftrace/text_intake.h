/* Sorts the lines of a text trace into the backlog.
 *
 * There is one rule for a line that is not understood. Between two events it is damage, whatever it
 * says. Above the first and below the last it is damage only if it has an event's time, and
 * otherwise a prompt or a sentence. */
#pragma once

#include "formats/ftrace/text_backlog.h"
#include "formats/ftrace/text_lines.h"

enum frame_style {
    FRAMES_NONE,
    FRAMES_PERF,
    FRAMES_FTRACE,
    FRAMES_ANY, /* below a line that is not understood */
};

/* Zero it, then set the first three members and the backlog. */
struct text_intake {
    struct source *source;
    struct text_lines lines;
    bool wants_stacks;
    struct text_backlog backlog;
    struct ftrace_memo memo;

    enum frame_style style;     /* of the frames that may come next */
    size_t framed;              /* the entry that keeps them, counted from the end; or 0 */
    int64_t understood;         /* the number of the latest line that was, blank ones aside */
    struct text_entry doubtful; /* the lines since the latest event that are not understood */

    bool is_json;
    /* The first line that shows why there may be nothing to read, or 0. */
    int64_t fault_line;
    enum text_fault fault;
};

enum intake_status {
    INTAKE_TAKEN,
    INTAKE_FIRST_EVENT, /* it is not taken, and is to be given again with `lines.in_trace` set */
    INTAKE_FAILED,
};

/* Takes the latest of its lines. */
enum intake_status text_intake_take(struct text_intake *intake, struct error *error);
/* A wake-up that cannot be read still shows that the trace has them. The sleep that it ended is
 * then unknown, and not blocked until the thread runs. */
void text_intake_note_hidden(struct text_intake *intake, const char *text);
void text_intake_note_fault(struct text_intake *intake, int64_t number, enum text_fault fault);
