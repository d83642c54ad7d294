/* Makes a stack of the lines of frames that were printed below an event. */
#pragma once

#include "formats/ftrace/text_frame.h"
#include "symbol/symbols.h"

/* Keeps a line for later, since few events' stacks are of use. */
void text_frames_add(bytes *lines, struct text line);
/* Says that ftrace's frames from here on are the program's. */
void text_frames_leave_kernel(bytes *lines);

/* Zero it, then set the first two members. */
struct text_stacks {
    struct strpool *strings;
    struct symbol_options options;
    frame_list frames; /* of the latest stack */
    bool has_chain;    /* they were on lines of their own */
};

/* Both are interned, or NULL if there is no frame. */
const struct stack *text_stack_of_switch(struct text_stacks *stacks, const bytes *lines);
/* A sample that has no lines of frames has its address among its `fields`. */
const struct stack *text_stack_of_sample(struct text_stacks *stacks, const char *fields,
                                         const bytes *lines);
void text_stacks_free(struct text_stacks *stacks);
