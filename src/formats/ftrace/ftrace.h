/* Reads ftrace text: the kernel's `trace` and `trace_pipe`, and what tools print in that style.
 * Lines that are not events are skipped. An event that cannot be read is a gap. */
#pragma once

#include "event/source.h"
#include "formats/input.h"

/* Takes over `input`. */
struct source *ftrace_create(const struct input *input, enum appetite appetite);
