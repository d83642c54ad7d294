/* Walks a copy of a user stack: by call frame information, or by frame pointer without it. */
#pragma once

#include "symbol/elf/image_cache.h"

struct unwound {
    uint64_t addresses[SYMBOLS_MOST_FRAMES];
    const struct stack *named[SYMBOLS_MOST_FRAMES];
};

/* Sets the user part of `chain` to what it puts in `out`. A run time's frames are left to its
 * reader. If `chain` has a user part already, that is the kernel's walk by frame pointers. */
void unwind(struct image_cache *image_cache, struct address_space *process,
            const struct snapshot *snapshot, struct unwound *out, struct callchain *chain);
