/* The stacks of recent call chains, so that a thread that blocks in the same place again costs one
 * comparison. Its size is fixed: a chain evicts the one in its slot. A zeroed one is empty. */
#pragma once

#include "symbol/symbols.h"

struct cached_chain {
    uint64_t generation;
    VEC(uint64_t) addresses;
    size_t kernel_count;
    bool truncated;
    const struct stack *stack;
};

struct chain_cache {
    struct cached_chain *slots;
};

/* The slot that now holds `chain`, in this generation of an address space. Its stack is NULL unless
 * it held it already. */
struct cached_chain *chain_cache_claim(struct chain_cache *cache, uint64_t generation,
                                       const struct callchain *chain);
void chain_cache_free(struct chain_cache *cache);
