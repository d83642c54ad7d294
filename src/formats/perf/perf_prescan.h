/* A first pass over a perf.data file that has lost the formats of its tracepoints. */
#pragma once

#include "formats/perf/perf_stream.h"

/* Gives the header the formats that the records prove, if any, and goes back to the first record.
 */
bool perf_prescan(struct perf_stream *stream, struct error *error);
