/* The kernel's functions, from kallsyms or a vmlinux file. A zeroed one knows none. */
#pragma once

#include "symbol/elf/search.h"

struct kernel {
    struct symtab functions;
    bytes kallsyms; /* holds the names; that of a module follows each of its own */
    struct elf_file vmlinux;
    uint64_t shift; /* of the traced kernel's addresses from those in the table */
};

void kernel_load(struct kernel *kernel, const struct symbol_options *options, struct stores *stores,
                 const struct kernel_identity *identity);
void kernel_free(struct kernel *kernel);

struct frame kernel_frame(struct kernel *kernel, uint64_t address, struct strpool *strings);
