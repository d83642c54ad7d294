#include "base/paged_map.h"

#include <string.h>

#include "base/memory.h"

#define GROUP_KEYS 256

static uint32_t *number_of(struct paged_map *map, uint64_t key)
{
    static const uint32_t unused[GROUP_KEYS];
    size_t groups = map->numbers.count / GROUP_KEYS;
    size_t group = map_index(&map->groups, key / GROUP_KEYS, groups);
    if (group == groups)
        paged_append(&map->numbers, unused, GROUP_KEYS);
    return paged_edit(&map->numbers, group * GROUP_KEYS + key % GROUP_KEYS);
}

void *paged_map_at(struct paged_map *map, uint64_t key)
{
    struct paged_record *record = map_get(&map->open, key);
    if (record)
        return record;
    uint32_t *number = number_of(map, key);
    if (*number)
        return paged_edit(&map->records, *number - 1);
    record = map_put(&map->open, key)->pointer = memory_zeroed(1, map->records.size);
    record->key = key;
    record->number = *number = (uint32_t)map->records.count + 1;
    paged_push(&map->records, record);
    return record;
}

void *paged_map_numbered(struct paged_map *map, size_t number)
{
    struct paged_record *record = paged_edit(&map->records, number - 1);
    void *open = map_get(&map->open, record->key);
    return open ? open : record;
}

void *paged_map_open(struct paged_map *map, uint64_t key)
{
    void *record = map_get(&map->open, key);
    if (record)
        return record;
    record = paged_map_at(map, key);
    struct map_entry *entry = map_put(&map->open, key);
    if (!entry->pointer)
        entry->pointer = memcpy(memory_zeroed(1, map->records.size), record, map->records.size);
    return entry->pointer;
}

void paged_map_close(struct paged_map *map, uint64_t key)
{
    struct paged_record *record = map_get(&map->open, key);
    if (!record)
        return;
    memcpy(paged_edit(&map->records, record->number - 1), record, map->records.size);
    map_remove(&map->open, key);
    free(record);
}

void paged_map_free(struct paged_map *map)
{
    map_each (entry, &map->open)
        free(entry->pointer);
    map_free(&map->open);
    map_free(&map->groups);
    paged_free(&map->records);
    paged_free(&map->numbers);
}
