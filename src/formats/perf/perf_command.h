/* The command that made a profile, as the file has it. */
#pragma once

#include "formats/perf/perf_header.h"

/* Whether an option may have kept an event from seeing all that the switches show. */
bool perf_command_narrows(const struct perf_header *header);
/* Sets the texts on either side of a new rate, unless an event has a rate of its own, which would
 * override that. */
void perf_command_split(const struct perf_header *header, struct sampled_event *event);
