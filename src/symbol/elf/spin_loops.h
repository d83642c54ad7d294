/* The instructions of an image that are in a spin loop: the shortest way from a hint such as x86's
 * `pause` back to that hint. The code is read a block at a time, and not kept. A zeroed one has
 * read none. */
#pragma once

#include "symbol/elf/layout.h"

struct spin_loops {
    struct map blocks, addresses; /* sets */
};

/* Whether the block of the image's own `address` is still to be read. It says so only once. */
bool spin_loops_claim(struct spin_loops *loops, uint64_t address);
/* `file` has the code, and its descriptor. */
void spin_loops_read(struct spin_loops *loops, const struct elf_file *file, uint64_t address);
void spin_loops_free(struct spin_loops *loops);

static inline bool spin_loops_have(const struct spin_loops *loops, uint64_t address)
{
    return map_find(&loops->addresses, address);
}
