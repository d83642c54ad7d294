/* An image's source lines, from its DWARF. A zeroed one has none. */
#pragma once

#include <elfutils/libdw.h>

#include "event/stack.h"
#include "symbol/elf/elf_file.h"

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct lines {
    Dwarf *dwarf;
    VEC(struct unit_range) ranges; /* in order */
    bool is_damaged;               /* and so it has none */
};

/* Before the file is detached, which must outlive them. */
void lines_load(struct lines *lines, const struct elf_file *file);
void lines_free(struct lines *lines);

/* Sets the frame's file and line, if the image's own `address` has them. */
void lines_find(struct lines *lines, uint64_t address, struct frame *frame);
