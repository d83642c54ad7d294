#include "diagnosis/limits.h"

#include <math.h>

#include "diagnosis/policy.h"

#define MOST_IN_SCOPE 8
#define MOST_ON_MACHINE 3

static const enum bound bounds[LOSS_CAUSES] = {
    [LOSS_LOCK] = BOUND_LOCK,
    [LOSS_IO] = BOUND_IO,
    [LOSS_MEMORY] = BOUND_MEMORY,
    [LOSS_HANDLER] = BOUND_SERIAL,
    [LOSS_BOTTLENECK] = BOUND_SERIAL,
    [LOSS_STUCK] = BOUND_STUCK,
    [LOSS_DEADLOCK] = BOUND_STUCK,
    [LOSS_PEER] = BOUND_PEER,
    [LOSS_TIMER] = BOUND_TIMER,
    [LOSS_QUOTA] = BOUND_QUOTA,
    [LOSS_CROWDING] = BOUND_CPU,
    [LOSS_PREEMPTION] = BOUND_CPU,
    [LOSS_INVERSION] = BOUND_LOCK,
    [LOSS_AFFINITY] = BOUND_CPU,
    [LOSS_IDLE_ELSEWHERE] = BOUND_CPU,
    [LOSS_IDLE_HERE] = BOUND_UNKNOWN,
    [LOSS_INTERRUPT] = BOUND_INTERRUPTS,
    [LOSS_SWITCHES] = BOUND_CPU,
    [LOSS_SPIN] = BOUND_CPU,
    [LOSS_PAUSE] = BOUND_PAUSE,
    [LOSS_CHURN] = BOUND_CPU,
    [LOSS_FULL_THREAD] = BOUND_SERIAL,
    [LOSS_UNEVEN] = BOUND_SERIAL,
    [LOSS_SERIAL] = BOUND_SERIAL,
    [LOSS_REALTIME] = BOUND_QUOTA,
    [LOSS_LONG_HANDLER] = BOUND_SERIAL,
};

/* What a program, or one of its roles, has lost in a group. */
struct program_loss {
    const struct loss_group *group;
    const struct role *role; /* of its worst victim */
    int64_t ns, life_ns;
    bool is_of_work; /* `life_ns` leaves out the sleeps at home */
};

static struct program_loss loss_in(const struct loss_group *group, const struct program *program,
                                   const struct role *role)
{
    struct program_loss loss = {group};
    vec_each (victim, &group->victims) {
        if (victim->thread->role->program != program || (role && victim->thread->role != role))
            continue;
        /* A pause also stops the run time's idle threads, each for a moment. */
        if (group->root.cause == LOSS_PAUSE && ratio(victim->ns, loss.ns) < A_LITTLE && loss.ns)
            continue;
        loss.role = loss.role ? loss.role : victim->thread->role;
        loss.ns += victim->ns + victim->hidden_ns;
        loss.life_ns += victim->thread->wall_ns;
    }
    return loss;
}

/* The same loss against the time that its victims have work, if it is a sleep that holds up a pool;
 * or none. */
static struct program_loss loss_of_pool(const struct graph *graph, struct program_loss loss)
{
    if (!loss.role || loss.group->root.cause >= LOSS_QUOTA)
        return (struct program_loss){0};
    loss.life_ns = 0;
    loss.is_of_work = true;
    vec_each (victim, &loss.group->victims)
        if (victim->thread->role->program == loss.role->program)
            loss.life_ns += graph_working_ns(victim->thread);
    loss.life_ns = max64(loss.life_ns, loss.ns);
    return graph_holds_up_pool(graph, loss.ns, ratio(loss.ns, loss.life_ns))
               ? loss
               : (struct program_loss){0};
}

/* A fault that takes a part of its victims' time. A full thread is the limit only failing that. */
static struct program_loss largest_fault(const struct losses *losses, const struct program *program)
{
    struct program_loss largest = {0};
    vec_each (group, &losses->groups) {
        struct program_loss loss = group->severity >= SEVERITY_WARNING
                                       ? loss_in(group, program, NULL)
                                       : (struct program_loss){0};
        if (ratio(loss.ns, loss.life_ns) < A_PART)
            loss = loss_of_pool(losses->input->graph, loss);
        if (!loss.group)
            continue;
        int order = largest.group ? policy_is_capacity(largest.group->root.cause) -
                                        policy_is_capacity(group->root.cause)
                                  : 1;
        if (order > 0 || (order == 0 && loss.ns > largest.ns))
            largest = loss;
    }
    return largest;
}

