#include "analysis/graph/homes.h"

#include "analysis/waits/wait_classifier.h"

/* A wait is deeper than another by this many frames, or without stacks bytes. Less is the
 * difference between two wrappers in one loop. */
#define DEEPER_FRAMES 3
#define DEEPER_BYTES 512
/* Average waiters. A pool whose threads hand work to each other can pass for a queue with one. */
#define LEAST_IN_QUEUE 2

/* There is nothing to send but in the middle of work. */
static bool is_sending(const struct place *place)
{
    static const char *const calls[] = {"write",   "pwrite", "send",
                                        "connect", "msgsnd", "mq_timedsend"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (place_call_is(place, calls[i]))
            return true;
    return false;
}

/* The function that polls is among its own callers, as when a handler runs a loop for a child. */
static bool is_nested_loop(const struct stack *stack)
{
    const struct frame *poller = NULL;
    stack_each (frame, stack) {
        if (poller && frame_is_same_function(frame, poller))
            return true;
        bool is_wrapper = frame->kind == FRAME_KERNEL || frame->kind == FRAME_INLINED ||
                          (frame->symbol && !frame_is_own(frame)) ||
                          (frame->image && after_prefix(basename(frame->image), "libc."));
        poller = poller || is_wrapper ? poller : frame;
    }
    return known_loops(stack) > 1;
}

enum reason homes_reason(const struct place *place, const struct stack *stack)
{
    enum reason reason = place_reason(place);
    enum meaning meaning = known_wait(stack, reason == REASON_TIMER);
    if (meaning == MEANS_RECLAIM)
        return REASON_MEMORY;
    return meaning == MEANS_LOCK && !reason_is_harmful(reason) ? REASON_LOCK : reason;
}

void homes_judge_alone(struct wait_site *site)
{
    const struct place *place = site->place;
    site->reason = place_reason(place);
    site->meaning = known_wait(site->example.stack, site->reason == REASON_TIMER);
    if (site->reason == REASON_POLL &&
        (site->meaning == MEANS_HANDLER || site->meaning == MEANS_NOTHING))
        site->meaning = place_call_is(place, "epoll") && is_nested_loop(site->example.stack) &&
                                !known_is_worker(site->example.stack)
                            ? MEANS_HANDLER
                            : MEANS_NOTHING;
    site->reason = homes_reason(place, site->example.stack);
    if (site->count < LEAST_REPEATS && known_keeps_alive(site->example.stack)) {
        site->meaning = MEANS_JOIN;
        site->reason = REASON_CHILD;
    }

    bool is_held = place_call_is(place, "stopped") ||
                   (site->reason == REASON_OTHER && site->example.state == TASK_UNINTERRUPTIBLE);
    bool is_inferred = site->reason == REASON_LOCK && place->reason == REASON_CONDITION &&
                       site->meaning != MEANS_LOCK && !gil_is_likely(place->timed_futex);
    site->is_sure = (reason_is_harmful(site->reason) && !is_inferred) || is_sending(place) ||
                    is_held || site->meaning == MEANS_PEER || site->meaning == MEANS_PAUSE;
    /* A pool's worker that is behind never comes to its wait for work, to be deeper than. */
    bool is_delay = site->meaning == MEANS_DELAY ||
                    (site->reason == REASON_TIMER && known_is_pools_job(site->example.stack));
    site->purpose = site->meaning == MEANS_HANDLER             ? IN_HANDLER
                    : site->is_sure || is_inferred || is_delay ? IN_WORK
                    : site->reason == REASON_TIMER             ? FOR_PACE
                    : site->reason == REASON_CHILD             ? FOR_CHILD
                                                               : FOR_WORK;
}

/* The user's frames, without the native ones that are inlined; 0 if they are not all known. Those
 * of a JIT compiler's map come and go as it inlines. */
static int frames_of(const struct wait_site *site)
{
    int count = 0;
    stack_each (frame, site->example.stack) {
        if (frame->kind == FRAME_JIT && !frame->is_system && !frame_is_source(frame))
            return 0;
        count += frame->kind != FRAME_KERNEL && !frame->is_system && !known_is_library(frame) &&
                 (frame->kind != FRAME_INLINED || frame_is_source(frame));
    }
    return stack_is_truncated(site->example.stack) ? 0 : count;
}

static bool is_deeper(const struct wait_site *site, const struct wait_site *than)
{
    int frames = frames_of(site), others = frames_of(than);
    if (frames && others)
        return frames >= others + DEEPER_FRAMES;
    /* The perf back end's sites have a number in the place of a depth, and name only futexes. */
    return site->place->call && than->place->call && site->place->call != than->place->call &&
           than->place->key.depth &&
           !((site->place->key.depth | than->place->key.depth) & SITE_IS_POSITION) &&
           site->place->key.depth >= than->place->key.depth + DEEPER_BYTES;
}

/* Whether the function that waits at `home` also calls, at a remove, the one that waits here. */
static bool is_called_from(const struct wait_site *site, const struct wait_site *home)
{
    const struct frame *loop = NULL;
    stack_each (frame, home->example.stack)
        if (!loop && known_is_users(frame))
            loop = frame;
    /* A library's pool runs the user's functions only as its jobs. */
    if (!loop && site_is_idle_pool(home))
        return known_users_frame(site->example.stack);
    bool is_first = true;
    stack_each (frame, site->example.stack) {
        if (loop && !is_first && frame_is_same_function(frame, loop))
            return true;
        is_first &= !known_is_users(frame);
    }
    return false;
}

static bool takes_input(const struct wait_site *site)
{
    return site->purpose == FOR_WORK && site->reason != REASON_OTHER &&
           !place_call_is(site->place, "start") && site->meaning != MEANS_BARRIER;
}

bool homes_is_nearer(const struct wait_site *site, const struct wait_site *home)
{
    return takes_input(site) && (!home || site->meaning == MEANS_HOME ||
                                 (home->meaning != MEANS_HOME && !is_deeper(site, home) &&
                                  (is_deeper(home, site) || site->ns > home->ns)));
}

void homes_judge_beside(struct wait_site *site, const struct wait_site *home)
{
    if (site->place == home->place || site->meaning == MEANS_HOME ||
        site->meaning == MEANS_BARRIER || place_call_is(site->place, "accept") ||
        (site->meaning == MEANS_JOIN && known_keeps_alive(site->example.stack)) ||
        !(is_deeper(site, home) || is_called_from(site, home)))
        return;
    site->is_deep = true;
    bool is_loop = place_call_is(home->place, "epoll") && !known_is_worker(site->example.stack);
    /* Beside a poller, a futex is mostly a run time's own way to park a thread. */
    bool parks = site->place->key.reason == REASON_CONDITION && site->purpose == FOR_WORK &&
                 !is_called_from(site, home);
    if (!is_loop || !parks)
        site->purpose = is_loop || site->purpose == IN_HANDLER ? IN_HANDLER : IN_WORK;
}

static int64_t *role_ns_at(struct map *role_ns, const struct thread_activity *thread,
                           const struct visit *visit)
{
    return &map_put(role_ns, map_pair((uintptr_t)thread->role, visit->place->index))->number;
}

/* The home is among the sites that the thread keeps coming to. A role with little of a site's time
 * does not decide for the others: a stray wait of its own may have fallen there. */
static void judge_beside_home(struct graph *graph, struct map *role_ns,
                              const struct thread_activity *thread)
{
    const struct wait_site *home = NULL;
    vec_each (visit, &thread->visits)
        if (visit->count >= LEAST_REPEATS && homes_is_nearer(graph_site(graph, visit->place), home))
            home = graph_site(graph, visit->place);
    if (!home)
        return;
    vec_each (visit, &thread->visits) {
        struct wait_site *site = &graph->sites.items[visit->place->index];
        if (ratio(*role_ns_at(role_ns, thread, visit), site->ns) >= A_LITTLE)
            homes_judge_beside(site, home);
    }
}

/* A lock that is no futex: the threads that wait there, deep in their work, wait for each other. */
static bool is_queue(const struct wait_site *site)
{
    int64_t mutual_ns = 0;
    link_each_child (holder, site->link)
        mutual_ns += holder->serial && link_has_thread(site->link, holder->serial) ? holder->ns : 0;
    return site->link && site->is_deep && site->reason != REASON_TIMER &&
           !reason_is_harmful(site->reason) && ratio(mutual_ns, site->link->ns) >= NEARLY_ALL;
}

/* Whether the thread's samples, or its waits of that much at one site, have the function among
 * their callers. */
static bool runs_in(const struct graph *graph, const struct thread_activity *thread,
                    const struct frame *function, int64_t least_ns)
{
    map_each (entry, &thread->samples.weights)
        stack_each (frame, samples_stack(entry))
            if (frame_is_same_function(frame, function))
                return true;
    vec_each (visit, &thread->visits)
        stack_each (frame, graph_site(graph, visit->place)->example.stack)
            if (visit->ns >= least_ns && frame_is_same_function(frame, function))
                return true;
    return false;
}

/* A lock of a script's own making. Whoever ends its waits has been through the same function, which
 * a producer has not. Such a lock is seldom fair, so its holder may never wait; then it takes a
 * lock's name, and the same caller. */
static bool is_scripts_lock(const struct graph *graph, const struct wait_site *site)
{
    const struct stack *stack = site->example.stack;
    if (!site->link || site->meaning == MEANS_BARRIER || site->meaning == MEANS_HOME ||
        site->meaning == MEANS_LOCK || !known_is_bare_wait(stack))
        return false;
    const struct frame *waiter = NULL, *caller = NULL;
    stack_each (frame, stack) {
        caller = caller || !waiter || !frame_is_source(frame) ? caller : frame;
        waiter = waiter || !frame_is_source(frame) ? waiter : frame;
    }
    bool is_named = waiter && known_is_locks_name(waiter->symbol);
    int64_t alike_ns = 0;
    link_each_child (link, waiter ? site->link : NULL) {
        const struct thread_activity *holder = graph_thread(graph, link->serial);
        if (holder && (runs_in(graph, holder, waiter, 0) ||
                       (is_named && caller && runs_in(graph, holder, caller, 0))))
            alike_ns += link->ns;
    }
    return ratio(alike_ns, site->link->ns) >= MOST &&
           (is_named || ratio(site->ns, graph->wall_ns) >= LEAST_IN_QUEUE);
}

/* Whoever gives back a permit has taken one, which a producer that posts one for each item has not.
 */
static bool is_signal(const struct graph *graph, const struct wait_site *site)
{
    const struct frame *taker = known_users_frame(site->example.stack);
    int64_t alike_ns = 0, woken_ns = 0;
    if (!site->link || !taker || !known_is_semaphore(site->example.stack))
        return false;
    link_each_child (link, site->link) {
        const struct thread_activity *holder = graph_thread(graph, link->serial);
        /* A brief wait for something else may have fallen on this site. */
        if (holder && runs_in(graph, holder, taker, (int64_t)(A_LITTLE * (double)holder->wall_ns)))
            alike_ns += link->ns;
        woken_ns += holder ? link->ns : 0;
    }
    /* The waits of those that an unfair one starves do not end, and so tell nothing. */
    return ratio(alike_ns, woken_ns) < A_PART;
}

/* In a leader and followers pool, the one at the head holds the lock while it waits for work. It
 * does that parked, in epoll or accept, or with a time limit at the followers' own site. */
static bool is_idle_pool(const struct graph *graph, const struct wait_site *site)
{
    int64_t idle_ns = 0;
    link_each_child (link, site->link) {
        const struct wait_site *holder = graph_site(graph, link->place);
        if (holder ? holder->purpose == FOR_WORK && !is_deeper(site, holder) &&
                         (holder->reason == REASON_PARKED || place_call_is(link->place, "epoll") ||
                          place_call_is(link->place, "accept"))
                   : link->place->key.is_interrupt && site->place->reason == REASON_CONDITION)
            idle_ns += link->ns;
    }
    return site->link && site->meaning != MEANS_LOCK && !gil_is_likely(site->place->timed_futex) &&
           ratio(idle_ns, site->link->ns) >= MOST;
}

static void add_io(void *ns, const struct link *link, enum outcome outcome, int64_t more_ns)
{
    *(int64_t *)ns += outcome == OUTCOME_IO ? more_ns : 0;
}

static bool is_behind_io(const struct wait_site *site)
{
    int64_t ns = 0;
    if (site->link)
        link_each_outcome(site->link, add_io, &ns);
    return site->link && ratio(ns, site->link->ns) >= A_PART;
}

static void judge_as_lock(const struct graph *graph, struct wait_site *site)
{
    bool is_long_enough = ratio(site->ns, graph->wall_ns) >= LEAST_IN_QUEUE;
    /* As in a group commit. Threads that only hand each other work do not wait for a disk. */
    if (site->reason == REASON_LOCK && is_behind_io(site))
        return;
    if (is_scripts_lock(graph, site)) {
        site->reason = REASON_LOCK;
        site->purpose = IN_WORK;
        site->is_sure = true;
    } else if (is_long_enough && is_queue(site)) {
        site->reason = REASON_LOCK;
        site->purpose = IN_WORK;
    } else if (site->reason == REASON_LOCK &&
               ((!site->is_sure && !is_long_enough) || is_idle_pool(graph, site) ||
                is_signal(graph, site))) {
        site->reason = REASON_PARKED;
        site->purpose = site->is_deep ? IN_WORK : FOR_WORK;
        site->is_sure = false;
    }
}

/* Interpreters and older programs sleep in select, poll or a futex. No work arrives there. */
static void judge_as_sleep(struct wait_site *site)
{
    bool can_time_out = site->reason == REASON_POLL || site->place->key.reason == REASON_CONDITION;
    if (can_time_out && site->purpose == FOR_WORK && site->meaning != MEANS_HOME &&
        site->place->call && !place_call_is(site->place, "epoll") && site->count >= LEAST_REPEATS &&
        ratio(site->timeouts, site->count) >= NEARLY_ALL)
        site->purpose = FOR_PACE;
}

/* Connections wait to be accepted, so workers that each wait on one socket are not free. */
static void judge_by_backlog(struct graph *graph, const struct role *role)
{
    if (role->count < 2 || !backlog_is_queue(role->program->backlog))
        return;
    vec_each (thread, &role->threads) {
        const struct visit *visit = graph_main_visit(*thread);
        struct wait_site *site = visit ? &graph->sites.items[visit->place->index] : NULL;
        if (site && site->purpose == FOR_WORK &&
            (site->reason == REASON_NET || site->reason == REASON_POLL) &&
            !place_call_is(site->place, "epoll") && !place_call_is(site->place, "accept")) {
            site->purpose = IN_WORK;
            site->meaning = MEANS_PEER;
            site->is_sure = true;
        }
    }
}

/* A wait for a lock may time out now and then, to look for a deadlock, and go on. One that polls
 * between plain sleeps may have got the lock meanwhile. */
static void add_retries(struct graph *graph, struct last_sleep *sleep)
{
    struct wait_site *site = sleep->place ? &graph->sites.items[sleep->place->index] : NULL;
    if (site && site->meaning == MEANS_LOCK && sleep->place->reason != REASON_TIMER) {
        sleep->ns += sleep->retried_ns;
        site->unended_ns += sleep->retried_ns;
    }
}

void homes_find(struct graph *graph, const struct link *chains)
{
    struct map role_ns = {0};
    vec_each (thread, &graph->activity->threads) {
        vec_each (visit, &thread->visits) {
            struct wait_site *site = vec_at(&graph->sites, visit->place->index);
            site->place = visit->place;
            site->example = graph->activity->examples.items[visit->place->index];
            site->ns += visit->ns;
            *role_ns_at(&role_ns, thread, visit) += visit->ns;
            site->count += visit->count;
            site->timeouts += visit->timeouts;
            site->unended_ns +=
                visit->place == thread->last_sleep.place ? thread->last_sleep.ns : 0;
        }
    }
    link_each_child (link, chains)
        if (graph_site(graph, link->place))
            graph->sites.items[link->place->index].link = link;
    vec_each (site, &graph->sites)
        if (site->place)
            homes_judge_alone(site);
    vec_each (thread, &graph->activity->threads)
        judge_beside_home(graph, &role_ns, thread);
    map_free(&role_ns);
    vec_each (site, &graph->sites)
        if (site->place)
            judge_as_lock(graph, site);
    vec_each (site, &graph->sites)
        if (site->place)
            judge_as_sleep(site);
    vec_each (role, &graph->roles)
        judge_by_backlog(graph, *role);
    vec_each (thread, &graph->activity->threads)
        add_retries(graph, &thread->last_sleep);
}
