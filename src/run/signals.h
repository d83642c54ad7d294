/* Ctrl-C, SIGTERM and SIGHUP end the capture, not the process, so that it still reports. */
#pragma once

#include <stdbool.h>

/* With `interrupt_reads`, a read that waits on a pipe returns. Sleeps always do, also for SIGCHLD.
 */
void signals_catch(bool interrupt_reads);

void signals_end_reading(void);

/* How many of the three have come. */
int signals_stops(void);
/* The terminal sends its signals to the traced program too. */
bool signals_came_from_terminal(void);
