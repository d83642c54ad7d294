/* Sleeps in the middle of work. Each is followed through the threads that it waits for, and goes to
 * the fault that it comes down to, or else to the wait itself. */
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "diagnosis/causes/causes.h"
#include "report/waits.h"

/* The sites that wait for one lock have one key. A queue may have an address for each waiter. */
static uint64_t lock_of(const struct diagnosis_input *input, const struct wait_site *site,
                        const struct thread_activity *thread)
{
    const struct place *place = site->place;
    const struct site_example *example = &site->example;
    /* One condition variable has two words. */
    const struct site_sum *sum = waits_sum(input->waits, place);
    bool is_one = !sum || sum->objects.count <= 2;
    if (place->timed_futex &&
        ((is_one && place->reason == REASON_LOCK) || gil_is_likely(place->timed_futex)))
        return (uintptr_t)place->timed_futex;
    const struct frame *own = stack_own_frame(example->stack);
    if (place->key.reason != REASON_LOCK && own)
        return map_pair(program_family(thread->role->program), (uintptr_t)own->symbol);
    if (example->has_many_objects || (!example->address && !example->object))
        return (uintptr_t)place;
    return example->address ? map_pair((uint64_t)example->address, place->key.owner)
                            : (uintptr_t)example->object;
}

/* The waits for one file are summed, and the others by program. */
static const char *file_of(const struct diagnosis_input *input, const struct wait_site *site)
{
    const struct site_sum *sum = waits_sum(input->waits, site->place);
    const struct wait_object *largest = sum ? site_sum_largest_object(sum) : NULL;
    if (!site->example.has_many_objects)
        return site->example.object;
    return largest && ratio(largest->ns, sum->blocked_ns) >= NEARLY_ALL ? largest->name : NULL;
}

/* What a thread's wait at the site is, without regard to whom it waits for. */
static struct root own_root(const struct diagnosis_input *input, const struct wait_site *site,
                            const struct thread_activity *thread)
{
    struct root root = {LOSS_NONE, (uintptr_t)thread->role->program, thread, site};
    bool is_fault = site->place->call && strcmp(site->place->call, "fault") == 0;
    enum reason reason = site->reason == REASON_IO && is_fault ? REASON_MEMORY : site->reason;
    /* The lock on an address space, which a fault or mmap waits for. */
    if (reason == REASON_MEMORY && site->meaning != MEANS_RECLAIM &&
        classify_stack(site->example.stack) == REASON_LOCK)
        reason = REASON_LOCK;
    bool is_unexplained = reason == REASON_OTHER && !site->place->call && !site->example.stack;
    if (site_is_home(site) || site->purpose == FOR_CHILD || thread->role->is_collector ||
        is_unexplained) {
        root.cause = LOSS_NONE;
    } else if (site->meaning == MEANS_PAUSE) {
        root.cause = LOSS_PAUSE;
    } else if (reason == REASON_LOCK) {
        root.cause = LOSS_LOCK;
        root.resource = lock_of(input, site, thread);
    } else if (reason == REASON_IO) {
        root.cause = LOSS_IO;
        root.detail = file_of(input, site);
        root.resource = root.detail ? (uintptr_t)root.detail : root.resource;
    } else {
        root.cause = reason == REASON_MEMORY       ? LOSS_MEMORY
                     : site->purpose == IN_HANDLER ? LOSS_HANDLER
                     : reason == REASON_TIMER      ? LOSS_TIMER
                                                   : LOSS_PEER;
    }
    return root;
}

/* A thread that does not outrank the waiter keeps the lock's holder from running, and so the waiter
 * too. */
static bool is_inverted(const struct graph *graph, const struct thread_activity *waiter,
                        const struct thread_activity *holder)
{
    int64_t ns = 0;
    const struct preemptor *preemptor = queued_main_preemptor(graph, holder, &ns);
    return preemptor && 2 * ns >= activity_starved_ns(holder) &&
           priority_is_higher(waiter->priority, holder->priority) &&
           !priority_is_higher(preemptor->priority, waiter->priority);
}

/* The time of a lock's chains by the cause that they end at, each with its largest piece. */
struct endings {
    const struct thread_activity *waiter;
    struct part largest[LOSS_CAUSES];
    int64_t ns[LOSS_CAUSES];
};

static struct root root_of_holder(struct causes *causes, const struct link *link,
                                  const struct thread_activity *waiter)
{
    const struct graph *graph = causes->input->graph;
    const struct thread_activity *holder = graph_thread(graph, link->serial);
    const struct wait_site *site = graph_site(graph, link->place);
    if (!holder)
        return (struct root){LOSS_NONE};
    if (site)
        return own_root(causes->input, site, holder);
    switch (link->place->key.term) {
    case TERM_RUNNING:
        return running_root(causes, holder);
    case TERM_THROTTLED:
        return throttled_root(holder);
    case TERM_QUEUED:
        return is_inverted(graph, waiter, holder)
                   ? (struct root){LOSS_INVERSION, holder->serial, holder, .detail = waiter}
                   : queued_root(causes, holder);
    default:
        return (struct root){LOSS_NONE};
    }
}

