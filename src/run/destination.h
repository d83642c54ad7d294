/* Files that we write. Each is checked before the trace starts and opened only when there is
 * something to put in it, so that a run that fails destroys nothing. "-" is standard output. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* What a file that exists may be, and still be replaced. */
enum replacing { REPLACE_NOTHING, REPLACE_ALL_BUT_TRACES, REPLACE_ANYTHING };

/* Fails if `path` cannot be written, is the file `input` (which may be NULL), or would replace a
 * file without leave. */
bool destination_check(const char *path, const char *input, enum replacing replacing,
                       struct error *error);

/* Sets the error for a `path` that could not be made, from errno. Returns false. */
bool destination_failed(const char *path, struct error *error);

/* The descriptor that `path` stands for, as "-", /dev/stderr, /dev/fd/3 and links to those do; or
 * -1. Opened by name, the file behind it would be emptied or replaced. */
int destination_descriptor(const char *path);

/* Such a descriptor, a pipe or a device: something to write to, not to replace. */
bool destination_is_stream(const char *path);

/* Of such a stream. NULL, with errno set, on failure. */
FILE *destination_open(const char *path);

/* A descriptor for a new file that only its owner can read, or -1. */
int destination_open_private(const char *path, bool may_replace, struct error *error);

/* Where a live `explain` keeps its recording. It makes the folder if it can. The caller frees it.
 */
char *destination_cache_path(void);
