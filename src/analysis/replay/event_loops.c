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

/* Leaves -1 for those that wake it at its poll, and that it wakes. It returns false unless that is
 * nearly all that it does: a proxy's turns, or those of a loop that sleeps in them, depend on each
 * other. */
static bool find_peers(const struct script *script, const struct sequence *loop, struct map *peers)
{
    int64_t asleep_ns = 0, polling_ns = 0, turns = 0, passed_on = 0;
    uint32_t waker = 0;
    struct map wakes = {0};
    sequence_each (action, script, loop) {
        uint32_t peer = peer_of(script, action);
        if (action->kind == ACTION_SLEEP && action->ending != ENDED_BY_NOTHING) {
            bool has_timed_out =
                action->ending == ENDED_BY_TIMER && action_has_reason(action, REASON_POLL);
            asleep_ns += action_sleep_ns(action);
            polling_ns += peer || has_timed_out ? action_sleep_ns(action) : 0;
            turns += peer != 0;
            waker = peer;
            if (peer)
                map_put(peers, peer)->number++;
        } else if (peer && turns) {
            map_put(&wakes, peer)->number++;
            passed_on += waker && peer != waker;
            waker = 0;
        }
    }
    size_t regulars = 0;
    map_each (peer, peers) {
        bool is_regular = min64(peer->number, map_put(&wakes, peer->key)->number) >= LEAST_REPEATS;
        peer->number = is_regular ? -1 : 0;
        regulars += is_regular;
    }
    map_free(&wakes);
    return regulars > 1 && ratio(polling_ns, asleep_ns) >= NEARLY_ALL &&
           ratio(passed_on, turns) < HALF;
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

/* The loop slept though the peer was ready, so it has a timer for that peer. */
static void add_pause(struct script *script, uint32_t wake, const struct action *poll)
{
    const struct action *own = script_action(script, wake);
    const struct action *last = script_action(script, own->previous);
    bool has_reply = last->kind == ACTION_SLEEP;
    int64_t ready_ns =
        max64(last->end_ns, has_reply ? 0 : script_action(script, own->other)->start_ns);
    if (!poll->site || poll->end_ns <= ready_ns)
        return;
    if (!has_reply)
        script_insert_await(script, wake, own->other, IN_ALL_OUTLOOKS);
    script_insert(script, wake,
                  (struct action){.start_ns = ready_ns,
                                  .end_ns = poll->end_ns,
                                  .latency_ns = poll->latency_ns,
                                  .site = poll->site,
                                  .kind = ACTION_SLEEP,
                                  .ending = ENDED_BY_TIMER});
}

static void split(struct script *script, uint32_t number, struct map *peers)
{
    struct sequence *whole = &script->sequences.items[number];
    uint32_t index = whole->first, current = number;
    whole->first = whole->last = 0;
    whole->loop = number + 1;
    struct sequence empty = *whole;
    struct action poll = {0}; /* the latest */
    while (index) {
        struct action *action = script_action(script, index);
        uint32_t next = action->next;
        bool polls = action->kind == ACTION_SLEEP && action_has_reason(action, REASON_POLL);
        struct map_entry *peer = map_find(peers, peer_of(script, action));
        if (peer && peer->number < 0) {
            peer->number = (int64_t)script->sequences.count;
            vec_push(&script->sequences, empty);
        }
        if (peer && peer->number)
            current = (uint32_t)peer->number;
        else if (action->kind == ACTION_END || polls)
            current = number;
        poll = polls ? *action : poll;
        if (polls && !action->other)
            action->start_ns = action->end_ns;
        append(script, current, index);
        if (action->kind == ACTION_WAKE && peer && peer->number)
            add_pause(script, index, &poll);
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
