#include "symbol/chain_cache.h"

#include "base/memory.h"

#define SLOT_BITS 13
#define SLOTS (1 << SLOT_BITS)

/* Code at one address may be another function's a moment later, so what a run time's reader has
 * named is known by its frames. */
static uint64_t key_at(const struct callchain *chain, size_t i)
{
    if (i < chain->kernel_count)
        return chain->kernel[i];
    i -= chain->kernel_count;
    return chain->named && chain->named[i] ? ~(uint64_t)(uintptr_t)chain->named[i] : chain->user[i];
}

static bool is_same(const struct cached_chain *slot, const struct callchain *chain)
{
    if (slot->truncated != chain->truncated || slot->kernel_count != chain->kernel_count ||
        slot->addresses.count != chain->kernel_count + chain->user_count)
        return false;
    for (size_t i = 0; i < slot->addresses.count; i++)
        if (slot->addresses.items[i] != key_at(chain, i))
            return false;
    return true;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return ((hash << 5 | hash >> 59) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

struct cached_chain *chain_cache_claim(struct chain_cache *cache, uint64_t generation,
                                       const struct callchain *chain)
{
    if (!cache->slots)
        cache->slots = memory_zeroed(SLOTS, sizeof(*cache->slots));
    size_t count = chain->kernel_count + chain->user_count;
    uint64_t hash = mix(0, generation);
    for (size_t i = 0; i < count; i++)
        hash = mix(hash, key_at(chain, i));
    struct cached_chain *slot = &cache->slots[hash >> (64 - SLOT_BITS)];
    if (slot->generation == generation && is_same(slot, chain))
        return slot;

    slot->generation = generation;
    slot->truncated = chain->truncated;
    slot->kernel_count = chain->kernel_count;
    slot->stack = NULL;
    slot->addresses.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&slot->addresses, key_at(chain, i));
    return slot;
}

void chain_cache_free(struct chain_cache *cache)
{
    for (size_t i = 0; cache->slots && i < SLOTS; i++)
        vec_free(&cache->slots[i].addresses);
    free(cache->slots);
    cache->slots = NULL;
}
