/* Reads the format of /proc/kallsyms, which gives where each symbol starts but not its size. */
#pragma once

#include "symbol/elf/symtab.h"
#include "symbol/symbols.h"

/* Fills `functions`, with their names in `names`. Both stay empty if the addresses are hidden.
 * Returns how far the traced kernel's addresses are above the file's. */
uint64_t kallsyms_read(const char *path, const struct kernel_identity *identity, bytes *names,
                       struct symtab *functions);

/* For one of those names, the like of "[ext4]"; empty for the kernel's own. */
const char *kallsyms_module(const char *name);
