/* A hash map from 64-bit keys to a number or a pointer. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        int64_t number;
        void *pointer;
    };
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity; /* the capacity is 0 or a power of two */
};

/* One key for two, such as interned pointers. Different pairs agree only by a chance of 2^-64. */
static inline uint64_t map_pair(uint64_t first, uint64_t second)
{
    first *= UINT64_C(0xd6e8feb86659fd93);
    return (first ^ first >> 32) * UINT64_C(0xd6e8feb86659fd93) + second;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (map->capacity - 1);
}

/* An entry stays where it is until the next put or remove. */
static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
    if (!map->capacity)
        return NULL;
    for (size_t i = map_home(map, key); map->entries[i].used; i = (i + 1) & (map->capacity - 1))
        if (map->entries[i].key == key)
            return &map->entries[i];
    return NULL;
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    const struct map_entry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* Finds the entry, or adds one whose value is zero. */
struct map_entry *map_put(struct map *map, uint64_t key) __attribute__((returns_nonnull));
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* The used entry after `previous`, or the first if that is NULL. */
struct map_entry *map_next(const struct map *map, struct map_entry *previous);

#define map_each(entry, map) \
    for (struct map_entry * (entry) = map_next(map, NULL); (entry); (entry) = map_next(map, entry))

/* For a map that indexes an array of `count` items: the key's index, which is `count` if it is new.
 */
static inline size_t map_index(struct map *map, uint64_t key, size_t count)
{
    struct map_entry *entry = map_put(map, key);
    if (!entry->number)
        entry->number = (int64_t)count + 1;
    return (size_t)entry->number - 1;
}

/* For a map that is a set of numbers that lie close together, with a bit for each. */
static inline bool map_has_bit(const struct map *map, uint64_t number)
{
    const struct map_entry *word = map_find(map, number / 64);
    return word && (uint64_t)word->number >> number % 64 & 1;
}

/* Whether it is new there. */
static inline bool map_set_bit(struct map *map, uint64_t number)
{
    bool is_new = !map_has_bit(map, number);
    map_put(map, number / 64)->number |= (int64_t)(UINT64_C(1) << number % 64);
    return is_new;
}
