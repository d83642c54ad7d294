/* A growable array. A zeroed one is empty. Growing it moves the items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define VEC(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

/* Makes room for `wanted` items without changing the count. */
#define vec_reserve(vec, wanted) \
    ((wanted) > (vec)->capacity \
         ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (wanted), \
                                          sizeof(__typeof__(*(vec)->items)))) \
         : (void)0)

#define vec_push(vec, ...) \
    do { \
        vec_reserve(vec, (vec)->count + 1); \
        (vec)->items[(vec)->count++] = (__VA_ARGS__); \
    } while (0)

/* The address of item `index`. Items are added, zeroed, until it exists. */
#define vec_at(vec, index) \
    ((size_t)(index) >= (vec)->count \
         ? (void)((vec)->items = \
                      vec_extend((vec)->items, &(vec)->count, &(vec)->capacity, \
                                 (size_t)(index) + 1, sizeof(__typeof__(*(vec)->items)))) \
         : (void)0, \
     &(vec)->items[index])

#define vec_each(item, vec) \
    for (__auto_type(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) \
                  : (void)0)

/* The first `index` from `low` up to `high` for which `condition` holds, or else `high`. It must
 * hold for all later ones too. Unlike bsearch(), this finds a place where there is no match. */
#define FIRST_WHERE(index, low, high, condition) \
    __extension__({ \
        size_t first_ = (low); \
        for (size_t end_ = (high); first_ < end_;) { \
            const size_t index = first_ + (end_ - first_) / 2; \
            if (condition) \
                end_ = (index); \
            else \
                first_ = (index) + 1; \
        } \
        first_; \
    })

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull, cold));
void *vec_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull, cold));
