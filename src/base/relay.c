#include "base/relay.h"

static bool is_forbidden;

void relay_forbid(void)
{
    is_forbidden = true;
}

static void *produce(void *argument)
{
    struct relay *relay = argument;
    for (bool more = true; more;) {
        more = relay->fill(relay->user, relay->filled % relay->slots);
        pthread_mutex_lock(&relay->lock);
        relay->filled++;
        pthread_cond_signal(&relay->changed);
        while (more && relay->filled - relay->returned == relay->slots && !relay->stopping)
            pthread_cond_wait(&relay->changed, &relay->lock);
        more &= !relay->stopping;
        pthread_mutex_unlock(&relay->lock);
    }
    return NULL;
}

bool relay_start(struct relay *relay)
{
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->changed, NULL);
    return !is_forbidden && pthread_create(&relay->thread, NULL, produce, relay) == 0;
}

size_t relay_next(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->returned += relay->lent;
    relay->lent = true;
    /* Waking it for each slot would cost more than some take to fill. */
    if (relay->filled - relay->returned <= relay->slots * 3 / 4)
        pthread_cond_signal(&relay->changed);
    while (relay->filled == relay->returned)
        pthread_cond_wait(&relay->changed, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
    return relay->returned % relay->slots;
}

void relay_stop(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->stopping = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    pthread_join(relay->thread, NULL);
}
