/* Folded stacks: a line for each, as flame graph tools read them. */
#pragma once

#include "report/stack_sum.h"

#define NO_STACK "[no stack]"

struct folded {
    const char *comm;
    const struct stack_view *view;
    const char *state; /* a last frame, put in brackets; or NULL */
    int64_t value;
    bool delimited; /* a frame of "-" stands between the program's and the kernel's */
};

void folded_put(FILE *out, const struct folded *line);
