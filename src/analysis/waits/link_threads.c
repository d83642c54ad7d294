#include "analysis/waits/link_threads.h"

#include <stdlib.h>

#include "base/memory.h"

#define FEWEST_PLACES 4

static bool has_room(uint32_t capacity, uint32_t count)
{
    return 8 * count <= 7 * capacity;
}

/* To the least size that holds its count. */
static void resize(struct link_threads *threads)
{
    struct link_threads old = *threads;
    for (threads->capacity = FEWEST_PLACES; !has_room(threads->capacity, threads->count);)
        threads->capacity *= 2;
    threads->items = memory_zeroed(threads->capacity, sizeof(*threads->items));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.items[i].serial)
            *link_threads_place(threads, old.items[i].serial) = old.items[i];
    free(old.items);
}

struct link_thread *link_threads_add(struct link_threads *threads, uint64_t serial)
{
    if (!has_room(threads->capacity, ++threads->count))
        resize(threads);
    struct link_thread *thread = link_threads_place(threads, serial);
    thread->serial = serial;
    return thread;
}

uint32_t link_threads_remove(struct link_threads *threads,
                             bool (*goes)(const void *user, uint64_t serial), const void *user)
{
    uint32_t gone = 0;
    for (size_t i = 0; i < threads->capacity; i++) {
        if (threads->items[i].serial && goes(user, threads->items[i].serial)) {
            threads->items[i].serial = 0;
            gone++;
        }
    }
    threads->count -= gone;
    if (gone)
        resize(threads);
    return gone;
}
