/* Time for which a thread could run and did not: who ran instead, or what kept it from an idle CPU.
 * Only waits for a CPU that was running something are crowding or preemption. */
#include "base/memory.h"
#include "diagnosis/causes/causes.h"

/* Time starved over time run, in waits of any length. Short waits are what a healthy server does
 * all day: MariaDB had up to 1.6 without being overloaded. */
#define CROWDED_BY_SHORT_WAITS 2.5

static struct crowd **crowd_on(const struct causes *causes, int cpu)
{
    const struct cpu_row *row = input_cpu(causes->input, cpu);
    return row && causes->crowd_of_cpu[row - causes->input->cpus]
               ? &causes->crowd_of_cpu[row - causes->input->cpus]
               : NULL;
}

/* Two spinners that share a CPU wait for as long as it is busy, all in long waits. The scheduler
 * spreads a crowd unevenly, so a CPU with fewer long waits may still be a part of one. */
static void find_crowded_cpus(struct causes *causes)
{
    const struct diagnosis_input *input = causes->input;
    AUTO_FREE struct placement *sums = memory_zeroed(input->cpu_count, sizeof(*sums));
    causes->crowd_of_cpu = (struct crowd **)memory_zeroed(input->cpu_count, sizeof(struct crowd *));
    vec_each (thread, &input->activity->threads) {
        vec_each (placement, &thread->placements) {
            const struct cpu_row *row = input_cpu(input, placement->cpu);
            if (row) {
                sums[row - input->cpus].starved_ns += placement->starved_ns;
                sums[row - input->cpus].long_ns += placement->long_ns;
            }
        }
    }
    for (size_t i = 0; i < input->cpu_count; i++) {
        const struct cpu_row *row = &input->cpus[i];
        bool is_dense = ratio(sums[i].long_ns, row->busy_ns) >= MOST ||
                        ratio(sums[i].starved_ns, row->busy_ns) >= CROWDED_BY_SHORT_WAITS;
        if (ratio(is_dense ? sums[i].starved_ns : sums[i].long_ns, row->wall_ns) < A_PART)
            continue;
        struct crowd *crowd = causes->crowd_of_cpu[i] = NEW(struct crowd);
        *crowd = (struct crowd){.busy_ns = row->busy_ns,
                                or_zero(row->idle_ns),
                                sums[i].starved_ns,
                                .is_dense = is_dense};
        vec_push(&crowd->cpus, row);
        vec_push(&causes->crowds, crowd);
    }
}

static void join(struct causes *causes, struct crowd *into, struct crowd *from)
{
    vec_each (row, &from->cpus) {
        causes->crowd_of_cpu[*row - causes->input->cpus] = into;
        vec_push(&into->cpus, *row);
    }
    into->busy_ns += from->busy_ns;
    into->idle_ns += from->idle_ns;
    into->starved_ns += from->starved_ns;
    into->is_dense |= from->is_dense;
    from->cpus.count = 0;
}

/* CPUs are one crowd if one program waits on them. */
static void join_crowds(struct causes *causes)
{
    struct map cpu_of_program = {0};
    vec_each (thread, &causes->input->activity->threads) {
        vec_each (placement, &thread->placements) {
            struct crowd **crowd = crowd_on(causes, placement->cpu);
            if (!crowd || thread->kernel ||
                ratio(placement->starved_ns, thread->wall_ns) < A_LITTLE)
                continue;
            struct map_entry *first =
                map_put(&cpu_of_program, program_family(thread->role->program));
            first->pointer = first->pointer ? first->pointer : (void *)crowd;
            if (*(struct crowd **)first->pointer != *crowd)
                join(causes, *(struct crowd **)first->pointer, *crowd);
        }
    }
    map_free(&cpu_of_program);
    for (size_t i = 0; i < causes->input->cpu_count; i++)
        if (causes->crowd_of_cpu[i] && !causes->crowd_of_cpu[i]->is_dense)
            causes->crowd_of_cpu[i] = NULL;
}

