#include "base/strpool.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"

const char *strpool_add(struct strpool *pool, const char *text, size_t length)
{
    length = strnlen(text, length);
    uint64_t key = length;
    size_t done = 0;
    for (; done + 8 <= length; done += 8)
        key = map_pair(key, load_fixed((const uint8_t *)text + done, 8, false));
    for (; done < length; done++)
        key = key * 131 + (unsigned char)text[done];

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
