/* The syntax of one line of a text trace. A task's name may hold anything, spaces and `=` included,
 * so fields are found by what must follow them, not by splitting. Nothing here keeps state. */
#pragma once

#include "tracepoint/tracepoint.h"

/* `comm-tid (pid) [cpu] flags time: event: fields`. Its texts point into the line. */
struct ftrace_line {
    struct tracepoint point;
    bool in_seconds;
    bool has_subsystem; /* before the event, as perf prints it */
    struct text event;
    const char *fields;
};

/* Reads what comes before the fields. False if the line is not an event. */
bool ftrace_parse_line(const char *text, struct ftrace_line *line);
/* Reads the fields of `point->kind`. False if they make no sense. */
bool ftrace_parse_fields(const char *fields, struct tracepoint *point);
/* False unless it goes on with `event:` or `function <-caller`. A sentence or a prompt can have all
 * that comes before those. */
bool ftrace_line_is_named(const struct ftrace_line *line);
/* True for what a tool adds in the shape of an event, with or without a time: perf's notes of
 * mappings and names, and systrace's stand-in for a clock. perf's note of a loss gets that kind
 * instead. */
bool ftrace_line_is_aside(struct ftrace_line *line);
/* False if the line seems to stop short of its last field. */
bool ftrace_line_is_whole(const struct ftrace_line *line);

/* `CPU:1 [LOST 12 EVENTS]` and its relatives. The count is 0 if the line gives none. */
bool ftrace_parse_loss(const char *text, struct tracepoint *loss);
/* `##### CPU 1 buffer started ####`: what that CPU had before was overwritten. */
bool ftrace_parse_late_start(const char *text, struct tracepoint *loss);
/* How many events the header says were overwritten. */
bool ftrace_parse_overrun(const char *text, int64_t *count);

/* Of a line that is not an event: whether it holds a switch's fields all the same, and whether it
 * could be the first part of one. Neither is true of a prompt or a sentence. */
bool ftrace_has_switch(const char *text);
bool ftrace_starts_like_event(const char *text);
