/* What the layouts of a line have in common. Only the files that parse lines include it. */
#pragma once

#include "tracepoint/ftrace_line.h"
#include "tracepoint/scan.h"

/* Room for the name of a file, and the owner. An event that starts later is being quoted. */
#define MAX_OWNER_BYTES 400

/* `comm-tid`, `comm-tid ( pid)`, or perf's `comm tid` and `comm pid/tid`, with or without a name.
 */
bool ftrace_parse_owner(const char *start, const char *end, struct ftrace_line *line);
/* `perf script -F` may leave the ids out. `name` is all that stands in their place. */
bool ftrace_parse_ownerless(struct text name, const char *event, struct ftrace_line *line);
/* `12.345678`; or the latency format's `12us+`, with a mark for the delay; or a bare count before a
 * colon. Returns what follows. */
const char *ftrace_parse_time(const char *at, struct ftrace_line *line);
/* What follows perf's `2026-03-04 15:20:30.000000`, or NULL. */
const char *ftrace_skip_time_of_day(const char *at);
enum waker_context ftrace_context(struct text flags);

/* What follows the time. */
bool ftrace_parse_event(const char *at, struct ftrace_line *line);
/* perf's with no CPU or with -L, and the kernel's verbose and function_graph. */
bool ftrace_parse_rare_layout(const char *text, struct ftrace_line *line);
