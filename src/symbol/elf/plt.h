/* Names for the stubs through which an image calls functions that are bound at run time. */
#pragma once

#include "symbol/elf/elf_file.h"

/* Adds the likes of "memcpy@plt" to `functions`, which has the file's symbols already. The names
 * are kept in `names`. */
void plt_add_symbols(const struct elf_file *file, struct symtab *functions, struct strpool *names);
