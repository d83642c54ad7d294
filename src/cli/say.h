/* What goes to standard error beside a result, and the check that a result was written. */
#pragma once

#include "render/page.h"

struct audit_event;

/* One line, after the program's name. */
void cli_say(const char *message);
/* A line for each row, which is a string. */
void cli_say_notes(const struct table *notes);
/* `event` may be NULL. */
void cli_say_audit(const struct audit_event *event);
/* How the program of a live trace ended, if there was one. */
void cli_say_program_end(const struct source_info *info);
/* perf's layout has no place for what our other results open with. This says what of that is news
 * to the user. */
void cli_say_asides(const struct page *page);
/* `duration_ns` is 0 for a trace without an end. */
void cli_say_tracing(int64_t duration_ns);
/* Begins the line of progress for a trace that is read from `input`, unless that is NULL. */
void cli_show_reading(const char *input);
/* Ends it before text is written to `out`, unless that is a file. A pipe may lead to the terminal.
 */
void cli_make_way(FILE *out);

/* Flushes `out`, and fails if anything written to it was lost. */
bool cli_flush(FILE *out, const char *name, struct error *error);
