/* What can be told of a line that is not an event. Nothing here keeps state. */
#pragma once

#include "tracepoint/ftrace_line.h"

/* Why a line that has signs of an event cannot be read as one. */
enum text_fault {
    FAULT_NONE,
    /* These may be a prompt or a sentence about a trace, as they have no time. */
    FAULT_BARE_FRAME,
    FAULT_RAW,
    FAULT_NO_TIME,
    /* These are not. */
    FAULT_NO_CPU,
    FAULT_NO_NAME,
    FAULT_NO_FIELDS,
    FAULT_SEVERAL,
    FAULT_CHANGED,
};

/* `CPU:1 [LOST 12 EVENTS]` and its relatives. The count is 0 if the line gives none. */
bool text_parse_loss(const char *text, struct tracepoint *loss);
/* `##### CPU 1 buffer started ####`: what that CPU had before was overwritten. */
bool text_parse_late_start(const char *text, struct tracepoint *loss);
/* How many events the header says were overwritten. */
bool text_parse_overrun(const char *text, int64_t *count);

/* Comments, and what the tools print between events to no effect. */
bool text_is_decoration(const char *text);
/* What perf prints below an event, other than its frames and their source lines. */
bool text_is_perf_extra(const char *text);
/* Whether the event's text is its writer's own, and so may have several lines. */
bool text_is_free(const struct ftrace_line *line);

/* What follows the first thing in `text` that looks like an event's time, or NULL. */
const char *text_find_stamp(struct text text);
enum text_fault text_fault_of(struct text text);
/* It goes on from "line 3". */
const char *text_fault_words(enum text_fault fault);
/* Whether it could be the first part of an event. No prompt or sentence could. */
bool text_starts_like_event(const char *text);
