/* One round of the inspector, as its parts see it. */
#pragma once

#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "symbol/symbols.h"

/* A shorter sleep is not worth a look. One that is older than the window counts as long. */
#define LONG_SLEEP_NS (100 * MS)
/* The same for a sleep that is never a wait for work, and for any in a detailed trace. */
#define LONG_HOLDUP_NS (50 * MS)
#define LONG_IN_DETAIL_NS (15 * MS)

struct inspection {
    struct feed *feed;
    struct backend *backend;
    struct symbols *symbols;  /* NULL unless stacks are wanted */
    thread_view_list threads; /* the scope's first, then the newest; a process's are together */
    bool is_narrowed, is_endless, is_detailed;
    int64_t window_ns, now_ns;
    int64_t seen_ns;  /* the time that `threads` is from */
    int64_t pause_ns; /* the reader has other work by then */
    int64_t limit_ns; /* of our CPU clock: where the part at work runs out of its budget */
};

/* Ask before each piece of work. */
bool inspection_may_go_on(const struct inspection *inspection);

static inline bool view_is_held_up(const struct thread_view *thread)
{
    enum reason reason = thread->sleep.reason;
    return thread->sleep.owner || reason == REASON_LOCK || reason == REASON_IO ||
           reason == REASON_MEMORY;
}

static inline bool inspection_has_slept(const struct inspection *inspection,
                                        const struct thread_view *thread, int64_t length_ns)
{
    length_ns = inspection->is_detailed ? LONG_IN_DETAIL_NS : length_ns;
    return thread->is_asleep &&
           thread->sleep.start_ns < max64(inspection->window_ns, inspection->seen_ns - length_ns);
}

static inline bool inspection_sleeps_long(const struct inspection *inspection,
                                          const struct thread_view *thread)
{
    return inspection_has_slept(inspection, thread,
                                view_is_held_up(thread) ? LONG_HOLDUP_NS : LONG_SLEEP_NS);
}

static inline bool view_has_run_since(const struct thread_view *thread, int64_t time_ns)
{
    return !thread->is_asleep || thread->sleep.start_ns >= time_ns;
}

/* It tells this sleep from the thread's others. */
static inline uint64_t view_sleep_key(const struct thread_view *thread)
{
    return map_pair((uint64_t)thread->sleep.start_ns, (uint64_t)thread->tid);
}

/* Takes from `keys` those of sleeps that have ended. */
void inspection_forget_ended(const struct inspection *inspection, struct map *keys);

/* Adds an event about the thread. One without a time is stamped with the present. */
void inspection_tell(const struct inspection *inspection, const struct thread_view *thread,
                     struct event event);
/* Adds the EVENT_SLEEP that its view comes to. Call it after the reading that it vouches for.
 * Returns its time. */
int64_t inspection_tell_sleep(const struct inspection *inspection,
                              const struct thread_view *thread);
