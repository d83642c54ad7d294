/* Reads a text trace: the kernel's `trace` and `trace_pipe`, and what perf and other tools print in
 * that style. A line that is not understood is a gap. */
#pragma once

#include "event/source.h"
#include "formats/input.h"
#include "symbol/symbols.h"

/* Takes over `input`. `symbols` is NULL if no stacks are needed. */
struct source *ftrace_create(const struct input *input, const struct symbol_options *symbols,
                             enum wanted_events wanted);
