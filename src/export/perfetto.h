/* The intervals as a Perfetto trace: the scheduler's events that would have made them, and slices
 * for what those events cannot say. cpuwhy-exports(5) has the tracks. The tests check each
 * field's number against Perfetto's schema, so add a new one to
 * tests/fixtures/perfetto-fields.txtpb. */
#pragma once

#include "export/intervals.h"

/* The caller checks `out` for errors. */
bool perfetto_write(FILE *out, const struct intervals *intervals, struct error *error);