void queued_find_crowds(struct causes *causes)
{
    struct map by_name = {0};
    find_crowded_cpus(causes);
    if (!causes->crowds.count)
        return;
    join_crowds(causes);
    /* The busiest come last, so that one of them stands for its name. */
    const struct activity *activity = causes->input->activity;
    for (size_t i = activity->threads.count; i-- > 0;) {
        const struct thread_activity *thread = &activity->threads.items[i];
        vec_each (placement, &thread->placements) {
            struct crowd **crowd = crowd_on(causes, placement->cpu);
            if (!crowd || !thread->process_name)
                continue;
            int64_t *ns = &map_put(&by_name, map_pair((uintptr_t)*crowd,
                                                      (uintptr_t)thread->process_name << 1 |
                                                          thread->in_scope))
                               ->number;
            *ns += placement->on_cpu_ns;
            if (*ns >= (*crowd)->largest_ns) {
                (*crowd)->largest = thread;
                (*crowd)->largest_ns = *ns;
            }
        }
    }
    vec_each (crowd, &causes->crowds)
        if ((*crowd)->largest && (*crowd)->largest->in_scope)
            (*crowd)->waste = running_root(causes, (*crowd)->largest);
    map_free(&by_name);
}

static const struct program *program_of(const struct graph *graph,
                                        const struct preemptor *preemptor)
{
    const struct thread_activity *thread = graph_thread_by_id(graph, preemptor->who.tid);
    return thread ? thread->role->program : NULL;
}

/* A program's jobs count together, whatever their names. */
static const struct preemptor *main_preemptor(const struct graph *graph,
                                              const struct thread_activity *thread,
                                              bool counts_equals, int64_t *most_ns)
{
    const struct preemptor *most = NULL;
    *most_ns = 0;
    vec_each (preemptor, &thread->preemptors) {
        const struct program *program = program_of(graph, preemptor);
        int64_t ns = 0;
        vec_each (other, &thread->preemptors) {
            if (other != preemptor && (!program || program_of(graph, other) != program))
                continue;
            /* A real-time thread gives way to a lesser one only when it is throttled. */
            if (priority_is_realtime(thread->priority) &&
                priority_is_higher(thread->priority, other->priority))
                continue;
            /* Short waits between equals are what a client and its server do all day. */
            ns += priority_is_higher(other->priority, thread->priority) ? other->ns
                  : counts_equals && program != thread->role->program   ? other->long_ns
                                                                        : 0;
        }
        if (ns > *most_ns || (most && ns == *most_ns && preemptor->ns > most->ns)) {
            most = preemptor;
            *most_ns = ns;
        }
    }
    return most;
}

const struct preemptor *queued_main_preemptor(const struct graph *graph,
                                              const struct thread_activity *thread, int64_t *ns)
{
    return main_preemptor(graph, thread, true, ns);
}

int64_t queued_idle_elsewhere_ns(const struct diagnosis_input *input,
                                 const struct thread_activity *thread)
{
    int64_t idle_ns = 0;
    link_each_child (link, idle_cause(input->idle, CAUSE_ELSEWHERE)->root)
        idle_ns += link_thread_ns(link, thread->serial);
    return idle_ns;
}

static bool is_kept_from_idle_cpus(const struct diagnosis_input *input,
                                   const struct thread_activity *thread)
{
    int64_t idle_ns = 0;
    if (!thread->affinity || ratio(or_zero(idle_cause(input->idle, CAUSE_ELSEWHERE)->forbidden_ns),
                                   input->wall_ns) < A_PART)
        return false;
    for (size_t i = 0; i < input->cpu_count; i++)
        if (!cpu_list_has(thread->affinity, (int)input->cpus[i].cpu))
            idle_ns += idle_elsewhere_ns(input->idle, input->cpus[i].cpu);
    return ratio(idle_ns, input->wall_ns) >= A_PART;
}

/* A build runs a job or two more than there are CPUs, to keep them full, and some CPU must take
 * those. */
static bool is_in_modest_batch(struct causes *causes, const struct thread_activity *thread)
{
    const struct program *program = thread->role->program;
    struct map_entry *entry = map_put(&causes->modest, (uintptr_t)program);
    if (!entry->number) {
        int64_t jobs_ns = 0;
        vec_each (role, &program->roles)
            jobs_ns += (*role)->are_jobs ? (*role)->on_cpu_ns : 0;
        entry->number = 1 + (ratio(jobs_ns, program->on_cpu_ns) >= HALF &&
                             ratio(program->starved_ns, program->on_cpu_ns) < MOST);
    }
    return entry->number > 1;
}

