/* What the programs share: settings, work, and the count of it.
 *
 * Settings are words like threads=4, and 0 if absent. A program ends after items=N or after ms=N,
 * and prints how many items it did in a second. Amounts of work are in about microseconds. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_COZ
#include <coz.h>
#else
#define COZ_PROGRESS_NAMED(name)
#endif

/* A macro, so that its samples fall on the caller's function, and on one line of it for Coz. Each
 * step needs the last, so a busy sibling of the CPU slows it little. */
#define WORK(amount) \
    for (unsigned long step = 0, x = 1; step < 750UL * (amount); step++) { \
        x = x * 6364136223846793005U + 1; \
        __asm__ volatile("" : "+r"(x)); \
    }

static char **load_words;
static long load_items, load_ms;
static double load_start_ms;
static atomic_long load_taken, load_done;

static inline long load_setting(const char *name)
{
    size_t length = strlen(name);
    for (char **word = load_words; *word; word++)
        if (!strncmp(*word, name, length) && (*word)[length] == '=')
            return strtol(*word + length + 1, NULL, 10);
    return 0;
}

static inline double load_elapsed_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6 - load_start_ms;
}

static inline void load_begin(char **argv)
{
    load_words = argv + 1;
    load_items = load_setting("items");
    load_ms = load_setting("ms");
    load_start_ms = load_elapsed_ms();
}

static inline pthread_t load_thread(const char *name, void *(*run)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL))
        abort();
    pthread_setname_np(thread, name);
    return thread;
}

static inline bool load_take_item(void)
{
    return load_ms ? load_elapsed_ms() < load_ms : load_taken++ < load_items;
}

static inline void load_finish_item(void)
{
    load_done++;
    COZ_PROGRESS_NAMED("item");
}

static inline void load_report(void)
{
    printf("%.2f items a second\n", load_done * 1e3 / load_elapsed_ms());
}
