/* An event loop serves its peers in whatever order they become ready, so a replay must not hold it
 * to the order of the trace. Its actions are dealt out to a sequence for each peer, and those share
 * one CPU. */
#include "analysis/replay/script.h"

/* The sequence at the other end of a wake-up or a sleep, plus 1; or 0. */
static uint32_t peer_of(const struct script *script, const struct action *action)
{
    bool is_exchange = action->kind == ACTION_WAKE || action_has_reason(action, REASON_POLL);
    if (!is_exchange || !action->other || action_has_reason(action, REASON_LOCK))
        return 0;
    const struct sequence *peer = script_sequence_of(script, action->other);
    return peer->loop ? peer->loop : script_action(script, action->other)->sequence + 1;
}

/* Those that wake it at its poll, and that it answers. It returns false unless that is nearly all
 * that it does: a proxy's turns, or those of a loop that sleeps in them, depend on each other. */
static bool find_peers(const struct script *script, const struct sequence *loop, struct map *peers)
{
    int64_t asleep_ns = 0, for_peers_ns = 0, turns = 0, answered = 0;
    uint32_t waker = 0;
    sequence_each(action, script, loop)
    {
        uint32_t peer = peer_of(script, action);
        if (action->kind == ACTION_SLEEP && action->ending != ENDED_BY_NOTHING) {
            asleep_ns += action_sleep_ns(action);
            for_peers_ns += peer ? action_sleep_ns(action) : 0;
            waker = peer;
        } else if (peer && waker) {
            turns++;
            answered += peer == waker;
            if (peer == waker)
                map_put(peers, peer)->number++;
            waker = 0;
        }
    }
    size_t regulars = 0;
    map_each (peer, peers) {
        regulars += peer->number >= LEAST_REPEATS;
        peer->number = peer->number >= LEAST_REPEATS ? -1 : 0;
    }
    return regulars > 1 && ratio(for_peers_ns, asleep_ns) >= NEARLY_ALL &&
           ratio(answered, turns) >= HALF;
}

static void append(struct script *script, uint32_t number, uint32_t index)
{
    struct sequence *sequence = &script->sequences.items[number];
    struct action *action = script_action(script, index);
    action->sequence = number;
    action->previous = sequence->last;
    action->next = 0;
    *(sequence->last ? &script_action(script, sequence->last)->next : &sequence->first) = index;
    sequence->last = index;
}

static void split(struct script *script, uint32_t number, struct map *peers)
{
    struct sequence *whole = &script->sequences.items[number];
    uint32_t index = whole->first, current = number;
    whole->first = whole->last = 0;
    whole->loop = number + 1;
    struct sequence empty = *whole;
    while (index) {
        struct action *action = script_action(script, index);
        uint32_t next = action->next;
        struct map_entry *peer = map_find(peers, peer_of(script, action));
        if (peer && peer->number < 0) {
            peer->number = (int64_t)script->sequences.count;
            vec_push(&script->sequences, empty);
        }
        if (peer && peer->number)
            current = (uint32_t)peer->number;
        else if (action->kind == ACTION_END || action_has_reason(action, REASON_POLL))
            current = number;
        append(script, current, index);
        index = next;
    }
}

void script_split_loops(struct script *script)
{
    for (uint32_t number = 0, count = (uint32_t)script->sequences.count; number < count; number++) {
        struct map peers = {0};
        if (find_peers(script, &script->sequences.items[number], &peers))
            split(script, number, &peers);
        map_free(&peers);
    }
}
