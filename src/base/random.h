/* Draws that are the same in every run. */
#pragma once

#include <stdint.h>

/* From 0 up to `limit`, which is left out. Any state will do to begin with. */
static inline int64_t random_below(uint64_t *state, int64_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((*state >> 11) % (uint64_t)limit);
}
