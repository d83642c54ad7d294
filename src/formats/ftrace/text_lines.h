/* The lines of a text trace, without what editors and systrace's HTML page put around them. */
#pragma once

#include "formats/input.h"

enum page_part {
    PAGE_NONE,   /* it is not a page */
    PAGE_VIEWER, /* scripts and JSON, which are passed over however long their lines are */
    PAGE_BLOCK,  /* a block of data has opened, and is yet to show what it holds */
    PAGE_TEXT,
};

/* A zeroed one, with `input` set, is ready. */
struct text_lines {
    struct input *input;
    char *text;      /* the latest line */
    char *end;       /* of that line */
    int64_t number;  /* of that line */
    bool unfinished; /* the input ends in it, with no newline */
    bool in_trace;   /* set by the caller at the first event; after that no page can begin */
    bool in_use;     /* set by the caller while it points into lines that it was given */

    enum page_part page;
    size_t searched; /* bytes at hand that are known to hold no newline */
    bool passing;    /* over the rest of a line */
    size_t taken;    /* bytes of the input, for the latest line */
    char covered;    /* by its terminator */
};

enum line_status {
    LINE_READ,
    LINE_NONE, /* the input has ended or, without `may_wait`, is a pipe that has no more for now */
    LINE_FAILED,
    LINE_IN_THE_WAY, /* to read on would move lines that are in use */
};

enum line_status text_lines_next(struct text_lines *lines, bool may_wait, struct error *error);
/* Returns the latest line to the input, as it was. */
void text_lines_put_back(struct text_lines *lines);
/* Returns false. */
bool text_lines_refuse_json(const struct text_lines *lines, struct error *error);
