/* The command that made a profile, as the file has it. */
#pragma once

#include "formats/perf_header.h"

/* Whether an option may have kept an event from seeing all that the switches show. */
bool recorder_narrows(const struct perf_header *header);
/* The command again, with `hz` samples a second in place of the layout's rate. The caller frees it.
 * It is NULL if an event has a rate of its own, which would override that.
 */
char *recorder_at_rate(const struct perf_header *header, const struct perf_layout *layout,
                       int64_t hz);
