/* Finds the roles that are never free while others wait for them. From its sleeps alone, such a
 * stage looks like a source that paces itself, so it takes evidence that work is piling up. */
#include "diagnosis/causes/causes.h"

static bool is_never_free(const struct thread_activity *thread)
{
    const struct role *role = thread->role;
    return !thread->kernel && !role->are_jobs && ratio(role->free_ns, role->life_ns) < A_LITTLE &&
           role->on_cpu_ns;
}

/* Nothing is asked of the writer of a pipe, so no work waits for it while it sleeps. */
static bool is_paced_input(const struct graph *graph, const struct visit *visit,
                           const struct thread_activity *writer)
{
    const struct visit *own = graph_main_visit(writer);
    return visit->place->reason == REASON_PIPE && place_call_is(visit->place, "read") && own &&
           graph_site(graph, own->place)->purpose == FOR_PACE;
}

const struct thread_activity *bottleneck_behind(const struct graph *graph,
                                                const struct thread_activity *waiter,
                                                const struct visit *visit)
{
    const struct thread_activity *stage = NULL;
    for (int links = 0; visit && links < CHAIN_MOST_LINKS; links++) {
        const struct thread_activity *waker = graph_waker(graph, visit);
        if (!waker || waker->role == waiter->role || waker == stage)
            break;
        if (waker->role->program != waiter->role->program && is_paced_input(graph, visit, waker))
            break;
        stage = is_never_free(waker) ? waker : stage;
        visit = graph_main_sleep(waker);
        /* Its own reader waits for input, so the program keeps up with its source. */
        if (visit && waker->role->program == waiter->role->program &&
            graph_site(graph, visit->place)->purpose == FOR_WORK)
            break;
    }
    return stage;
}

/* A stage that computes is held up by too few threads only if there are CPUs for more. With CPUs to
 * spare it is a full thread, which capacity.c reports. */
static bool could_be_wider(const struct diagnosis_input *input, const struct thread_activity *stage)
{
    const struct role *role = stage->role;
    if (graph_main_sleep(stage))
        return true;
    return role->count < (int64_t)input->cpu_count &&
           ratio(role->on_cpu_ns, role->life_ns) >= MOST && input_idle_cpus(input, NULL) < HALF;
}

static void mark(struct causes *causes, const struct thread_activity *stage,
                 const struct thread_activity *waiter)
{
    if (!could_be_wider(causes->input, stage))
        return;
    struct map_entry *entry = map_put(&causes->bottlenecks, (uintptr_t)stage->role);
    entry->pointer = entry->pointer ? entry->pointer : (void *)waiter;
}

/* For each item, a stage in the middle wakes both the one before it and the one after it. */
static bool is_a_neighbour(const struct graph *graph, const struct thread_activity *stage,
                           const struct thread_activity *waiter, const struct visit *visit)
{
    const struct visit *own = graph_main_visit(stage);
    return own && waiter->role->program == stage->role->program && waiter->role->count == 1 &&
           ratio(visit->woken_ns, stage->wall_ns) >= HALF && graph_waker(graph, visit) == stage &&
           ratio(min64(own->count, visit->count), max64(own->count, visit->count)) >= HALF;
}

/* One wait has many sites where a JIT compiler moves it. */
static int64_t alike_ns(const struct graph *graph, const struct thread_activity *waiter,
                        const struct visit *visit)
{
    const struct thread_activity *waker = graph_waker(graph, visit);
    int64_t ns = 0;
    if (!waker || ratio(visit->ns, waiter->wall_ns) < A_LITTLE)
        return 0;
    vec_each (other, &waiter->visits) {
        const struct thread_activity *its = graph_waker(graph, other);
        ns += its && its->role == waker->role && other->place->call == visit->place->call
                  ? other->ns
                  : 0;
    }
    return ns;
}

static bool is_held_up(const struct graph *graph, const struct thread_activity *waiter,
                       const struct visit *visit)
{
    const struct wait_site *site = graph_site(graph, visit->place);
    if (visit->count >= LEAST_REPEATS &&
        ratio(alike_ns(graph, waiter, visit), waiter->wall_ns) >= HALF)
        return true;
    return !site_is_home(site) && site->count >= LEAST_REPEATS && visit->count &&
           graph_holds_up_pool(graph, site->ns - site->unended_ns,
                               ratio(visit->ns, graph_working_ns(waiter)));
}

