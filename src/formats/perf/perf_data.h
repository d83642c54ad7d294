/* Reads the scheduler and interrupt tracepoints of a perf.data file, as `perf sched record` makes.
 */
#pragma once

#include "event/source.h"
#include "formats/input.h"
#include "symbol/symbols.h"

/* Takes over `input`. Without `symbols`, it leaves stacks out. */
struct source *perf_data_create(const struct input *input, const struct symbol_options *symbols,
                                enum wanted_events wanted);
