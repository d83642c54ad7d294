#include "analysis/waits/turns.h"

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
#define MOST_ROTAS 20000

/* A thread that an outsider woke was given work, not the lock. */
static void end_turn(const struct turn *turn, int64_t end_ns)
{
    struct rota *rota = turn->rota;
    int64_t length_ns = end_ns - turn->start_ns;
    if (length_ns < SHORTEST_TURN_NS)
        return;
    if (turn->serial != rota->last_serial && (!turn->waker || turn->waker == rota->last_serial) &&
        llabs(turn->start_ns - rota->last_end_ns) <= HANDOVER_NS) {
        rota->handed_ns += length_ns;
        rota->handovers++;
    }
    rota->turns_ns += length_ns;
    rota->last_end_ns = end_ns;
    rota->last_serial = turn->serial;
}

/* glibc's condition variables alternate between two neighbouring words. */
static struct rota *rota_of(struct turns *turns, const struct span *span)
{
    uint64_t key = map_pair(span->thread->process->serial, (uint64_t)span->wait->address / 8);
    struct rota *rota = map_get(&turns->rotas, key);
    bool timed_out = span->waker && span->waker->kind == WOKEN_BY_INTERRUPT;
    if (!rota && timed_out && turns->rotas.count < MOST_ROTAS)
        rota = map_put(&turns->rotas, key)->pointer = NEW(struct rota);
    if (rota)
        rota->timeouts += timed_out;
    return rota;
}

const struct rota *turns_learn(struct turns *turns, const struct span *span, bool on_condition)
{
    const struct thread *thread = span->thread;
    const struct waker *waker = span->waker;
    struct rota *rota =
        on_condition && span->wait->address && thread->process ? rota_of(turns, span) : NULL;
    if (!turns->rotas.count)
        return NULL;
    struct turn *turn = vec_at(&turns->by_slot, thread->slot);
    bool had_turn = turn->rota && turn->serial == thread->serial;
    /* On its way out, a waiter may sleep for a moment on the condition's own mutex. */
    if (had_turn && !rota && span->end_ns - turn->start_ns < SHORTEST_TURN_NS)
        return NULL;
    if (had_turn)
        end_turn(turn, span->start_ns);
    *turn = (struct turn){.rota = waker ? rota : NULL,
                          .serial = thread->serial,
                          .waker = waker && waker->kind == WOKEN_BY_THREAD ? waker->serial : 0,
                          .start_ns = span->end_ns};
    return rota;
}

bool turns_are_taken(const struct rota *rota)
{
    return rota && rota->handovers >= LEAST_HANDOVERS &&
           ratio(rota->timeouts, rota->handovers) >= LEAST_TIMEOUTS_PER_HANDOVER &&
           ratio(rota->handed_ns, rota->turns_ns) >= LEAST_HANDED;
}

void turns_free(struct turns *turns)
{
    map_each (entry, &turns->rotas)
        free(entry->pointer);
    map_free(&turns->rotas);
    vec_free(&turns->by_slot);
}