static struct program_loss largest_loss(const struct losses *losses, const struct role *role)
{
    struct program_loss largest = {0};
    vec_each (group, &losses->groups) {
        struct program_loss loss = policy_is_capacity(group->root.cause)
                                       ? (struct program_loss){0}
                                       : loss_in(group, role->program, role);
        largest = loss.ns > largest.ns ? loss : largest;
    }
    return largest;
}

static bool is_in_scope(const struct role *role)
{
    vec_each (thread, &role->threads)
        if ((*thread)->in_scope)
            return true;
    return false;
}

/* A thread that has started the others may have had most of the CPU time, and so may a run time's
 * compiler. Go's threads all do both its own work and the program's. */
static bool is_aside(const struct graph *graph, const struct role *role)
{
    const struct thread_activity *first = role->threads.items[0];
    const struct visit *visit = graph_main_visit(first);
    const struct wait_site *site = visit ? graph_site(graph, visit->place) : NULL;
    bool joins = site && site->reason == REASON_CHILD && place_call_is(visit->place, "futex") &&
                 ratio(visit->ns, first->wall_ns) >= MOST;
    return role->is_background || joins ||
           (site && known_is_housekeeping(site->example.stack) &&
            !known_is_go(site->example.stack));
}

/* The role with the least time to spare, of those that do a part of the work; or the one that does
 * most. A thread that only waits for the others does none. */
static const struct role *main_role(const struct graph *graph, const struct program *program)
{
    const struct role *largest = NULL, *busiest = NULL;
    vec_each (each, &program->roles) {
        const struct role *role = *each;
        if (!is_in_scope(role))
            continue;
        if (!largest || (is_aside(graph, largest) == is_aside(graph, role)
                             ? role->on_cpu_ns > largest->on_cpu_ns
                             : is_aside(graph, largest)))
            largest = role;
        if (!role->is_background && role->busy >= MOST &&
            ratio(role->free_ns, role->life_ns) < A_PART &&
            ratio(role->on_cpu_ns, program->on_cpu_ns) >= A_LITTLE &&
            (!busiest || role->on_cpu_ns > busiest->on_cpu_ns))
            busiest = role;
    }
    return busiest ? busiest : largest;
}

static struct limit of_loss(const struct graph *graph, const struct program *program,
                            struct program_loss loss)
{
    const struct root *root = &loss.group->root;
    bool is_capacity = policy_is_capacity(root->cause);
    bool is_anothers = root->thread && root->cause != LOSS_DEADLOCK &&
                       program_family(root->thread->role->program) != program_family(program) &&
                       (root->cause < LOSS_QUOTA || root->cause >= LOSS_SPIN);
    struct limit limit = {
        program,
        is_anothers ? BOUND_PEER : bounds[root->cause],
        loss.role,
        ratio(is_capacity && root->thread ? root->thread->on_cpu_ns : loss.ns, loss.life_ns),
        loss.group,
        .is_of_work = loss.is_of_work};
    limit.site = root->site               ? root->site
                 : loss.group->vias.count ? loss.group->vias.items[0].site
                                          : NULL;
    if (is_anothers) {
        const struct visit *visit = graph_main_visit(loss.role->threads.items[0]);
        limit.site = visit ? graph_site(graph, visit->place) : NULL;
        limit.awaited = root->thread;
    }
    return limit;
}

/* Between its sleeps it keeps dealing with a peer that is ready, so the sleeps set its rate. */
static bool has_peer(const struct graph *graph, const struct thread_activity *thread)
{
    vec_each (visit, &thread->visits)
        if (visit->count >= LEAST_REPEATS && graph_waker(graph, visit) &&
            !reason_is_harmful(graph_site(graph, visit->place)->reason))
            return true;
    return false;
}

