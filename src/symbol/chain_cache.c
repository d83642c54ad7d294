#include "symbol/chain_cache.h"

#include "base/memory.h"

#define SLOT_BITS 13
#define SLOTS (1 << SLOT_BITS)

static uint64_t mix(uint64_t hash, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = ((hash << 5 | hash >> 59) ^ addresses[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

static bool same(const struct cached_chain *slot, size_t first, const uint64_t *addresses,
                 size_t count)
{
    return !count || memcmp(slot->addresses.items + first, addresses, count * 8) == 0;
}

struct cached_chain *chain_cache_claim(struct chain_cache *cache, uint64_t generation,
                                       const struct callchain *chain)
{
    if (!cache->slots)
        cache->slots = memory_zeroed(SLOTS, sizeof(*cache->slots));
    uint64_t hash = mix(mix(0, &generation, 1), chain->kernel, chain->kernel_count);
    hash = mix(hash, chain->user, chain->user_count);
    struct cached_chain *slot = &cache->slots[hash >> (64 - SLOT_BITS)];
    if (slot->generation == generation && slot->truncated == chain->truncated &&
        slot->kernel_count == chain->kernel_count &&
        slot->addresses.count == chain->kernel_count + chain->user_count &&
        same(slot, 0, chain->kernel, chain->kernel_count) &&
        same(slot, chain->kernel_count, chain->user, chain->user_count))
        return slot;

    slot->generation = generation;
    slot->truncated = chain->truncated;
    slot->kernel_count = chain->kernel_count;
    slot->stack = NULL;
    slot->addresses.count = 0;
    for (size_t i = 0; i < chain->kernel_count; i++)
        vec_push(&slot->addresses, chain->kernel[i]);
    for (size_t i = 0; i < chain->user_count; i++)
        vec_push(&slot->addresses, chain->user[i]);
    return slot;
}

void chain_cache_free(struct chain_cache *cache)
{
    for (size_t i = 0; cache->slots && i < SLOTS; i++)
        vec_free(&cache->slots[i].addresses);
    free(cache->slots);
    cache->slots = NULL;
}
