#include "diagnosis/gains/fix.h"

#include <math.h>

#include "analysis/roles.h"
#include "diagnosis/causes/causes.h"

#define each_change(change, thread, scenario) \
    vec_each (thread, &(scenario)->graph->activity->threads) \
        for (struct thread_change * (change) = scenario_thread(scenario, thread); (change); \
             (change) = NULL)

typedef void fixer(struct scenario *scenario, const struct diagnosis_input *input,
                   const struct loss_group *group);

/* Those who wait behind the root wait less by themselves. */
static void remove_waits(struct scenario *scenario, const struct loss_group *group)
{
    if (group->root.site)
        scenario_remove_site(scenario, group->root.site);
    vec_each (via, &group->vias)
        if (!via->is_behind)
            scenario_remove_site(scenario, via->site);
}

static void remove_waste(struct scenario *scenario, const struct diagnosis_input *input,
                         const struct loss_group *group)
{
    remove_waits(scenario, group);
    vec_each (victim, &group->victims) {
        int64_t ns = victim->ns + victim->hidden_ns - victim->asleep_ns - victim->behind_ns;
        scenario_thread(scenario, victim->thread)->run *=
            fmax(0, 1 - ratio(ns, victim->thread->on_cpu_ns));
    }
}

/* The outermost function of the thread's heaviest sample that has one, or without samples that of
 * its main sleep. Names break a tie, since the samples are in the order of their addresses. */
static const char *start_of(const struct graph *graph, const struct thread_activity *thread)
{
    const struct visit *visit = graph_main_visit(thread);
    if (!thread->samples.count)
        return visit ? known_outermost_function(graph_site(graph, visit->place)->example.stack)
                     : NULL;
    const char *best = NULL;
    int64_t most = 0;
    map_each (sample, &thread->samples.weights) {
        const char *start =
            sample->number >= most ? known_outermost_function(samples_stack(sample)) : NULL;
        if (start && (!best || sample->number > most || strcmp(start, best) < 0)) {
            best = start;
            most = sample->number;
        }
    }
    return best;
}

/* One that an unfair lock favours never waits for it, and so has a role of its own. */
static bool has_same_job(const struct graph *graph, const struct thread_activity *a,
                         const struct thread_activity *b)
{
    if (a->role == b->role || !a->who.comm || !b->who.comm)
        return a->role == b->role;
    size_t length = roles_stem_length(a->who.comm);
    if (program_family(a->role->program) != program_family(b->role->program) ||
        length != roles_stem_length(b->who.comm) || strncmp(a->who.comm, b->who.comm, length) != 0)
        return false;
    const char *start = start_of(graph, a), *other = start_of(graph, b);
    return !start || !other || start == other;
}

static void fix_lock(struct scenario *scenario, const struct diagnosis_input *input,
                     const struct loss_group *group)
{
    const struct thread_activity *worst = group->victims.items[0].thread;
    remove_waits(scenario, group);
    /* The thread that keeps the others waiting has to wait a moment itself now and then. */
    vec_each (victim, &group->victims)
        if (ratio(victim->ns, group->victims.items[0].ns) < A_LITTLE &&
            !has_same_job(input->graph, victim->thread, worst))
            scenario_thread(scenario, victim->thread)->is_target = false;
    each_change (change, thread, scenario) {
        bool holds = false;
        vec_each (via, &group->vias)
            link_each_child (link, via->site->link)
                holds |= link_has_thread(link, thread->serial);
        change->shares_work |= (holds || change->is_target) && thread->on_cpu_ns &&
                               has_same_job(input->graph, thread, worst);
        change->is_target |= change->shares_work;
        change->is_culprit |= holds && !change->is_target;
    }
}

/* A commit may flush several files, and what it has flushed costs more to remove, so the lesser
 * waits of the same threads go too. The kernel's threads have less to do as well. */
static void fix_io(struct scenario *scenario, const struct diagnosis_input *input,
                   const struct loss_group *group)
{
    remove_waste(scenario, input, group);
    vec_each (victim, &group->victims)
        vec_each (visit, &victim->thread->visits) {
            const struct wait_site *site = graph_site(input->graph, visit->place);
            if (victim->asleep_ns && group->root.cause == LOSS_IO && site->reason == REASON_IO &&
                ratio(visit->ns, victim->thread->wall_ns) < 2 * A_LITTLE)
                scenario_remove_site(scenario, site);
        }
    each_change (change, thread, scenario)
        change->has_own_cpu |= thread->kernel;
}

/* The sender of such interrupts is busy with them for as long as they come. If its time counted as
 * work, it would hide any gain. No trace names it, so this takes the threads with another job that
 * never wait, and thus cannot hold the victims back. */
