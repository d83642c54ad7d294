/* Lines of styled text, for a terminal or for a log. All that is put on it is escaped, and cut at
 * its width. */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "base/vec.h"

/* As a width or a height: nothing is cut. */
#define CANVAS_ENDLESS (1 << 30)

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HEADING,
    STYLE_SORTED, /* the heading that the rows are in the order of */
    STYLE_CHOSEN,
    STYLE_TRUTH,
    STYLE_CLAIM, /* what /proc says */
    STYLE_WARNING,
    STYLE_CRITICAL,
    STYLES
};

struct stroke {
    int x, y, width;
    enum style style;
    size_t offset, length; /* in the canvas's text */
};

struct canvas {
    int width, height;
    int x, y; /* where the next text goes */
    VEC(struct stroke) strokes;
    FILE *stream;
    char *text;
    size_t size;
};

/* It must not move until it is closed. */
void canvas_open(struct canvas *canvas, int width, int height);
void canvas_close(struct canvas *canvas);

void canvas_put(struct canvas *canvas, enum style style, const char *text);
void canvas_printf(struct canvas *canvas, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Takes exactly `width` columns. Text that is too long ends in a `+`. */
void canvas_put_field(struct canvas *canvas, enum style style, const char *text, int width);
/* Spaces as far as column `x`. */
void canvas_pad(struct canvas *canvas, enum style style, int x);
void canvas_end_line(struct canvas *canvas);
/* Fills whole lines with the words of `prose`. */
void canvas_wrap(struct canvas *canvas, enum style style, int indent, const char *prose);

/* Of the lines from `top` on, drops the first `skipped`, and any that are then at `bottom` or
 * below. */
void canvas_scroll(struct canvas *canvas, int top, int skipped, int bottom);

/* Without styles, or spaces at the ends of lines. */
void canvas_print(const struct canvas *canvas, FILE *out);
