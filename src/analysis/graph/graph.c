#include "analysis/graph/graph.h"

#include "analysis/graph/homes.h"
#include "analysis/roles.h"
#include "base/memory.h"

/* Ancestors that are followed. Only a reused pid can make a cycle. */
#define MOST_GENERATIONS 64

struct builder {
    struct graph *graph;
    const struct analysis *roles;
    struct map by_pid;         /* to the thread that stands for the process */
    struct map programs, kept; /* a key to a program, and to a role */
    struct strpool stems;
};

static bool is_job(const struct graph *graph, const struct thread_activity *thread)
{
    return thread->is_new &&
           ratio(thread->wall_ns / activity_thread_count(thread), graph->wall_ns) < HALF;
}

/* A server that was started in the trace is a program of its own. */
static bool is_brief_process(const struct graph *graph, const struct thread_activity *first)
{
    return first->process.birth_ns != NO_VALUE && is_job(graph, first) && !first->process.listens;
}

/* Up through short-lived processes, and from a forked worker to its parent. */
static const struct thread_activity *find_first(const struct builder *builder,
                                                const struct thread_activity *thread)
{
    const struct thread_activity *first = map_get(&builder->by_pid, (uint64_t)thread->process.pid);
    if (!first || first->process.serial != thread->process.serial)
        first = thread;
    for (int left = MOST_GENERATIONS; left; left--) {
        const struct thread_activity *parent =
            map_get(&builder->by_pid, (uint64_t)first->process.ppid);
        if (is_brief_process(builder->graph, first))
            parent = parent ? parent : map_get(&builder->by_pid, (uint64_t)first->process.starter);
        else if (parent &&
                 (parent->process_name != first->process_name || first->process.has_execed))
            parent = NULL;
        if (!parent || parent == first || parent->kernel)
            break;
        first = parent;
    }
    return first;
}

/* Where the source has no processes, threads go by their names. */
static struct program *program_of(struct builder *builder, const struct thread_activity *thread)
{
    const struct thread_activity *first =
        thread->process.pid ? find_first(builder, thread) : thread;
    const char *name = thread->who.comm ? thread->who.comm : "";
    uint64_t key =
        thread->process.pid
            ? first->process.serial
            : map_pair((uintptr_t)strpool_add(&builder->stems, name, roles_stem_length(name)),
                       thread->in_scope);
    struct map_entry *entry = map_put(&builder->programs, key);
    if (!entry->pointer) {
        entry->pointer = NEW(struct program);
        *(struct program *)entry->pointer = (struct program){first, .is_batch = first->has_ended};
        vec_push(&builder->graph->programs, entry->pointer);
    }
    return entry->pointer;
}

static struct role *role_of(struct builder *builder, const struct thread_activity *thread)
{
    struct program *program = program_of(builder, thread);
    struct thread_role known = roles_of(builder->roles, thread->serial);
    const struct thread_activity *first = map_get(&builder->by_pid, (uint64_t)thread->process.pid);
    bool in_other_process = thread->process.serial != program->first->process.serial;
    bool is_collector = known_collector(thread->who.comm);
    bool are_jobs = !is_collector && thread != program->first &&
                    (in_other_process ? is_brief_process(builder->graph, first ? first : thread)
                                      : is_job(builder->graph, thread) && thread->has_ended);
    uint64_t kind = is_collector ? 1 : are_jobs ? 2U + in_other_process : 4 + known.id;
    struct map_entry *entry =
        map_put(&builder->kept, map_pair((uintptr_t)program, known.name || kind < 4 ? kind : 0));
    if (!entry->pointer) {
        struct role *role = entry->pointer = NEW(struct role);
        *role = (struct role){program, thread->who.comm, .are_jobs = are_jobs,
                              .is_collector = is_collector};
        vec_push(&program->roles, role);
        vec_push(&builder->graph->roles, role);
    }
    return entry->pointer;
}

static void add_thread(struct builder *builder, struct thread_activity *thread)
{
    struct role *role = thread->role = role_of(builder, thread);
    struct program *program = role->program;
    vec_push(&role->threads, thread);
    role->count += activity_thread_count(thread);
    role->life_ns += thread->wall_ns - thread->unknown_ns;
    role->on_cpu_ns += thread->on_cpu_ns;
    program->on_cpu_ns += thread->on_cpu_ns;
    program->starved_ns += activity_starved_ns(thread);
    program->in_scope |= thread->in_scope;
    program->listens |= thread->process.listens;
    program->backlog = max64(program->backlog, thread->process.backlog);
}

