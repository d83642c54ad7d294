/* The whole terminal, through ncurses. There is one, and whatever signal comes, it is put back as
 * it was. Open it before any other thread starts, so that they all leave signals to it. */
#pragma once

#include "base/error.h"
#include "top/canvas.h"

/* Any other key is its byte. */
enum press {
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 27,
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_OTHER,
    PRESS_REDRAW, /* no key: the size has changed, or the screen was lost */
    PRESS_QUIT,   /* no key: a signal asks for the end, or the terminal has gone */
    PRESS_NONE,
};

/* It draws on standard output, and takes over `keys`. */
bool terminal_open(FILE *keys, struct error *error);
void terminal_close(void);

/* Whether the user's locale is UTF-8. */
bool terminal_has_unicode(void);

/* Opens a canvas of its size. */
void terminal_open_canvas(struct canvas *canvas);
void terminal_show(const struct canvas *canvas);

/* Sleeps until there may be a key, `fd` can be read, or the time has passed; -1 is for ever. */
void terminal_wait(int fd, int timeout_ms);
/* It does not wait. */
int terminal_read(void);
