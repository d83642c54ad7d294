/* The syntax of one frame, as perf, ftrace and trace-cmd print it. Its names are interned. */
#pragma once

#include "event/stack.h"
#include "tracepoint/ftrace_line.h"

/* What perf prints in place of the image of a call that was inlined. */
#define INLINED " (inlined)"

/* A tab and a padded address. No event starts so. */
bool text_is_plain_frame(struct text line);
/* The same with other padding, if it has its image. */
bool text_is_perf_frame(struct text line);
/* What `perf script -F +srcline` prints below a frame. */
bool text_is_source_line(struct text line);
/* `=> function`. */
bool text_is_ftrace_frame(const char *line);

/* `address symbol+0x12 (image)`, where all but the address are optional. */
struct frame text_perf_frame(struct text text, struct strpool *strings);
/* The part of a sample's own line that is such a frame; empty if there is none. */
struct text text_find_perf_frame(const char *fields);
/* It has neither a symbol nor an address if it only fills the stack up. */
struct frame text_ftrace_frame(const char *line, bool in_kernel, struct strpool *strings);