static void add_child(struct graph *graph, struct thread_activity *thread)
{
    if (thread->who.tid != thread->who.pid || (thread->has_ended && !thread->last_sleep.place))
        return;
    bool has_sibling = map_find(&graph->only_children, (uint64_t)thread->process.ppid);
    map_put(&graph->only_children, (uint64_t)thread->process.ppid)->pointer =
        has_sibling || thread->process.threads > 1 ? NULL : thread;
}

static void add_edges(const struct graph *graph, struct thread_activity *thread)
{
    struct role *role = thread->role;
    thread->home_ns = 0;
    vec_each (visit, &thread->visits) {
        const struct wait_site *site = graph_site(graph, visit->place);
        const struct thread_activity *waker = graph_waker(graph, visit);
        bool is_input = site->purpose == FOR_WORK &&
                        (site->reason == REASON_POLL || site->reason == REASON_NET);
        thread->home_ns += site_is_home(site) ? visit->ns : 0;
        role->free_ns += site->purpose == FOR_WORK ||
                                 (site->purpose == FOR_CHILD && visit->count < LEAST_REPEATS)
                             ? visit->ns
                             : 0;
        role->serves |= is_input && visit->count >= LEAST_REPEATS &&
                        (waker ? waker->role->program != role->program : thread->process.listens);
        if (waker && waker->role != role)
            waker->role->awaited_ns += visit->woken_ns;
    }
    role->home_ns += thread->home_ns;
}

/* As a server's child that saves its data, or a thread that compacts it. */
static bool is_background(const struct graph *graph, const struct role *role)
{
    bool serves = false, is_active = false, awaits_child = false;
    vec_each (other, &role->program->roles) {
        serves |= (*other)->serves;
        if (*other == role || (*other)->are_jobs)
            continue;
        vec_each (visit, &(*other)->threads.items[0]->visits) {
            is_active |=
                visit->count >= LEAST_REPEATS && site_is_home(graph_site(graph, visit->place));
            awaits_child |= graph_site(graph, visit->place)->purpose == FOR_CHILD &&
                            ratio(visit->ns, role->life_ns / role->count) >= HALF;
        }
    }
    bool is_child = role->threads.items[0]->process.serial != role->program->first->process.serial;
    bool is_late = role->threads.items[0]->is_new &&
                   ratio(role->threads.items[0]->start_ns - role->program->first->start_ns,
                         graph->wall_ns) >= A_LITTLE;
    return !role->serves && !role->is_collector &&
           ratio(role->awaited_ns, min64(role->life_ns, graph->wall_ns)) < A_LITTLE &&
           (is_child && (role->are_jobs || is_late) ? is_active && !awaits_child : serves);
}

void graph_build(struct graph *graph, struct activity *activity, const struct analysis *roles,
                 const struct link *chains, int64_t wall_ns)
{
    *graph = (struct graph){wall_ns, activity};
    struct builder builder = {graph, roles};
    vec_each (thread, &activity->threads) {
        map_put(&graph->by_serial, thread->serial)->pointer = thread;
        if (!map_get(&graph->by_tid, (uint64_t)thread->who.tid))
            map_put(&graph->by_tid, (uint64_t)thread->who.tid)->pointer = thread;
        const struct thread_activity *known =
            map_get(&builder.by_pid, (uint64_t)thread->process.pid);
        if (thread->process.pid &&
            (!known || (thread->who.tid == thread->who.pid && known->who.tid != known->who.pid)))
            map_put(&builder.by_pid, (uint64_t)thread->process.pid)->pointer = thread;
    }
    vec_each (thread, &activity->threads) {
        add_thread(&builder, thread);
        add_child(graph, thread);
    }
    homes_find(graph, chains);
    vec_each (thread, &activity->threads)
        add_edges(graph, thread);
    vec_each (each, &graph->roles) {
        struct role *role = *each;
        role->busy = ratio(role->life_ns - role->home_ns,
                           role->are_jobs ? max64(role->life_ns, wall_ns) : role->life_ns);
        role->is_background = role->on_cpu_ns && is_background(graph, role);
    }
    map_free(&builder.by_pid);
    map_free(&builder.programs);
    map_free(&builder.kept);
    strpool_free(&builder.stems);
}

void graph_free(struct graph *graph)
{
    vec_each (program, &graph->programs) {
        vec_free(&(*program)->roles);
        free(*program);
    }
    vec_each (role, &graph->roles) {
        vec_free(&(*role)->threads);
        free(*role);
    }
    vec_free(&graph->programs);
    vec_free(&graph->roles);
    vec_free(&graph->sites);
    map_free(&graph->by_serial);
    map_free(&graph->by_tid);
    map_free(&graph->only_children);
}

const struct visit *graph_main_visit(const struct thread_activity *thread)
{
    const struct visit *largest = thread->visits.items;
    vec_each (visit, &thread->visits)
        if (visit->ns > largest->ns)
            largest = visit;
    return largest;
}
