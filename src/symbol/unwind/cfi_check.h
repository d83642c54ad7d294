/* Checks tables of unwinding rules before libdw runs them. It sizes arrays by the numbers in them,
 * so that one damaged byte can take gigabytes. */
#pragma once

#include "symbol/elf/elf_file.h"

/* Whether all that libdw can reach is well formed, and small. It has opened the table already. */
bool cfi_check_eh_frame(const struct elf_file *file);
bool cfi_check_debug_frame(const struct elf_file *file);
