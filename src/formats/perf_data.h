/* Reads the scheduler and interrupt tracepoints of a perf.data file, as `perf sched record` makes.
 */
#pragma once

#include "event/source.h"
#include "formats/input.h"

/* Takes over `input`. */
struct source *perf_data_create(const struct input *input);
