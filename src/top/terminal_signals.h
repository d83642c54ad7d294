/* The signals of a program that has taken over its terminal. Those that it goes on from, or ends
 * cleanly on, are blocked and read as events. Any other puts the terminal back before it kills. */
#pragma once

#include "base/error.h"

/* Waits until the process is in the foreground, and notes the terminal's modes. Returns the
 * descriptor to read, or -1. */
int terminal_signals_take(struct error *error);
/* From now on, a fatal signal writes `farewell` and restores those modes. */
void terminal_signals_arm(const char *farewell);
void terminal_signals_disarm(void);

/* The next one, or 0. */
int terminal_signals_read(int fd);
/* Stops as `number` would, unless that is 0, and returns in the foreground. */
void terminal_signals_stop(int number);
