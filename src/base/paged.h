/* An array of which only 256 KiB is in memory, and the rest in a scratch file. It is for what grows
 * with the trace, such as a record for each thread that has ended, and is gone through in order.
 * Only this process reads the file, so items may hold pointers. What cannot be written there stays
 * in memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/vec.h"

#define PAGED_RESIDENT 32

struct paged_block {
    char *data; /* NULL while it is only in the file */
    bool is_dirty;
};

struct paged {
    size_t size; /* of an item */
    size_t count;

    unsigned shift; /* a block has 2 to this power items */
    VEC(struct paged_block) blocks;
    size_t resident[PAGED_RESIDENT]; /* the numbers of the blocks that were loaded last */
    size_t loads;
    FILE *file;
    bool is_file_full;
};

/* An empty one. */
#define PAGED(type) ((struct paged){.size = sizeof(type)})

/* Copies `count` items in, from `index` on. They may reach beyond the end, but leave no gap. */
void paged_write(struct paged *paged, size_t index, size_t count, const void *items);
/* Copies `count` items out, from `index` on. */
void paged_copy(struct paged *paged, size_t index, size_t count, void *items);
/* The address holds only until the next call about the same array. */
const void *paged_get(struct paged *paged, size_t index) __attribute__((returns_nonnull));
/* The same, for an item that is to change. */
void *paged_edit(struct paged *paged, size_t index) __attribute__((returns_nonnull));
/* Equal items keep their order as far as they would with qsort(). */
void paged_sort(struct paged *paged, int (*compare)(const void *, const void *));
/* In one that is sorted: the item that equals `wanted`, as paged_get gives it; or NULL. */
const void *paged_find(struct paged *paged, const void *wanted,
                       int (*compare)(const void *, const void *));
/* It is then empty. */
void paged_free(struct paged *paged);

static inline void paged_append(struct paged *paged, const void *items, size_t count)
{
    paged_write(paged, paged->count, count, items);
}

static inline void paged_push(struct paged *paged, const void *item)
{
    paged_append(paged, item, 1);
}

/* paged_get, as a table's `fetch`. */
static inline const void *paged_fetch(void *paged, size_t index)
{
    return paged_get(paged, index);
}
