/* The folders that perf writes. `data` is a perf.data file. With --threads the records of the rings
 * are beside it, in data.0 and so on; with --kcore the kernel's symbols are. */
#pragma once

#include "formats/perf/perf_stream.h"

/* The path of `data` if the folder is perf's, or NULL. The caller frees it. */
char *perf_folder_find(const char *folder);

/* Adds the files beside the stream's first, if its header says that there are any. */
bool perf_folder_add_parts(struct perf_stream *stream, struct error *error);
/* The path of the kallsyms beside it, or NULL. */
const char *perf_folder_kallsyms(const struct perf_stream *stream);
