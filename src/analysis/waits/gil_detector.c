#include "analysis/waits/gil_detector.h"

#include "base/memory.h"
#include "base/util.h"

/* Between two tries a waiter runs for far less. */
#define SHORTEST_TURN_NS MS
/* From the end of one turn to the start of the next, either way. */
#define HANDOVER_NS (300 * US)
#define LEAST_HANDOVERS 8
#define LEAST_HANDED 0.5
/* A pool whose jobs queue each other hands over too, but its waits seldom time out. */
#define LEAST_TIMEOUTS_PER_HANDOVER 0.25
#define MOST_TIMED_FUTEXS 20000

/* A thread that an outsider woke was given work, not the lock. */
static void end_turn(const struct turn *turn, int64_t end_ns)
{
    struct timed_futex *timed_futex = turn->timed_futex;
    int64_t length_ns = end_ns - turn->start_ns;
    if (length_ns < SHORTEST_TURN_NS)
        return;
    if (turn->serial != timed_futex->last_serial &&
        (!turn->waker || turn->waker == timed_futex->last_serial) &&
        llabs(turn->start_ns - timed_futex->last_end_ns) <= HANDOVER_NS) {
        timed_futex->handed_ns += length_ns;
        timed_futex->handovers++;
    }
    timed_futex->turns_ns += length_ns;
    timed_futex->last_end_ns = end_ns;
    timed_futex->last_serial = turn->serial;
}

/* glibc's condition variables alternate between two neighbouring words. */
static struct timed_futex *timed_futex_of(struct gil_detector *gil, const struct span *span)
{
    bool is_named = span->wait->object && strcmp(span->wait->object, PYTHON_GIL) == 0;
    uint64_t key =
        map_pair(span->thread->process->serial, is_named ? 0 : (uint64_t)span->wait->address / 8);
    struct timed_futex *timed_futex = map_get(&gil->timed_futexs, key);
    bool timed_out = span->waker && span->waker->kind == WOKEN_BY_INTERRUPT;
    if (!timed_futex && (timed_out || is_named) && gil->timed_futexs.count < MOST_TIMED_FUTEXS)
        timed_futex = map_put(&gil->timed_futexs, key)->pointer = NEW(struct timed_futex);
    if (timed_futex) {
        timed_futex->timeouts += timed_out;
        timed_futex->is_named = is_named;
    }
    return timed_futex;
}

const struct timed_futex *gil_learn(struct gil_detector *gil, const struct span *span,
                                    bool on_condition)
{
    const struct thread *thread = span->thread;
    const struct waker *waker = span->waker;
    struct timed_futex *timed_futex =
        on_condition && span->wait->address && thread->process ? timed_futex_of(gil, span) : NULL;
    if (!gil->timed_futexs.count)
        return NULL;
    struct turn *turn = vec_at(&gil->by_slot, thread->slot);
    bool had_turn = turn->timed_futex && turn->serial == thread->serial;
    /* On its way out, a waiter may sleep for a moment on the condition's own mutex. */
    if (had_turn && !timed_futex && span->end_ns - turn->start_ns < SHORTEST_TURN_NS)
        return NULL;
    if (had_turn)
        end_turn(turn, span->start_ns);
    *turn = (struct turn){.timed_futex = waker ? timed_futex : NULL,
                          .serial = thread->serial,
                          .waker = waker && waker->kind == WOKEN_BY_THREAD ? waker->serial : 0,
                          .start_ns = span->end_ns};
    return timed_futex;
}

bool gil_changes_hands(const struct timed_futex *timed_futex)
{
    return timed_futex && timed_futex->handovers >= LEAST_HANDOVERS &&
           ratio(timed_futex->timeouts, timed_futex->handovers) >= LEAST_TIMEOUTS_PER_HANDOVER &&
           ratio(timed_futex->handed_ns, timed_futex->turns_ns) >= LEAST_HANDED;
}

void gil_free(struct gil_detector *gil)
{
    map_each (entry, &gil->timed_futexs)
        free(entry->pointer);
    map_free(&gil->timed_futexs);
    vec_free(&gil->by_slot);
}

bool gil_is_likely(const struct timed_futex *timed_futex)
{
    return (timed_futex && timed_futex->is_named) || gil_changes_hands(timed_futex);
}