/* Returns how many parts there are. */
static size_t split(struct causes *causes, const struct thread_activity *thread,
                    struct part parts[MOST_PARTS])
{
    const struct diagnosis_input *input = causes->input;
    int64_t left_ns = activity_starved_ns(thread), crowded_ns = 0, most_ns = 0, preemptor_ns = 0;
    const struct crowd *crowd = NULL;
    vec_each (placement, &thread->placements) {
        struct crowd **here = crowd_on(causes, placement->cpu);
        crowded_ns += here ? placement->starved_ns : 0;
        if (here && placement->starved_ns > most_ns) {
            crowd = *here;
            most_ns = placement->starved_ns;
        }
    }
    const struct thread_activity *waiter = map_get(&causes->inverted, (uintptr_t)thread);
    if (waiter) {
        parts[0] =
            (struct part){{LOSS_INVERSION, thread->serial, thread, .detail = waiter}, left_ns};
        return 1;
    }

    size_t count = 0;
    const struct preemptor *preemptor =
        main_preemptor(input->graph, thread, 2 * crowded_ns <= left_ns, &preemptor_ns);
    bool asked_for_it = thread->priority > DEFAULT_PRIORITY && !input_is_narrowed(input);
    if (preemptor && 2 * preemptor_ns >= left_ns) {
        const struct program *program = program_of(input->graph, preemptor);
        struct root root = {asked_for_it ? LOSS_NONE : LOSS_PREEMPTION,
                            program ? (uintptr_t)program : (uintptr_t)preemptor->program, thread,
                            .detail = preemptor};
        parts[count++] = (struct part){root, min64(preemptor_ns, left_ns)};
        left_ns -= parts[0].ns;
    }
    crowded_ns = min64(crowded_ns, left_ns);
    if (crowd && crowd->waste.cause != LOSS_NONE) {
        parts[count++] = (struct part){crowd->waste, crowded_ns};
        return count;
    }
    int64_t elsewhere_ns = min64(left_ns, queued_idle_elsewhere_ns(input, thread));
    if (left_ns && is_kept_from_idle_cpus(input, thread)) {
        parts[count++] = (struct part){{LOSS_AFFINITY, (uintptr_t)thread->affinity, thread},
                                       max64(crowded_ns, elsewhere_ns)};
        return count;
    }
    /* Some CPU is idle now and then while any crowd lasts. */
    const struct link *queue = link_largest_child(idle_cause(input->idle, CAUSE_ELSEWHERE)->root);
    if (queue && ratio(queue->ns, input->wall_ns) >= A_PART) {
        parts[count++] = (struct part){
            {LOSS_IDLE_ELSEWHERE, (uintptr_t)thread->role->program, thread}, elsewhere_ns};
        left_ns -= elsewhere_ns;
    }
    if (crowd && !is_in_modest_batch(causes, thread))
        parts[count++] = (struct part){{LOSS_CROWDING, (uintptr_t)crowd, thread, .detail = crowd},
                                       min64(crowded_ns, left_ns)};
    return count;
}

struct root queued_root(struct causes *causes, const struct thread_activity *thread)
{
    struct part parts[MOST_PARTS], largest = {{LOSS_NONE}};
    for (size_t i = 0, count = split(causes, thread, parts); i < count; i++)
        largest = parts[i].ns > largest.ns ? parts[i] : largest;
    return 2 * largest.ns >= activity_starved_ns(thread) ? largest.root : (struct root){LOSS_NONE};
}

struct root throttled_root(const struct thread_activity *thread)
{
    const char *cgroup = thread->limits[LIMIT_CPU].cgroup;
    if (priority_is_realtime(thread->priority))
        return (struct root){LOSS_REALTIME, (uint64_t)activity_main_cpu(thread), thread};
    return (struct root){LOSS_QUOTA, (uintptr_t)(cgroup ? cgroup : thread->cgroup), thread};
}

void queued_book(struct causes *causes, const struct thread_activity *thread)
{
    struct part parts[MOST_PARTS];
    for (size_t i = 0, count = split(causes, thread, parts); i < count; i++)
        losses_book(causes->losses, parts[i].root,
                    (struct loss){thread, .ns = parts[i].ns,
                                  .is_behind = parts[i].root.cause < LOSS_QUOTA ||
                                               parts[i].root.cause >= LOSS_INTERRUPT});
    losses_book(causes->losses, throttled_root(thread),
                (struct loss){thread, .ns = thread->throttled_ns});
    /* That is how a quota looks in a trace that cannot see it. */
    if (!(causes->input->context->info->sees & SEES_THROTTLING))
        losses_book(causes->losses,
                    (struct root){LOSS_IDLE_HERE, (uintptr_t)thread->role->program, thread},
                    (struct loss){thread, .ns = thread->stalled_ns});
}
