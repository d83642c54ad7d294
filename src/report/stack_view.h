/* Stacks as rows show them. */
#pragma once

#include "analysis/stack_sum.h"
#include "report/table.h"

/* Turns stacks into what a row shows, and collects the notes on their images. A zeroed one is
 * ready; what it returns lives as long as it does. */
struct stack_reader {
    struct strpool strings;
    VEC(const char **) lists;
    VEC(const char *) notes;
    struct map flawed; /* the images that have theirs */
};

struct stack_view {
    struct words labels; /* innermost first */
    int64_t kernel_frames;
    const struct stack *stack;
    struct words own;     /* those that are the program's own, and have a name */
    const char *function; /* the first of those, or NULL */
};

/* For a file whose ROW has a stack_view called `view`. */
#define STACK_NAME_COLUMNS(help_) \
    {.key = "stack", .type = COLUMN_WORDS, .offset = offsetof(ROW, view.labels), .help = (help_)}, \
        {.key = "kernel_frames", \
         .type = COLUMN_NUMBER, \
         .offset = offsetof(ROW, view.kernel_frames), \
         .help = "how many of its frames are the kernel's"}, \
    { \
        .key = "function", .type = COLUMN_TEXT, .offset = offsetof(ROW, view.function), \
        .help = "the nearest caller that has a name and is the program's own" \
    }

#define STACK_COLUMNS(help_) \
    STACK_NAME_COLUMNS(help_), \
    { \
        .key = "frames", .type = COLUMN_FRAMES, .offset = offsetof(ROW, view), \
        .help = "JSON only: the stack with each frame's image, file, line and kind" \
    }

struct stack_view stack_read(struct stack_reader *reader, const struct stack *stack);
/* For a frame that is shown without its stack. */
void stack_note_frame(struct stack_reader *reader, const struct frame *frame);
struct table stack_notes(const struct stack_reader *reader);
void stack_reader_free(struct stack_reader *reader);
