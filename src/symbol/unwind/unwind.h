/* Walks a copy of a user stack: by call frame information, or by frame pointer without it. */
#pragma once

#include "symbol/elf/image_cache.h"

/* Sets the user part of `chain` to `addresses`, which has room for SYMBOLS_MOST_FRAMES. */
void unwind(struct image_cache *image_cache, const struct address_space *process,
            const struct snapshot *snapshot, uint64_t *addresses, struct callchain *chain);