static void fix_interrupt(struct scenario *scenario, const struct diagnosis_input *input,
                          const struct loss_group *group)
{
    const struct irq_hits *hits = group->root.detail;
    remove_waste(scenario, input, group);
    if (!irq_is_call(hits->irq))
        return;
    each_change (change, thread, scenario) {
        int64_t most_sleeps = 0; /* at one site, since a thread's start has a few */
        vec_each (visit, &thread->visits)
            most_sleeps = max64(most_sleeps, visit->count);
        change->is_culprit |= !change->is_target && most_sleeps < LEAST_REPEATS &&
                              thread->role != group->root.thread->role;
    }
}

/* A new process also runs cold: it sets its libraries up, and fills its caches and page tables. */
static void fix_churn(struct scenario *scenario, const struct diagnosis_input *input,
                      const struct loss_group *group)
{
    remove_waste(scenario, input, group);
    vec_each (victim, &group->victims) {
        scenario_thread(scenario, victim->thread)->hidden = HALF;
        scenario_thread(scenario, victim->thread)->is_well_placed = true;
    }
}

/* A small heap slows the program's own code too. */
static void fix_pause(struct scenario *scenario, const struct diagnosis_input *input,
                      const struct loss_group *group)
{
    remove_waste(scenario, input, group);
    const struct program *program = group->root.thread->role->program;
    int64_t own_ns = 0;
    vec_each (role, &program->roles)
        own_ns += (*role)->is_collector ? 0 : (*role)->on_cpu_ns;
    each_change (change, thread, scenario)
        if (thread->role->program == program) {
            change->is_target =
                !thread->role->is_collector && ratio(thread->role->on_cpu_ns, own_ns) >= A_LITTLE;
            change->hidden = HALF;
        }
}

int64_t fix_thread_count(const struct diagnosis_input *input, const struct loss_group *group)
{
    const struct role *stage = group->root.thread->role;
    int64_t callers = 0, own_ns = 0, clients_ns = 0;
    vec_each (victim, &group->victims) {
        const struct role *role = victim->thread->role;
        callers += role != stage;
        *(role->program == stage->program ? &own_ns : &clients_ns) += victim->behind_ns;
    }
    /* Threads that come and go, or take turns, do not all call at once. A client and the thread
     * that serves it are one call. */
    callers = min64(callers, 2 * (max64(own_ns, clients_ns) / input->wall_ns + 1));
    return callers > stage->count ? callers : 2 * stage->count;
}

static void fix_bottleneck(struct scenario *scenario, const struct diagnosis_input *input,
                           const struct loss_group *group)
{
    const struct role *stage = group->root.thread->role;
    double width = ratio(fix_thread_count(input, group), stage->count);
    vec_each (thread, &stage->threads) {
        scenario_thread(scenario, *thread)->width = width;
        scenario_thread(scenario, *thread)->is_target = true;
        scenario_thread(scenario, *thread)->calls_overlap = true;
    }
}

static void spread_out(struct scenario *scenario, const struct diagnosis_input *input,
                       const struct loss_group *group)
{
    const struct thread_activity *full = group->root.thread;
    each_change (change, thread, scenario) {
        bool is_step =
            group->root.cause == LOSS_SERIAL && thread->role->program == full->role->program;
        if (thread == full || is_step) {
            change->is_target = change->is_unpinned = true;
            change->width = (double)(scenario->cpus ? scenario->cpus : (int64_t)input->cpu_count);
        }
    }
}

static void lift_quota(struct scenario *scenario, const struct diagnosis_input *input,
                       const struct loss_group *group)
{
    each_change (change, thread, scenario) {
        struct root root = throttled_root(thread);
        change->has_no_quota |=
            root.cause == group->root.cause && root.resource == group->root.resource;
    }
}

static bool is_in_crowd(const struct crowd *crowd, const struct thread_activity *thread)
{
    int cpu = activity_main_cpu(thread);
    vec_each (row, &crowd->cpus)
        if ((*row)->cpu == cpu)
            return true;
    return false;
}

bool fix_moves_neighbours(const struct diagnosis_input *input, const struct loss_group *group)
{
    const struct crowd *crowd = group->root.detail;
    int64_t others_ns = 0;
    vec_each (thread, &input->activity->threads)
        others_ns += !thread->in_scope && is_in_crowd(crowd, thread) ? thread->on_cpu_ns : 0;
    return ratio(others_ns, crowd->busy_ns) >= A_PART;
}

static void fix_crowd(struct scenario *scenario, const struct diagnosis_input *input,
                      const struct loss_group *group)
{
    bool moves = fix_moves_neighbours(input, group);
    each_change (change, thread, scenario)
        change->has_own_cpu |= !moves || !thread->in_scope;
}