/* A holder that computes, sleeps or waits for its client is the lock's own fault. So is a storm of
 * switches or of spinning, which a lock brings about. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than CHAIN_MOST_LINKS
static void follow(struct causes *causes, const struct link *link, struct endings *endings)
{
    link_each_child (child, link) {
        if (ratio(child->ns, link->ns) < A_LITTLE / 10)
            continue;
        struct root root = root_of_holder(causes, child, endings->waiter);
        if (root.cause == LOSS_LOCK || root.cause == LOSS_PEER) {
            follow(causes, child, endings);
        } else if (root.cause != LOSS_NONE && root.cause != LOSS_TIMER &&
                   root.cause != LOSS_HANDLER && root.cause != LOSS_SWITCHES &&
                   root.cause != LOSS_SPIN) {
            endings->ns[root.cause] += child->ns;
            if (child->ns > endings->largest[root.cause].ns)
                endings->largest[root.cause] = (struct part){root, child->ns};
        }
    }
}

static struct root root_of_lock(struct causes *causes, const struct wait_site *site,
                                struct root own)
{
    const struct diagnosis_input *input = causes->input;
    const struct thread_activity *waiter =
        site->link ? graph_thread(input->graph, site->link->serial) : NULL;
    struct endings endings = {waiter ? waiter : own.thread};
    enum loss_cause most = LOSS_NONE;
    if (site->link)
        follow(causes, site->link, &endings);
    for (enum loss_cause cause = 0; cause < LOSS_CAUSES; cause++)
        most = endings.ns[cause] > endings.ns[most] ? cause : most;
    /* Any holder is queued now and then. */
    bool is_queued = most >= LOSS_CROWDING && most <= LOSS_IDLE_ELSEWHERE;
    if (site->link && most != LOSS_NONE &&
        ratio(endings.ns[most], site->link->ns) >= (is_queued ? HALF : A_PART)) {
        struct root root = endings.largest[most].root;
        if (most == LOSS_INVERSION)
            map_put(&causes->inverted, (uintptr_t)root.thread)->pointer = (void *)root.detail;
        return root;
    }
    /* Those who get the lock sooner would only wait for a CPU instead. Idle time is put down to
     * queued threads first, so a much wanted lock counts wherever a CPU is free. */
    if (endings.waiter->role->program->starved_ns > site->ns &&
        ratio(input_idle_ns(input, CAUSE_LOCK, site->place), input->wall_ns) < A_PART &&
        (ratio(site->ns, input->wall_ns) < A_PART ||
         input_idle_cpus(input, endings.waiter->affinity) < HALF))
        return (struct root){LOSS_NONE};
    return own;
}

/* For all who wait at the site; `thread` is one of them. */
static struct root root_of_site(struct causes *causes, struct map *known,
                                const struct wait_site *site, const struct thread_activity *thread)
{
    struct root own = own_root(causes->input, site, thread);
    if (own.cause != LOSS_LOCK)
        return own;
    struct root *root = map_get(known, (uintptr_t)site);
    if (!root) {
        root = map_put(known, (uintptr_t)site)->pointer = NEW(struct root);
        *root = root_of_lock(causes, site, own);
    }
    return root->cause == LOSS_LOCK ? own : *root;
}

/* A wait for a role that is never free comes down to whatever fills that role's time. */
static struct root root_of_stage(struct causes *causes, struct map *known,
                                 const struct thread_activity *stage)
{
    const struct visit *visit = graph_main_sleep(stage);
    const struct wait_site *site = visit ? graph_site(causes->input->graph, visit->place) : NULL;
    struct root root =
        site ? root_of_site(causes, known, site, stage) : running_root(causes, stage);
    struct map_entry *waiter = map_find(&causes->bottlenecks, (uintptr_t)stage->role);
    if (stage->throttled_ns > stage->on_cpu_ns)
        return throttled_root(stage);
    if (root.cause != LOSS_NONE && root.cause != LOSS_TIMER && root.cause != LOSS_PEER)
        return root;
    return waiter ? (struct root){LOSS_BOTTLENECK, (uintptr_t)stage->role, stage, site,
                                  waiter->pointer}
                  : (struct root){LOSS_NONE};
}

static void book_thread(struct causes *causes, struct map *known,
                        const struct thread_activity *thread)
{
    const struct graph *graph = causes->input->graph;
    const struct map_entry *awaited = map_find(&causes->bottlenecks, (uintptr_t)thread->role);
    int64_t stuck_ns = stuck_book(causes, thread);
    vec_each (visit, &thread->visits) {
        const struct wait_site *site = graph_site(graph, visit->place);
        struct loss loss = {thread, site,
                            visit->ns - (visit->place == thread->last_sleep.place ? stuck_ns : 0)};
        /* Two callers of one function can have a site in common, and one of them may be idle. */
        bool is_bystander = site->place->key.reason == REASON_CONDITION && site->count &&
                            !visit->count && !thread->on_cpu_ns &&
                            known_wait(thread->last_sleep.wait.stack, false) != site->meaning;
        if ((site_is_home(site) && !awaited) || is_bystander)
            continue;
        struct root root = root_of_site(causes, known, site, thread);
        const struct thread_activity *stage =
            root.cause == LOSS_PEER ? bottleneck_behind(graph, thread, visit) : NULL;
        struct root behind = stage ? root_of_stage(causes, known, stage) : (struct root){LOSS_NONE};
        if (behind.cause != LOSS_NONE)
            root = behind;
        else if (awaited && (site->purpose == FOR_PACE || site->purpose == FOR_CHILD ||
                             root.cause == LOSS_TIMER || root.cause == LOSS_PEER))
            root = (struct root){LOSS_BOTTLENECK, (uintptr_t)thread->role, thread, site,
                                 awaited->pointer};
        loss.is_behind = root.site != site || root.thread != thread;
        losses_book(causes->losses, root, loss);
    }
}

void blocked_book(struct causes *causes)
{
    struct map known = {0}; /* a lock's site to its root */
    vec_each (thread, &causes->input->activity->threads)
        if (thread->in_scope)
            book_thread(causes, &known, thread);
    map_each (entry, &known)
        free(entry->pointer);
    map_free(&known);
}
