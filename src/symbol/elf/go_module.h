/* What Go's linker leaves in a program for its run time, found without any symbol. A zeroed one is
 * that of another language. */
#pragma once

#include "symbol/elf/layout.h"
#include "symbol/elf/pclntab.h"

struct address_range {
    uint64_t start, end;
};

struct go_module {
    bool is_go;
    char version[24];     /* as in "1.22.3"; empty before Go 1.18 */
    struct pclntab table; /* empty if it cannot be read */
    size_t table_bytes;
    struct address_range bss, types; /* at the image's own addresses */
};

/* Before the file is detached. Tables of more than `most_bytes` are left unread. */
void go_module_read(struct go_module *module, const struct elf_file *file,
                    const struct layout *layout, size_t most_bytes);