static void fix_preemption(struct scenario *scenario, const struct diagnosis_input *input,
                           const struct loss_group *group)
{
    const struct preemptor *preemptor = group->root.detail;
    const struct thread_activity *main = graph_thread_by_id(input->graph, preemptor->who.tid);
    each_change (change, thread, scenario) {
        bool preempts = main ? thread->role->program == main->role->program &&
                                   thread->priority == main->priority
                             : thread->process_name == preemptor->program;
        change->has_own_cpu |= preempts && !change->is_target;
        change->is_culprit |= preempts && !change->is_target;
    }
}

static void fix_inversion(struct scenario *scenario, const struct diagnosis_input *input,
                          const struct loss_group *group)
{
    struct thread_change *holder = scenario_thread(scenario, group->root.thread);
    holder->has_own_cpu = holder->is_well_placed = holder->is_culprit = true;
    holder->is_target = false;
    vec_each (preemptor, &group->root.thread->preemptors) {
        const struct thread_activity *thread = graph_thread_by_id(input->graph, preemptor->who.tid);
        if (thread && !scenario_thread(scenario, thread)->is_target)
            scenario_thread(scenario, thread)->is_culprit = true;
    }
}

static void fix_placement(struct scenario *scenario, const struct diagnosis_input *input,
                          const struct loss_group *group)
{
    bool is_affinity = group->root.cause == LOSS_AFFINITY;
    each_change (change, thread, scenario) {
        change->is_unpinned |= is_affinity && thread->in_scope && !thread->kernel &&
                               thread->affinity == group->root.thread->affinity;
        change->is_well_placed |= change->is_target && !is_affinity;
    }
}

static const struct {
    fixer *apply;
    bool is_about_cpus;
    enum refusal refusal; /* of one that has no fixer */
} fixes[LOSS_CAUSES] = {
    [LOSS_LOCK] = {fix_lock},
    [LOSS_IO] = {fix_io},
    [LOSS_MEMORY] = {fix_io},
    [LOSS_HANDLER] = {remove_waste},
    [LOSS_BOTTLENECK] = {fix_bottleneck},
    [LOSS_STUCK] = {.refusal = REFUSAL_NEVER_ENDED},
    [LOSS_DEADLOCK] = {.refusal = REFUSAL_NEVER_ENDED},
    [LOSS_QUOTA] = {lift_quota, true},
    [LOSS_REALTIME] = {lift_quota, true},
    [LOSS_CROWDING] = {fix_crowd, true},
    [LOSS_PREEMPTION] = {fix_preemption, true},
    [LOSS_INVERSION] = {fix_inversion, true},
    [LOSS_AFFINITY] = {fix_placement, true},
    [LOSS_IDLE_ELSEWHERE] = {fix_placement, true},
    [LOSS_IDLE_HERE] = {fix_placement, true},
    [LOSS_INTERRUPT] = {fix_interrupt},
    [LOSS_SWITCHES] = {.refusal = REFUSAL_BUSY_WAIT},
    [LOSS_SPIN] = {.refusal = REFUSAL_BUSY_WAIT},
    [LOSS_PAUSE] = {fix_pause},
    [LOSS_CHURN] = {fix_churn},
    [LOSS_LONG_HANDLER] = {remove_waste},
    [LOSS_FULL_THREAD] = {spread_out},
    [LOSS_UNEVEN] = {spread_out},
    [LOSS_SERIAL] = {spread_out},
};

/* Threads that poll for a lock end many sleeps, and may still never get it. */
static bool has_ever_opened(const struct graph *graph, const struct loss_group *group)
{
    const struct wait_site *site = group->root.site;
    bool opened = !site || group->root.cause != LOSS_LOCK;
    vec_each (victim, &group->victims) {
        const struct visit *visit = site ? activity_visit(victim->thread, site->place) : NULL;
        opened |= ratio(victim->ns, victim->thread->wall_ns) < 1 - A_LITTLE * A_LITTLE ||
                  (visit && graph_waker(graph, visit));
    }
    return opened && (!site || site->count);
}

enum refusal fix_apply(struct scenario *scenario, const struct diagnosis_input *input,
                       const struct loss_group *group)
{
    if (!group)
        return REFUSAL_NO_LOSS;
    enum loss_cause cause = group->root.cause;
    if (!fixes[cause].apply)
        return fixes[cause].refusal;
    if (!has_ever_opened(input->graph, group))
        return REFUSAL_NEVER_ENDED;
    vec_each (victim, &group->victims)
        scenario_thread(scenario, victim->thread)->is_target = true;
    scenario->is_about_cpus |= fixes[cause].is_about_cpus;
    fixes[cause].apply(scenario, input, group);
    return REFUSAL_NONE;
}
