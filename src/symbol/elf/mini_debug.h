/* MiniDebugInfo: a stripped file's other functions, as a compressed ELF file in .gnu_debugdata. */
#pragma once

#include "symbol/elf/elf_file.h"

/* Opens it as `inner`, which wraps `memory`. The caller frees that. */
bool mini_debug_open(const struct elf_file *file, struct elf_file *inner, bytes *memory);
