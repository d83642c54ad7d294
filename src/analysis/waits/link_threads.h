/* The threads of one link of the chains, each with its time there. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct link_thread {
    uint64_t serial;
    int64_t ns; /* out of date while it is the link's first thread */
};

/* A hash table by serial, in which 0 is a free place. A map would take three times the room. A
 * zeroed one is empty. */
struct link_threads {
    struct link_thread *items;
    uint32_t count, capacity;
};

/* Where the search for a thread starts. The table must not be empty. */
static inline struct link_thread *link_threads_home(const struct link_threads *threads,
                                                    uint64_t serial)
{
    return &threads->items[(serial * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (threads->capacity - 1)];
}

/* Where the thread is, or would be. The table must have a free place. */
static inline struct link_thread *link_threads_place(const struct link_threads *threads,
                                                     uint64_t serial)
{
    struct link_thread *thread = link_threads_home(threads, serial);
    while (thread->serial != serial && thread->serial)
        if (++thread == threads->items + threads->capacity)
            thread = threads->items;
    return thread;
}

/* NULL if it is not there. */
static inline struct link_thread *link_threads_find(const struct link_threads *threads,
                                                    uint64_t serial)
{
    struct link_thread *thread = threads->count ? link_threads_place(threads, serial) : NULL;
    return thread && thread->serial ? thread : NULL;
}

/* It must not be there yet. */
struct link_thread *link_threads_add(struct link_threads *threads, uint64_t serial)
    __attribute__((returns_nonnull));

static inline struct link_thread *link_threads_put(struct link_threads *threads, uint64_t serial)
{
    struct link_thread *thread = link_threads_find(threads, serial);
    return thread ? thread : link_threads_add(threads, serial);
}

/* Removes those for which `goes` holds, and returns how many they were. */
uint32_t link_threads_remove(struct link_threads *threads,
                             bool (*goes)(const void *user, uint64_t serial), const void *user);
