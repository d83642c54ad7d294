/* Ctrl-C, SIGTERM and SIGHUP end the capture, not the process, so that it still reports. */
#pragma once

#include <stdbool.h>

/* With `interrupt_reads`, a read that waits on a pipe returns. Sleeps always do, also for SIGCHLD.
 */
void signals_catch(bool interrupt_reads);
bool signals_want_stop(void);
