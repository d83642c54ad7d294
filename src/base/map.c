#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

static struct map_entry *first_free(const struct map *map, uint64_t key)
{
    size_t i = map_home(map, key);
    while (map->entries[i].used)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 4;
    map->entries = memory_zeroed(map->capacity, sizeof(*map->entries));
    map_each (entry, &old)
        *first_free(map, entry->key) = *entry;
    free(old.entries);
}

struct map_entry *map_put(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    if (entry)
        return entry;
    if ((map->count + 1) * 2 > map->capacity)
        grow(map);
    entry = first_free(map, key);
    *entry = (struct map_entry){.key = key, .used = true};
    map->count++;
    return entry;
}

void map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    if (!entry)
        return;
    /* Close the hole, so that a search never stops short of an entry that was pushed past it. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].used; i = (i + 1) & mask) {
        if (((i - map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, struct map_entry *previous)
{
    for (size_t i = previous ? (size_t)(previous - map->entries) + 1 : 0; i < map->capacity; i++)
        if (map->entries[i].used)
            return &map->entries[i];
    return NULL;
}
