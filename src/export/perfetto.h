/* The intervals as a Perfetto trace: the scheduler's events that would have made them, and slices
 * for what those events cannot say. docs/export.md has the tracks. */
#pragma once

#include "export/intervals.h"

/* The caller checks `out` for errors. */
bool perfetto_write(FILE *out, const struct intervals *intervals, struct error *error);
