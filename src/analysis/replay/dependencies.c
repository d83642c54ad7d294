/* A wake-up shows a dependency only where a thread had to wait. Once the pace changes, others come
 * to matter: a reply that was there already, a child that had ended, a queue that was not full. */
#include "analysis/replay/script.h"

/* How many wake-ups a thread may be ahead of the one that it feeds. A pipe holds 16 pages. */
#define QUEUE_LENGTH 16

/* From a send to the sleep in the receive after it. */
#define PROMPT_NS (20 * US)

/* The turns in which one sequence woke another, and then slept until that one woke it. */
struct reply_sum {
    int64_t replies;
    int64_t before_ns, after_ns; /* its run in those turns, either side of the wake-up */
};

struct replies {
    VEC(struct reply_sum) sums;
    struct map numbers; /* by the two sequences */
};

/* The wake-ups of another sequence by the one at hand, so far. */
struct partner {
    bool is_answered; /* since the last */
    uint32_t count, latest[QUEUE_LENGTH];
};

static const struct reply_sum *replies_to(const struct replies *replies, uint32_t sequence,
                                          uint32_t other)
{
    static const struct reply_sum none;
    const struct map_entry *entry = map_find(&replies->numbers, map_pair(sequence, other));
    return entry ? &replies->sums.items[entry->number - 1] : &none;
}

static bool is_exchange(const struct action *action)
{
    return action->other && action->site && !action->times_out && action->kind != ACTION_AWAIT &&
           action->site->reason != REASON_LOCK && action->site->purpose != FOR_CHILD &&
           !place_call_is(action->site->place, "birth");
}

/* A caller sleeps for the answer soon after it has asked. A producer works on until its queue is
 * full, and a thread at a barrier does its next round. */
static bool is_caller(const struct reply_sum *sum)
{
    return sum->replies >= LEAST_REPEATS &&
           (sum->after_ns < sum->replies * PROMPT_NS ||
            ratio(sum->after_ns, sum->before_ns + sum->after_ns) < A_PART);
}

static void sum_replies(const struct script *script, const struct sequence *sequence,
                        struct replies *replies)
{
    sequence_each (sleep, script, sequence) {
        const struct action *wake = script_action(script, sleep->previous);
        if (sleep->kind != ACTION_SLEEP || wake->kind != ACTION_WAKE || !is_exchange(sleep) ||
            !is_exchange(wake) ||
            script_sequence_of(script, wake->other) != script_sequence_of(script, sleep->other))
            continue;
        uint64_t key = map_pair(sleep->sequence, script_action(script, sleep->other)->sequence);
        size_t number = map_index(&replies->numbers, key, replies->sums.count);
        struct reply_sum *sum = vec_at(&replies->sums, number);
        sum->replies++;
        sum->before_ns += wake->run_ns;
        sum->after_ns += sleep->run_ns;
    }
}

/* It wakes a thread that has not woken it since the last time, so the answer was there before it
 * looked. That came no later than the other's sleep. */
static void await_reply(struct script *script, uint32_t index, bool is_sure)
{
    struct action *wake = script_action(script, index);
    const struct action *sleep = script_action(script, wake->other),
                        *last = script_action(script, wake->previous);
    int64_t since_ns = min64(wake->run_ns, wake->start_ns - sleep->start_ns);
    /* Where the other only ever preempts it, the trace cannot tell a call from a queue. */
    bool gave_way = last->kind == ACTION_WAKE && last->other &&
                    script_action(script, last->other)->sequence == sleep->sequence &&
                    sleep->start_ns > last->end_ns && ratio(since_ns, wake->run_ns) >= NEARLY_ALL;
    const struct thread_activity *thread = script_sequence_of(script, index)->thread;
    if (!is_sure && !gave_way &&
        !(thread && thread->process.listens && sleep->site->reason == REASON_NET))
        return;
    int64_t before_ns = wake->run_ns - since_ns;
    wake->run_ns = since_ns;
    script_insert_await(script, index, wake->other,
                        is_sure ? IN_ALL_OUTLOOKS : IN_OUTLOOK(OUTLOOK_LOW))
        ->run_ns = before_ns;
}

static bool reads(const struct action *action)
{
    return is_exchange(action) && (place_call_is(action->site->place, "read") ||
                                   place_call_is(action->site->place, "recv"));
}

/* Two threads that read from each other take turns. A Unix socket wakes its reader early, when its
 * own message is taken, and if that one then queues for the waker's CPU, no later wake-up is
 * needed. */
static void await_turn(struct script *script, uint32_t index)
{
    const struct action *sleep = script_action(script, index);
    uint32_t awaited = script_action(script, sleep->other)->next;
    const struct action *others = script_action(script, awaited),
                        *next = script_action(script, sleep->next);
    if (reads(sleep) && others->kind == ACTION_SLEEP && reads(others) && sleep->next &&
        script_action(script, others->other)->sequence == sleep->sequence &&
        next->start_ns - next->run_ns >= others->start_ns)
        script_insert_await(script, sleep->next, awaited, IN_ALL_OUTLOOKS);
}

