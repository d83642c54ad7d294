/* Folded stacks: a line for each, as flame graph tools read them. */
#pragma once

#include "render/time_kind.h"
#include "report/stack_view.h"

#define NO_STACK "[no stack]"

struct folded {
    const char *comm;
    const struct stack_view *view;
    const char *state; /* a last frame, put in brackets; or NULL */
    int64_t value;
    bool delimited; /* a frame of "-" stands between the program's and the kernel's */
};

void folded_put(FILE *out, const struct folded *line);

/* One kind of time from a table of `struct wall_stack`, in nanoseconds. Threads of one name share
 * their lines. */
void folded_write(FILE *out, const struct table *stacks, enum time_kind kind);
