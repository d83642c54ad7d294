/* Tells a lock from a parked pool, by what a site learns from its waits. */
#include "analysis/waits/place.h"

/* Past this many threads at one futex, those that have ended are judged at once and forgotten. */
#define MOST_REMEMBERED 1024

/* Of the wait time that ends, the part that must be ended by threads that wait there too. */
#define MUTUAL_SHARE 0.9
/* A thread waits there too if it has this share of the mean waiter's time. The slowest thread at a
 * barrier ends nearly every wait, and is itself caught only now and then. */
#define WAITER_SHARE 0.1
/* Or if it waits three times for every four waits that it ends, as a slow holder does. */
#define WAIT_WEIGHT 4
#define WAKE_WEIGHT 3
/* Its sleeps in the section that the site guards count too. That must take this share of the mean
 * waiter's time, so that it is no accident that two threads never met there. */
#define SECTION_SHARE 0.5
/* Of the site's time, for the waiters that have been in the section. */
#define ENTRANTS_SHARE 0.5
/* Of the site's waits, for those that lead on to a sleep. Behind such a holder most lead nowhere,
 * while a pool's worker gets the job that it was woken for. */
#define MOST_ADMITTED 0.5

/* On the way from a lock to its section, a thread may wait a moment for other locks. */
static void follow_to_section(struct place *place, const struct span *span)
{
    struct admission *admission = vec_at(&place->all->admissions, span->thread->slot);
    struct place *passed = admission->serial == span->thread->serial ? admission->place : NULL;
    int64_t length_ns = span->end_ns - span->start_ns;
    if (place->key.reason == REASON_CONDITION || place->key.reason == REASON_LOCK) {
        if (!passed || length_ns > admission->waited_ns)
            *admission = (struct admission){place, span->thread->serial, length_ns};
        return;
    }
    admission->place = NULL;
    /* A pool's leader, too, is alone where it waits for work. */
    if (place->reason == REASON_POLL || place->reason == REASON_PARKED)
        return;
    section_learn(&place->section, span);
    if (!passed)
        return;
    passed->admitted++;
    if (!passed->guarded || place->section.slept_ns > passed->guarded->slept_ns)
        passed->guarded = &place->section;
}

void place_learn(struct place *place, const struct span *span)
{
    if (span->term != TERM_BLOCKED)
        return;
    const struct timed_futex *timed_futex =
        gil_learn(&place->all->gil, span, place->key.reason == REASON_CONDITION);
    if (timed_futex && !gil_is_likely(place->timed_futex))
        place->timed_futex = timed_futex;
    follow_to_section(place, span);
    if (place->reason != REASON_CONDITION)
        return;
    int64_t length_ns = span->end_ns - span->start_ns;
    place->waits++;
    place->blocked_ns += length_ns;
    place->ended_ns += span->waker ? length_ns : 0;
    map_put(&place->waiters, span->thread->serial)->number += length_ns;
    if (span->waker && span->waker->kind == WOKEN_BY_THREAD) {
        map_put(&place->wakers, span->waker->serial)->number += length_ns;
        map_put(&place->balances, span->waker->serial)->number -= WAKE_WEIGHT;
        map_put(&place->balances, span->thread->serial)->number += WAIT_WEIGHT;
    }
}

/* More than one of the threads that slept in the section must have let the next one in. */
static bool guards_section(const struct place *place, double mean_ns)
{
    if (!place->guarded || (double)place->guarded->slept_ns < SECTION_SHARE * mean_ns ||
        ratio(place->admitted, place->waits) > MOST_ADMITTED)
        return false;
    int releasers = 0;
    int64_t entrants_ns = 0;
    map_each (sleeper, &place->guarded->sleepers) {
        const struct map_entry *waiter = map_find(&place->waiters, sleeper->key);
        entrants_ns += waiter ? waiter->number : 0;
        releasers += map_find(&place->wakers, sleeper->key) != NULL;
    }
    return releasers > 1 && ratio(entrants_ns, place->blocked_ns) >= ENTRANTS_SHARE;
}

static double mean_wait_ns(const struct place *place)
{
    return ratio(place->blocked_ns, (int64_t)place->waiters.count + place->forgotten);
}

/* Whether a thread that ends waits there waits there too. */
static bool is_mutual(const struct place *place, uint64_t waker, double mean_ns, bool guards)
{
    const struct map_entry *waiter = map_find(&place->waiters, waker);
    const struct map_entry *holder = guards ? map_find(&place->guarded->sleepers, waker) : NULL;
    int64_t own_ns = (waiter ? waiter->number : 0) + (holder ? holder->number : 0);
    return (double)own_ns >= WAITER_SHARE * mean_ns ||
           (waiter && map_find(&place->balances, waker)->number >= 0);
}

static void forget_threads(struct place *place, const struct map *ended)
{
    double mean_ns = mean_wait_ns(place);
    map_each (thread, ended) {
        if (place->guarded && map_find(&place->guarded->sleepers, thread->key))
            continue;
        const struct map_entry *waker = map_find(&place->wakers, thread->key);
        if (waker && is_mutual(place, thread->key, mean_ns, false))
            place->forgotten_mutual_ns += waker->number;
        place->forgotten += map_find(&place->waiters, thread->key) != NULL;
        map_remove(&place->waiters, thread->key);
        map_remove(&place->wakers, thread->key);
        map_remove(&place->balances, thread->key);
    }
}

void places_forget(struct places *places, const struct map *ended)
{
    vec_each (place, &places->list)
        if ((*place)->waiters.count + (*place)->wakers.count > MOST_REMEMBERED)
            forget_threads(*place, ended);
}

/* A row lock and a parked pool both use a condition variable, and their addresses mislead: a queue
 * may have one for each waiter, and a pool one for all. So it goes by who ends the waits. */
enum reason place_reason(const struct place *place)
{
    if (place->reason != REASON_CONDITION)
        return place->reason;
    if (gil_is_likely(place->timed_futex))
        return REASON_LOCK;
    double mean_ns = mean_wait_ns(place);
    bool guards = guards_section(place, mean_ns);
    int64_t mutual_ns = place->forgotten_mutual_ns;
    map_each (waker, &place->wakers)
        mutual_ns += is_mutual(place, waker->key, mean_ns, guards) ? waker->number : 0;
    return ratio(mutual_ns, place->ended_ns) >= MUTUAL_SHARE &&
                   2 * place->ended_ns >= place->blocked_ns
               ? REASON_LOCK
               : REASON_PARKED;
}
