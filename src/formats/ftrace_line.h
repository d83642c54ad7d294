/* The syntax of one line of a text trace. A task's name may hold anything, spaces and `=` included,
 * so fields are found by what must follow them, not by splitting. Nothing here keeps state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "event/codes.h"

struct text {
    const char *start;
    size_t length;
};

struct named_task {
    struct text comm;
    int32_t tid;
};

/* `comm-tid (pid) [cpu] flags time: event: fields` */
struct ftrace_line {
    struct named_task task; /* the tid is -1 if the line does not know it */
    int32_t pid;            /* 0 if the line does not know it */
    int64_t cpu, time_ns;
    bool in_seconds;
    enum waker_context context;
    struct text event;
    const char *fields;
};

struct ftrace_switch {
    struct named_task prev, next;
    struct text state;
};

bool ftrace_parse_line(const char *text, struct ftrace_line *line);
/* False if the line seems to stop short of its last field. */
bool ftrace_line_is_whole(const struct ftrace_line *line);
bool ftrace_parse_switch(const char *fields, struct ftrace_switch *change);
/* `comm=NAME pid=N ...`, or `NAME:N [prio] ...` as trace-cmd and perf print it. */
bool ftrace_parse_task(const char *fields, struct named_task *task);
bool ftrace_parse_child(const char *fields, struct named_task *child);
/* The number after the last `key`. */
bool ftrace_parse_number(const char *fields, const char *key, int64_t *number);

/* `shifted` is for the kernels that print each state as the letter after the right one. */
bool ftrace_parse_state(const struct ftrace_switch *change, bool shifted, enum task_state *state);

/* `CPU:1 [LOST 12 EVENTS]` and its relatives. The count is 0 if the line gives none. */
bool ftrace_parse_loss(const char *text, int64_t *cpu, int64_t *count);
/* How many events the header says were overwritten. */
bool ftrace_parse_overrun(const char *text, int64_t *count);

bool text_is(struct text text, const char *word);