/* The waiters are the stage's own pool of workers, if a library keeps them so, or if the stage
 * waits for them in most of its rounds. One that work piles up for would not have to. */
static bool works_for(const struct graph *graph, const struct thread_activity *waiter,
                      const struct wait_site *site, const struct thread_activity *stage)
{
    int64_t calls = 0;
    vec_each (visit, &stage->visits) {
        const struct wait_site *own = graph_site(graph, visit->place);
        int64_t ns = 0;
        link_each_child (link, own->link) {
            const struct thread_activity *waker = graph_thread(graph, link->serial);
            ns += waker && waker->role == waiter->role ? link->ns : 0;
        }
        if (own->link && !reason_is_harmful(own->reason) && ratio(ns, own->link->ns) >= HALF)
            calls += visit->count;
    }
    return site_is_idle_pool(site) || ratio(calls, graph_main_visit(stage)->count) >= HALF;
}

/* A semaphore that a pool's jobs give back bounds the pool's queue, so that is full. One job alone
 * may be a loop that signals at its own pace. */
static bool is_at_full_pool(const struct graph *graph, const struct wait_site *site,
                            const struct thread_activity *stage)
{
    const struct visit *own = graph_main_sleep(stage);
    return own && stage->role->count > 1 && known_is_semaphore(site->example.stack) &&
           known_is_pools_job(graph_site(graph, own->place)->example.stack);
}

static void look_at(struct causes *causes, struct map *neighbours,
                    const struct thread_activity *waiter, const struct visit *visit)
{
    const struct graph *graph = causes->input->graph;
    const struct wait_site *site = graph_site(graph, visit->place);
    if (!is_held_up(graph, waiter, visit) || site->purpose == FOR_CHILD ||
        reason_is_harmful(site->reason))
        return;
    const struct thread_activity *stage = bottleneck_behind(graph, waiter, visit);
    if (!stage)
        return;
    bool sleeps = graph_main_sleep(stage);
    bool is_client = stage->role->program->listens && !waiter->role->program->listens &&
                     (site->reason == REASON_NET || site->reason == REASON_POLL);
    /* A source that paces itself needs one thread, so several are a pool with more callers. */
    bool is_pool = stage->role->program == waiter->role->program && stage->role->count > 1 &&
                   waiter->role->count > stage->role->count && sleeps &&
                   !works_for(graph, waiter, site, stage);
    if (!site_is_home(site) || ((is_client || is_pool) && sleeps) ||
        is_at_full_pool(graph, site, stage)) {
        mark(causes, stage, waiter);
    } else if (sleeps && is_a_neighbour(graph, stage, waiter, visit)) {
        struct map_entry *first = map_put(neighbours, (uintptr_t)stage);
        const struct wait_site *other = first->pointer;
        if (other && (other->meaning != MEANS_HOME || site->meaning != MEANS_HOME) && other != site)
            mark(causes, stage, waiter);
        first->pointer = (void *)site;
    }
}

/* Connections wait to be accepted, so the largest of the roles that are never free is too small. A
 * supervisor is never free either. */
static void look_at_backlog(struct causes *causes, const struct program *program)
{
    const struct role *pool = NULL;
    vec_each (each, &program->roles) {
        const struct role *role = *each;
        if (!role->are_jobs && ratio(role->free_ns, role->life_ns) < A_LITTLE &&
            (!pool || (role->count != pool->count ? role->count > pool->count
                                                  : role->on_cpu_ns > pool->on_cpu_ns)))
            pool = role;
    }
    if (!pool || (pool->count == 1 && ratio(pool->on_cpu_ns, program->on_cpu_ns) < HALF))
        return;
    const struct thread_activity *first = pool->threads.items[0];
    const struct visit *visit = graph_main_sleep(first);
    if (visit && visit->count >= LEAST_REPEATS)
        mark(causes, first, NULL);
}

void bottleneck_find(struct causes *causes)
{
    const struct graph *graph = causes->input->graph;
    struct map neighbours = {0}; /* a stage to the site of one */
    vec_each (thread, &graph->activity->threads)
        vec_each (visit, &thread->visits)
            if (!thread->kernel)
                look_at(causes, &neighbours, thread, visit);
    vec_each (program, &graph->programs)
        if (backlog_is_queue((*program)->backlog))
            look_at_backlog(causes, *program);
    map_free(&neighbours);
}