/* It sleeps more than it runs, and loses nothing. */
static struct limit of_sleeper(const struct diagnosis_input *input, const struct role *role)
{
    const struct graph *graph = input->graph;
    const struct program *program = role->program;
    const struct visit *visit = graph_main_visit(role->threads.items[0]);
    struct limit limit = {program, BOUND_DEMAND, role,
                          role->are_jobs ? 1 - role->busy : ratio(role->home_ns, role->life_ns)};
    if (!visit)
        return limit;
    const struct wait_site *site = graph_site(graph, visit->place);
    bool has_reason = visit->place->call || site->example.stack;
    if (role->are_jobs && has_reason)
        return limit;
    limit.site = site;
    limit.awaited = graph_waker(graph, visit);
    limit.awaited = limit.awaited && limit.awaited->role != role ? limit.awaited : NULL;
    bool awaits_answer = site->reason == REASON_NET && !visit->count;
    bool is_client = !program->listens &&
                     (limit.awaited ? limit.awaited->role->program->listens : awaits_answer);
    if (!has_reason)
        limit.bound = BOUND_UNKNOWN;
    else if (site->purpose == FOR_PACE && !program->listens &&
             has_peer(graph, role->threads.items[0]))
        limit.bound = BOUND_TIMER;
    else if (limit.site->reason == REASON_TIMER)
        limit.bound =
            program->is_batch || limit.site->purpose != FOR_PACE ? BOUND_TIMER : BOUND_DEMAND;
    else if (!site_is_home(limit.site) || is_client ||
             (program->is_batch && !program->listens && !site_is_idle_pool(site) &&
              (limit.awaited || limit.site->reason == REASON_NET)))
        limit.bound = bound_of_reason(site->reason);
    if (role->are_jobs)
        limit.share = ratio(role->life_ns - role->on_cpu_ns, role->life_ns);
    else if (limit.bound != BOUND_DEMAND)
        limit.share =
            ratio(visit->ns, role->threads.items[0]->wall_ns - role->threads.items[0]->unknown_ns);
    return limit;
}

static struct limit limit_of(const struct losses *losses, const struct program *program)
{
    const struct diagnosis_input *input = losses->input;
    struct program_loss fault = largest_fault(losses, program);
    if (fault.group)
        return of_loss(input->graph, program, fault);
    const struct role *role = main_role(input->graph, program);
    const struct thread_activity *first = role->threads.items[0];
    /* A file knows no thread before its first event, however whole it is. */
    bool has_gaps = ratio(input->machine->unknown_ns, input->machine->wall_ns) >= A_LITTLE;
    if (2 * first->unknown_ns >= first->wall_ns && (has_gaps || !role->on_cpu_ns))
        return (struct limit){program, BOUND_UNKNOWN, role,
                              ratio(first->unknown_ns, first->wall_ns)};

    double idle_cpus = input_idle_cpus(input, first->affinity), all_cpus = 0;
    for (size_t i = 0; i < input->cpu_count; i++)
        all_cpus += cpu_list_has(first->affinity, (int)input->cpus[i].cpu);
    int64_t wanted_ns = role->on_cpu_ns;
    vec_each (thread, &role->threads)
        wanted_ns += activity_starved_ns(*thread);
    bool are_cpus_full = idle_cpus >= 0 && idle_cpus <= A_LITTLE * all_cpus && idle_cpus < HALF;
    struct program_loss loss = largest_loss(losses, role);
    bool is_busy = role->busy >= MOST;
    if (is_busy && loss.group && loss.ns > wanted_ns)
        return of_loss(input->graph, program, loss);
    double wanted =
        ratio(wanted_ns, role->are_jobs ? max64(role->life_ns, input->wall_ns) : role->life_ns);
    if (are_cpus_full && ratio(program->on_cpu_ns + program->starved_ns, input->wall_ns) >= HALF)
        return (struct limit){program, BOUND_CPU, role, 1 - idle_cpus / all_cpus};
    if (is_busy && wanted >= role->busy / 2)
        return (struct limit){
            program, ratio(wanted_ns, input->wall_ns) >= MOST * all_cpus ? BOUND_CPU : BOUND_SERIAL,
            role, wanted};
    /* A pool that waits for work from its own program is limited by what limits that. */
    struct limit limit = of_sleeper(input, role);
    bool is_fed = limit.bound == BOUND_PEER && limit.awaited &&
                  limit.awaited->role->program == program && site_is_home(limit.site);
    struct limit feeders = is_fed ? of_sleeper(input, limit.awaited->role) : limit;
    return feeders.bound == BOUND_TIMER || feeders.bound == BOUND_DEMAND ? feeders : limit;
}

