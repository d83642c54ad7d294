/* A record for each key, such as a thread's serial. It is open, and in memory, from its first use
 * until it is closed; after that it is paged. Keys that are used together should lie close. */
#pragma once

#include "base/map.h"
#include "base/paged.h"

/* Embed it first in a record. */
struct paged_record {
    uint64_t key;
    uint32_t number; /* from 1, in the order of their first use */
};

struct paged_map {
    struct paged records; /* by number; of an open one, only the key is up to date */
    struct paged numbers; /* by key, in groups of keys in a row */
    struct map groups;    /* to their places among those */
    struct map open;
};

/* An empty one. */
#define PAGED_MAP(type) ((struct paged_map){PAGED(type), PAGED(uint32_t)})

/* A new one is zeroed, and open. An open one stays where it is. The address of a closed one holds
 * only until the next call about the same map. */
void *paged_map_at(struct paged_map *map, uint64_t key) __attribute__((returns_nonnull));
/* The same, by a number up to `records.count`. */
void *paged_map_numbered(struct paged_map *map, size_t number) __attribute__((returns_nonnull));
/* The same, and it opens a closed one again. */
void *paged_map_open(struct paged_map *map, uint64_t key) __attribute__((returns_nonnull));
/* Does nothing unless it is open. */
void paged_map_close(struct paged_map *map, uint64_t key);
/* It is then empty. */
void paged_map_free(struct paged_map *map);
