/* The syntax of one line of a text trace. A task's name may hold anything, spaces and `=` included,
 * so fields are found by what must follow them, not by splitting. */
#pragma once

#include "tracepoint/tracepoint.h"

/* Every tool prints seconds with at least so many. */
#define FEWEST_DECIMALS 6
/* The owner's name, and perf's addresses, are padded on the left to these. */
#define COMM_COLUMNS 16
#define ADDRESS_COLUMNS 16

enum line_role {
    LINE_TRACEPOINT,
    LINE_UNNAMED,      /* a function's call or a system call, which only shows who is running */
    LINE_KERNEL_STACK, /* of the event before it on its CPU; the frames follow */
    LINE_USER_STACK,
    LINE_SAMPLE, /* of a profile */
    LINE_MARK,   /* perf's record of a switch, an exec or an exit */
    LINE_ASIDE,  /* perf's other records, and systrace's stand-in for a clock */
};

/* `comm-tid (pid) [cpu] flags time: event: fields`. Its texts point into the line. */
struct ftrace_line {
    struct tracepoint point; /* its CPU is -1 if the line has none */
    struct text event;       /* a sample's has its terms and modifiers */
    const char *fields;
    int64_t period; /* or 0 */
    enum line_role role;
    enum mark_kind mark;
    bool in_seconds;
    bool is_precise;    /* to a microsecond or better */
    bool by_perf;       /* its columns are perf's */
    bool in_graph;      /* or function_graph's */
    bool has_subsystem; /* before the event, as perf prints it */
};

/* The usual owners and their CPU take up to 41. Nothing so short holds an event in another form. */
#define USUAL_START_BYTES 44
#define MEMO_SLOTS 128

/* Most lines start just as the last one of their CPU did. A zeroed one is empty. */
struct ftrace_memo {
    struct ftrace_start {
        char bytes[USUAL_START_BYTES]; /* as far as `[000]` */
        uint8_t length, comm_offset, comm_length;
        bool by_perf;
        int32_t tid, pid, cpu;
    } starts[MEMO_SLOTS];
};

/* Reads what comes before the fields. False if the line is not an event. */
bool ftrace_parse_line(const char *text, struct ftrace_line *line);
/* The same, but faster for many lines. */
bool ftrace_parse_next_line(struct text text, struct ftrace_memo *memo, struct ftrace_line *line);
/* Reads the fields of `point->kind`. False if they make no sense. */
bool ftrace_parse_fields(const char *fields, struct tracepoint *point);
/* Makes `pid=12` of the `pid=0xc (12)` that the option `fields` prints. False if there is none. */
bool ftrace_respell_numbers(char *fields);
/* False if the line seems to stop short of its last field. */
bool ftrace_line_is_whole(const struct ftrace_line *line);
