/* The explanation that `watch` saves beside a recording. */
#pragma once

#include "watch/alarm.h"

/* The alarm, then what the commands that bear on it say of the recording, each under its command
 * line. It takes over standard output, so it is for a child process. */
bool watch_explain(void *user, const struct saving *saving, FILE *out, struct error *error);
