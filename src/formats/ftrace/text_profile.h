/* The profile in the text of `perf script`: its sampled events, and its lines as marks. */
#pragma once

#include "formats/ftrace/text_stack.h"
#include "formats/translator.h"

/* Takes a sampled event from its line in `perf script --header`, if `text` is one. */
void text_profile_read_header(struct source *source, const char *text);
/* The index of a sample's event, which is added if it is new; or -1 if there are too many. */
int text_profile_event(struct source *source, const struct ftrace_line *sample);
/* Whether the event's samples are a measure of time. */
bool text_profile_follows_time(struct text name);

/* For a sample, a mark or a loss. `stack` is a sample's, or NULL. Without `with_mark` it tells only
 * of the thread, so that all commands know of the same ones. */
void text_profile_feed(struct translator *translator, const struct ftrace_line *line,
                       const struct stack *stack, bool with_mark);
