#include "base/strpool.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"

static inline uint64_t hash(const char *text, size_t length)
{
    uint64_t key = length;
    size_t done = 0;
    for (; done + 8 <= length; done += 8)
        key = map_pair(key, load_fixed((const uint8_t *)text + done, 8, false));
    for (; done < length; done++)
        key = key * 131 + (unsigned char)text[done];
    return key;
}

const char *strpool_add(struct strpool *pool, const char *text, size_t length)
{
    length = strnlen(text, length);
    /* Strings with the same hash take the keys that follow it. */
    for (uint64_t key = hash(text, length);; key++) {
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
    map_free(&pool->kept);
    map_free(&pool->pinned);
}

void strpool_keep(struct strpool *pool, const char *text)
{
    if (text)
        map_put(&pool->kept, (uintptr_t)text);
}

void strpool_pin_all(struct strpool *pool)
{
    map_each (entry, &pool->strings)
        map_put(&pool->pinned, (uintptr_t)entry->pointer);
}

/* The map is built anew, since a hole would hide the strings that were pushed past it. */
void strpool_sweep(struct strpool *pool)
{
    struct map old = pool->strings;
    pool->strings = (struct map){0};
    map_each (entry, &old) {
        char *text = entry->pointer;
        if (!map_find(&pool->kept, (uintptr_t)text) && !map_find(&pool->pinned, (uintptr_t)text)) {
            free(text);
            continue;
        }
        uint64_t key = hash(text, strlen(text));
        while (map_find(&pool->strings, key))
            key++;
        map_put(&pool->strings, key)->pointer = text;
    }
    map_free(&old);
    map_free(&pool->kept);
}
