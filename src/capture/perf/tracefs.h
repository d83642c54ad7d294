/* The kernel's descriptions of its tracepoints. */
#pragma once

#include "base/error.h"
#include "tracepoint/tracing_data.h"

/* A descriptor of the folder of events, or -1. If tracefs is not mounted, it is mounted where no
 * other process sees it, for as long as the descriptor is open. */
int tracefs_open(struct error *error);

/* Adds the format of "system/name" to `tracing`, and returns its id; or -1 if there is none. */
int tracefs_load(int events, const char *path, struct tracing_data *tracing);
