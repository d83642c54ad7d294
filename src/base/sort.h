/* A stable radix sort, for the long lists of times on which qsort() spends a tenth of a diagnosis.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SORT_ITEM_BYTES 16

/* Each item starts with its key, an int64_t. */
#define vec_sort_by_key(vec) \
    do { \
        _Static_assert(sizeof(*(vec)->items) == SORT_ITEM_BYTES, "the sort moves 16 bytes"); \
        sort_by_key((vec)->items, (vec)->count); \
    } while (0)

void sort_by_key(void *items, size_t count);
