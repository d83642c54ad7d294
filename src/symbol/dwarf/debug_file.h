/* A file's DWARF, with only the sections that source lines and inlined calls need. A zeroed one is
 * closed. */
#pragma once

#include <elfutils/libdw.h>

#include "symbol/elf/search.h"

struct debug_file {
    struct elf_file file, alternate_file;
    Dwarf *dwarf, *alternate; /* the latter has what dwz found in several files; it may be NULL */
    size_t cost;              /* the bytes read, of which those that were inflated count more */
    size_t entry_bytes;       /* of .debug_info */
};

/* Reads it, unless that would cost more than `most_cost`, and keeps no file descriptor. It is left
 * closed after a flaw. `search` is that of the image. */
enum flaw debug_file_open(struct debug_file *debug, const struct elf_file *file,
                          const struct search *search, size_t most_cost);
void debug_file_close(struct debug_file *debug);
