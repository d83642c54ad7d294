#include "base/strpool.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

const char *strpool_add(struct strpool *pool, const char *text, size_t length)
{
    length = strnlen(text, length);
    uint64_t key = length;
    for (size_t i = 0; i < length; i++)
        key = key * 131 + (unsigned char)text[i];

    /* Strings with the same hash take the keys that follow it. */
    for (;; key++) {
        struct map_entry *entry = map_put(&pool->strings, key);
        if (!entry->pointer)
            entry->pointer = memcpy(memory_zeroed(length + 1, 1), text, length);
        const char *known = entry->pointer;
        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return known;
    }
}

const char *strpool_add_text(struct strpool *pool, const char *text)
{
    return strpool_add(pool, text, strlen(text));
}

void strpool_free(struct strpool *pool)
{
    map_each (entry, &pool->strings)
        free(entry->pointer);
    map_free(&pool->strings);
}
