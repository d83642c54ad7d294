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

/* A record follows its size. */
static uint64_t *size_of(void *record)
{
    return (uint64_t *)record - 1;
}

const void *strpool_add_record(struct strpool *pool, const void *data, size_t size)
{
    for (uint64_t key = hash(data, size);; key++) {
        struct map_entry *entry = map_put(&pool->records, key);
        if (!entry->pointer) {
            uint64_t *block = memory_zeroed(1, sizeof(*block) + size);
            *block = size;
            entry->pointer = memcpy(block + 1, data, size);
        }
        if (*size_of(entry->pointer) == size && memcmp(entry->pointer, data, size) == 0)
            return entry->pointer;
    }
}

void strpool_free(struct strpool *pool)
{
    map_each (entry, &pool->strings)
        free(entry->pointer);
    map_each (entry, &pool->records)
        free(size_of(entry->pointer));
    map_free(&pool->strings);
    map_free(&pool->records);
    map_free(&pool->kept);
    map_free(&pool->pinned);
}

void strpool_keep(struct strpool *pool, const void *pointer)
{
    if (pointer)
        map_put(&pool->kept, (uintptr_t)pointer);
}

void strpool_pin_all(struct strpool *pool)
{
    map_each (entry, &pool->strings)
        map_put(&pool->pinned, (uintptr_t)entry->pointer);
}

static bool is_spared(const struct strpool *pool, const void *pointer)
{
    return map_find(&pool->kept, (uintptr_t)pointer) || map_find(&pool->pinned, (uintptr_t)pointer);
}

/* Any word of a record may be a pointer. */
static void keep_contents(struct strpool *pool)
{
    for (size_t before = 0; before != pool->kept.count;) {
        before = pool->kept.count;
        map_each (entry, &pool->records) {
            const void *const *words = entry->pointer;
            size_t count = is_spared(pool, words) ? *size_of(entry->pointer) / sizeof(*words) : 0;
            for (size_t i = 0; i < count; i++)
                strpool_keep(pool, words[i]);
        }
    }
}

/* The map is built anew, since a hole would hide those that were pushed past it. */
static void sweep(const struct strpool *pool, struct map *map, bool has_records)
{
    struct map old = *map;
    *map = (struct map){0};
    map_each (entry, &old) {
        void *item = entry->pointer;
        if (!is_spared(pool, item)) {
            free(has_records ? size_of(item) : item);
            continue;
        }
        uint64_t key = hash(item, has_records ? (size_t)*size_of(item) : strlen(item));
        while (map_find(map, key))
            key++;
        map_put(map, key)->pointer = item;
    }
    map_free(&old);
}

void strpool_sweep(struct strpool *pool)
{
    keep_contents(pool);
    sweep(pool, &pool->strings, false);
    sweep(pool, &pool->records, true);
    map_free(&pool->kept);
}
