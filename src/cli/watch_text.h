/* What `watch` says of an incident: a line as it is saved, and the explanation beside it. */
#pragma once

#include "run/saver.h"

void watch_text_line(FILE *out, const struct saving *saving);
void watch_text_json(FILE *out, const struct saving *saving);

/* The alarm, then what the commands that bear on it say of the recording, each under its command
 * line. It takes over standard output, so it is for a child process. */
bool watch_text_explain(const struct saving *saving, FILE *out, struct error *error);
