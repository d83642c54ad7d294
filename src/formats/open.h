/* Opens a trace file of any format that we read, known by its content. */
#pragma once

#include "event/source.h"

/* "-" is standard input. `path` must outlive the source. */
struct source *formats_open(const char *path, struct error *error);
