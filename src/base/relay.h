/* A thread that fills a ring of slots ahead of the one that uses them. The slots are the caller's;
 * this only says whose turn each is. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct relay {
    size_t slots;
    bool (*fill)(void *user, size_t slot); /* false if that slot is the last */
    void *user;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, returned;
    bool lent, stopping;
};

/* For a process that forks and goes on working in the child, which would find any lock that another
 * thread had at that moment locked for good. No relay starts after it. */
void relay_forbid(void);
/* The first three members are set, and the rest zero. False if there can be no thread. */
bool relay_start(struct relay *relay);
/* Gives the previous slot back, and waits for the next. There must be one. */
size_t relay_next(struct relay *relay);
/* Waits for a fill that is under way. */
void relay_stop(struct relay *relay);
