/* Opens a trace file of any format that we read, known by its content. */
#pragma once

#include "event/source.h"
#include "symbol/symbols.h"

/* "-" is standard input. `path` must outlive the source. `symbols` is NULL if the caller needs no
 * stacks. */
struct source *formats_open(const char *path, const struct symbol_options *symbols,
                            enum wanted_events wanted, struct error *error);

/* What kind of trace a regular file holds, as in "a recording"; NULL if none, or if it cannot be
 * read. */
const char *formats_identify(const char *path);