static void bound_queue(struct action *wake, struct partner *partner)
{
    bool is_barrier = wake->site->meaning == MEANS_BARRIER;
    uint32_t *oldest = &partner->latest[partner->count % QUEUE_LENGTH];
    wake->room[OUTLOOK_LIKELY] = is_barrier ? wake->other : *oldest;
    wake->room[OUTLOOK_LOW] =
        is_barrier ? wake->other
                   : partner->latest[(partner->count + QUEUE_LENGTH - 1) % QUEUE_LENGTH];
    *oldest = wake->other;
    partner->count++;
}

static void link_exchanges(struct script *script, const struct sequence *sequence,
                           const struct replies *replies)
{
    VEC(struct partner) partners = {0};
    struct map numbers = {0};
    for (uint32_t index = sequence->first; index; index = script_action(script, index)->next) {
        struct action *action = script_action(script, index);
        if (!is_exchange(action))
            continue;
        uint32_t other = script_action(script, action->other)->sequence;
        size_t number = map_index(&numbers, other, partners.count);
        struct partner *partner = vec_at(&partners, number);
        const struct reply_sum *sum = replies_to(replies, action->sequence, other);
        /* A server that is never free does not sleep for requests, but its client's habit tells. */
        bool calls = sequence->loop || is_caller(sum) ||
                     is_caller(replies_to(replies, other, action->sequence));
        bool needs_reply =
            action->kind == ACTION_WAKE && partner->count && !partner->is_answered &&
            !(sequence->loop && script_action(script, action->previous)->kind == ACTION_SLEEP);
        partner->is_answered = action->kind == ACTION_SLEEP;
        script_action(script, action->kind == ACTION_SLEEP ? index : action->other)->is_call |=
            calls;
        if (action->kind == ACTION_WAKE)
            bound_queue(action, partner);
        if (needs_reply && (calls || !sum->replies))
            await_reply(script, index, calls);
        else if (action->kind == ACTION_SLEEP)
            await_turn(script, index);
    }
    vec_free(&partners);
    map_free(&numbers);
}

/* A parent's wait for one child covers those that had ended by then. */
static void join_child(struct script *script, const struct sequence *child)
{
    const struct action *birth = script_action(script, child->first);
    if (!child->thread || !child->thread->has_ended || child->loop || !birth->other ||
        (birth->site && !place_call_is(birth->site->place, "birth")) ||
        child->end_ns >= script->length_ns)
        return;
    uint32_t index = birth->other;
    while (index && script_action(script, index)->end_ns < child->end_ns)
        index = script_action(script, index)->next;
    const struct action *sleep = script_action(script, index);
    if (sleep->kind == ACTION_SLEEP && sleep->next && sleep->site &&
        sleep->site->purpose == FOR_CHILD)
        script_insert_await(script, sleep->next, child->last, IN_ALL_OUTLOOKS)->is_incidental =
            true;
}

static void find_incidental(const struct script *script, const struct sequence *sequence)
{
    const struct wait_site *site = NULL;
    const struct thread_activity *usual = NULL;
    sequence_each (sleep, script, sequence) {
        if (sleep->kind != ACTION_SLEEP || !sleep->other || !sleep->site || !sequence->thread)
            continue;
        if (!site || sleep->site != site) {
            const struct visit *visit = activity_visit(sequence->thread, sleep->site->place);
            usual = visit ? graph_waker(script->graph, visit) : NULL;
            site = sleep->site;
        }
        const struct thread_activity *waker = script_sequence_of(script, sleep->other)->thread;
        /* Only a lock that is often wanted keeps its order. At another, threads meet by chance. */
        sleep->times_out |=
            site->reason == REASON_LOCK && ratio(site->ns, script->graph->wall_ns) < A_LITTLE;
        sleep->is_incidental =
            site->reason == REASON_LOCK || (!sequence->loop && site->purpose != FOR_CHILD &&
                                            waker && (!usual || usual->role != waker->role));
    }
}

static uint64_t role_key(const struct script *script, const struct action *action)
{
    const struct thread_activity *other = script_sequence_of(script, action->other)->thread;
    return other ? (uintptr_t)other->role : 0;
}

/* Such as a run time's compiler: it has few of the thread's dealings, and little of its time. */
static void find_rare_partners(const struct script *script, const struct sequence *sequence)
{
    struct map counts = {0}, times = {0};
    int64_t count = 0;
    sequence_each (action, script, sequence) {
        if (!is_exchange(action))
            continue;
        map_put(&counts, role_key(script, action))->number++;
        map_put(&times, role_key(script, action))->number += action_sleep_ns(action);
        count++;
    }
    sequence_each (action, script, sequence) {
        const struct map_entry *own = is_exchange(action) || action->kind == ACTION_AWAIT
                                          ? map_find(&counts, role_key(script, action))
                                          : NULL;
        action->is_incidental |=
            own && ratio(own->number, count) < A_LITTLE &&
            ratio(map_find(&times, own->key)->number, script->length_ns) < A_LITTLE;
    }
    map_free(&counts);
    map_free(&times);
}

void script_find_dependencies(struct script *script)
{
    struct replies replies = {0};
    vec_each (sequence, &script->sequences) {
        find_incidental(script, sequence);
        sum_replies(script, sequence, &replies);
    }
    vec_each (sequence, &script->sequences) {
        link_exchanges(script, sequence, &replies);
        find_rare_partners(script, sequence);
    }
    vec_each (sequence, &script->sequences)
        join_child(script, sequence);
    vec_free(&replies.sums);
    map_free(&replies.numbers);
}