/* Go's threads with no goroutine to run sleep on timers and wake each other, which holds up nobody.
 */
static bool is_of_idle_go_threads(const struct diagnosis_input *input, const struct limit *limit)
{
    if (!limit->site || (limit->bound != BOUND_TIMER && limit->bound != BOUND_PEER) ||
        known_users_frame(limit->site->example.stack))
        return false;
    bool awaits_own = limit->awaited && limit->awaited->role->program == limit->program;
    return (limit->bound == BOUND_TIMER || awaits_own || limit->site->reason == REASON_PARKED) &&
           goroutines_run_on(input->graph, limit->role->threads.items[0]);
}

/* A Go program's threads have nothing to do while its goroutines queue, or have one full thread. */
static struct limit with_goroutines(const struct diagnosis_input *input,
                                    const goroutine_faults *faults, struct limit limit)
{
    bool has_other_fault = limit.group && limit.group->severity >= SEVERITY_WARNING &&
                           !policy_is_capacity(limit.group->root.cause);
    vec_each (fault, faults)
        if (fault->thread->role->program == limit.program && fault->severity >= SEVERITY_WARNING &&
            !has_other_fault)
            return (struct limit){limit.program, bounds[fault->cause], limit.role,
                                  fault->queue
                                      ? ratio(fault->queue->readings, fault->process->readings)
                                      : fmin(1, fault->work.running),
                                  .goroutines = fault};
    if (!has_other_fault && is_of_idle_go_threads(input, &limit))
        limit = (struct limit){limit.program, BOUND_DEMAND, limit.role,
                               1 - ratio(limit.role->on_cpu_ns, limit.role->life_ns)};
    limit.has_unseen_goroutines = goroutines_are_unseen(input, limit.program);
    if (limit.has_unseen_goroutines && limit.bound == BOUND_DEMAND)
        limit.bound = BOUND_UNKNOWN;
    return limit;
}

struct candidate {
    const struct program *program;
    bool has_fault;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = a->has_fault != b->has_fault
                    ? b->has_fault - a->has_fault
                    : compare64(b->program->on_cpu_ns, a->program->on_cpu_ns);
    return order
               ? order
               : compare64((int64_t)a->program->first->serial, (int64_t)b->program->first->serial);
}

void limits_find(const struct losses *losses, const goroutine_faults *faults, limit_list *limits)
{
    const struct diagnosis_input *input = losses->input;
    bool is_narrowed = input_is_narrowed(input);
    struct map faulty = {0};
    vec_each (group, &losses->groups)
        vec_each (victim, &group->victims)
            if (group->severity >= SEVERITY_WARNING)
                map_put(&faulty, (uintptr_t)victim->thread->role->program);
    vec_each (fault, faults)
        if (fault->severity >= SEVERITY_WARNING)
            map_put(&faulty, (uintptr_t)fault->thread->role->program);
    VEC(struct candidate) candidates = {0};
    vec_each (each, &input->graph->programs) {
        const struct program *program = *each;
        bool has_fault = map_find(&faulty, (uintptr_t)program);
        if (program->in_scope && (has_fault || is_narrowed || !activity_is_servant(program->first)))
            vec_push(&candidates, (struct candidate){program, has_fault});
    }
    vec_sort(&candidates, compare_candidates);
    vec_each (candidate, &candidates) {
        bool matters = candidate->has_fault || input->context->scope->by_id ||
                       ratio(candidate->program->on_cpu_ns, input->wall_ns) >= A_LITTLE / 2;
        if (!limits->count ||
            (matters && limits->count < (is_narrowed ? MOST_IN_SCOPE : MOST_ON_MACHINE)))
            vec_push(limits, with_goroutines(input, faults, limit_of(losses, candidate->program)));
    }
    vec_free(&candidates);
    map_free(&faulty);
}
