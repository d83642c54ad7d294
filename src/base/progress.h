/* One line on standard error that says how far a job has come. It is drawn only on a terminal, and
 * only once the job has taken a second. Whoever writes anything else there erases it first.
 *
 * A process has one such job at a time. All but progress_advance are for one thread, and do nothing
 * without a job. */
#pragma once

#include <stdint.h>

/* `label` is a literal, such as "reading the trace". `total` is in any unit, or 0 if it is not
 * known. If a job is under way, this is its next stage, and its second is not waited for again. */
void progress_begin(const char *label, int64_t total);
/* Adds to what is done, from any thread, and draws nothing. */
void progress_advance(int64_t amount);
/* Draws the line if it is due. It costs a reading of the clock. */
void progress_show(void);
/* The same, with new figures. */
void progress_update(int64_t done, int64_t total);
/* Until it is next due. */
void progress_erase(void);
void progress_end(void);
