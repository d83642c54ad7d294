#include "base/vec.h"

#include <string.h>

#include "base/memory.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    *capacity = wanted > *capacity * 2 ? wanted : *capacity * 2;
    return memory_resize(items, *capacity, size);
}

void *vec_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
{
    if (wanted > *capacity)
        items = vec_grow(items, capacity, wanted, size);
    memset((char *)items + *count * size, 0, (wanted - *count) * size);
    *count = wanted;
    return items;
}
