/* Sleeps in the middle of work that do not end, and cycles of them. */
#include "diagnosis/causes/causes.h"

/* A sleep is stuck after half of the interval, within these bounds. Shorter ones are common where a
 * disk or a network stalls, and a longer one is too long however long the trace is. */
#define SOONEST_STUCK_NS (400 * MS)
#define LATEST_STUCK_NS (5 * SECOND)

const struct thread_activity *stuck_owner(const struct graph *graph,
                                          const struct thread_activity *thread)
{
    const struct last_sleep *sleep = &thread->last_sleep;
    if (sleep->place && sleep->wait.owner)
        return graph_thread_by_id(graph, sleep->wait.owner);
    bool awaits_process =
        sleep->place && sleep->place->reason == REASON_CHILD && place_call_is(sleep->place, "wait");
    return awaits_process && thread->process.pid
               ? map_get(&graph->only_children, (uint64_t)thread->process.pid)
               : NULL;
}

/* The first thread of the cycle that its owners lead to, or NULL. */
static const struct thread_activity *find_cycle(const struct graph *graph,
                                                const struct thread_activity *thread)
{
    const struct thread_activity *slow = thread, *fast = thread;
    do {
        fast = stuck_owner(graph, fast);
        fast = fast ? stuck_owner(graph, fast) : NULL;
        if (!fast)
            return NULL;
        slow = stuck_owner(graph, slow);
    } while (slow != fast);
    const struct thread_activity *first = slow;
    for (fast = stuck_owner(graph, slow); fast != slow; fast = stuck_owner(graph, fast))
        first = fast->serial < first->serial ? fast : first;
    return first;
}

/* Only a signal or one of its own threads can end such a wait, and no thread is left to. A thread
 * that joins another is as good as one of them. */
static bool can_never_wake(const struct graph *graph, const struct thread_activity *thread)
{
    int64_t waiters = 0;
    if (!thread->last_sleep.wait.is_untimed)
        return false;
    vec_each (role, &thread->role->program->roles) {
        vec_each (each, &(*role)->threads) {
            const struct thread_activity *other = *each;
            const struct place *place = other->last_sleep.place;
            if (other->process.serial != thread->process.serial || (other->has_ended && !place))
                continue;
            bool joins = place && graph_site(graph, place)->purpose == FOR_CHILD &&
                         place_call_is(place, "futex");
            if (!place || !(joins || other->last_sleep.wait.is_untimed))
                return false;
            waiters += !joins;
        }
    }
    return waiters > 1;
}

/* A lock with a futex for each waiter may have many sites. Its like keep coming and going at this
 * one, or at the one where the busiest of them mostly waits. */
static bool is_overtaken(const struct graph *graph, const struct thread_activity *thread,
                         const struct wait_site *site)
{
    const struct thread_activity *busiest = thread->role->threads.items[0];
    const struct visit *visit = graph_main_visit(busiest);
    if (site->meaning != MEANS_LOCK || site->place->key.reason != REASON_CONDITION)
        return false;
    bool goes_on = !busiest->last_sleep.place || busiest->last_sleep.ns < SOONEST_STUCK_NS;
    return (goes_on && site->count >= LEAST_REPEATS) ||
           (visit && visit->count >= LEAST_REPEATS &&
            visit->place->key.reason == REASON_CONDITION &&
            graph_site(graph, visit->place)->meaning == MEANS_LOCK);
}

int64_t stuck_book(struct causes *causes, const struct thread_activity *thread)
{
    const struct diagnosis_input *input = causes->input;
    const struct graph *graph = input->graph;
    const struct last_sleep *sleep = &thread->last_sleep;
    if (!sleep->place || thread->role->is_collector || !(input->context->info->sees & SEES_WAKEUPS))
        return 0;
    const struct wait_site *site = graph_site(graph, sleep->place);
    const struct thread_activity *owner = stuck_owner(graph, thread),
                                 *cycle = find_cycle(graph, thread);
    bool is_asked = input_is_narrowed(input);
    bool is_long = sleep->ns >= max64(SOONEST_STUCK_NS, min64(input->wall_ns / 2, LATEST_STUCK_NS));
    struct root root = {LOSS_STUCK, program_family(thread->role->program), thread, site};

    /* Some daemons park a thread on a mutex for good, their own or another's. */
    if (cycle && (is_long || site->reason == REASON_LOCK) &&
        (is_asked || stuck_owner(graph, cycle) != cycle)) {
        root = (struct root){LOSS_DEADLOCK, cycle->serial, cycle,
                             graph_site(graph, cycle->last_sleep.place), cycle};
    } else if (!is_long) {
        return 0;
    } else if (is_asked && can_never_wake(graph, thread)) {
        root = (struct root){LOSS_DEADLOCK, thread->process.serial, thread, site};
    } else {
        /* Where others come and go, it is only unlucky. A handler has a finding of its own. */
        if (site->purpose != IN_WORK || site->reason == REASON_TIMER ||
            (!site->is_sure && site->count < LEAST_REPEATS) ||
            ratio(site->ns - site->unended_ns, site->ns) >= A_PART ||
            is_overtaken(graph, thread, site))
            return 0;
        /* A stream reads a quiet pipe in one thread of the run time's pool. */
        if (site->reason == REASON_PIPE && site->ns <= graph->wall_ns &&
            known_pool_setting(site->example.stack))
            return 0;
        bool is_parked = site->reason == REASON_LOCK &&
                         (site->meaning != MEANS_LOCK || site->place->key.reason == REASON_LOCK) &&
                         !site->count && (!owner || owner == thread);
        /* A pipe to a pager is full for as long as its reader likes. */
        root.is_doubtful =
            !is_asked && !reason_is_harmful(site->reason) && site->meaning != MEANS_PEER;
        root.cause = !is_asked && (is_parked || (root.is_doubtful && !thread->on_cpu_ns))
                         ? LOSS_NONE
                         : LOSS_STUCK;
    }
    losses_book(causes->losses, root, (struct loss){thread, site, sleep->ns});
    return sleep->ns;
}
