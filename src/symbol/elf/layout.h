/* Where an image's segments lie, in its file and in memory. */
#pragma once

#include "symbol/elf/elf_file.h"

struct layout {
    VEC(GElf_Phdr) segments; /* those that are loaded */
    bool is_fixed;           /* it is always at the addresses that it was linked for */
    bool is_inferred;        /* it is from a debug file, whose offsets are not the program's */
};

void layout_read(struct layout *layout, const struct elf_file *file);
void layout_free(struct layout *layout);

/* What to add to the image's addresses, given a mapping of its code. False if it maps no code. */
bool layout_bias(const struct layout *layout, const struct mapping *mapping, uint64_t *bias);
/* The same, given the first of its other mappings. */
bool layout_bias_by_data(const struct layout *layout, const struct mapping *mapping,
                         uint64_t *bias);
/* Whether any of these bytes, at the image's own addresses, is in a segment of code. */
bool layout_has_code(const struct layout *layout, uint64_t start, uint64_t size);
