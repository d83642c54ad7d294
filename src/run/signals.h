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

/* From now on SIGUSR1 is a request, and does not end the process. */
void signals_catch_requests(void);
/* Whether one has come since the last call. */
bool signals_take_request(void);

/* For a child that is to finish its work, though a signal to stop reaches all our processes. */
void signals_leave(void);
/* For one that is about to run a program: nothing is ignored. */
void signals_restore(void);
