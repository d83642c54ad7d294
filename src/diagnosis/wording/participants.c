/* What each thread of a group of losses spends the time in, and when that is at its worst. */
#include "analysis/graph/homes.h"
#include "diagnosis/policy.h"
#include "diagnosis/wording/wording.h"

struct state {
    const char *term;
    int64_t ns;
    const struct peak *peak;
    const struct place *place; /* of a sleep */
};

static struct state running(const struct thread_activity *thread)
{
    return (struct state){"running", thread->on_cpu_ns, &thread->running};
}

static struct state queued(const struct thread_activity *thread)
{
    return (struct state){"queued", activity_starved_ns(thread), &thread->queued};
}

static struct state throttled(const struct thread_activity *thread)
{
    return (struct state){"throttled", thread->throttled_ns, &thread->throttled};
}

static struct state blocked(const struct visit *visit)
{
    return (struct state){"blocked", visit->ns, &visit->peak, visit->place};
}

static struct state longer(struct state a, struct state b)
{
    return b.ns > a.ns ? b : a;
}

static struct state state_of_victim(const struct graph *graph, const struct loss_group *group,
                                    const struct victim *victim)
{
    const struct thread_activity *thread = victim->thread;
    enum loss_cause cause = group->root.cause;
    struct state sleep = {0};
    int64_t asleep_ns = 0;
    vec_each (visit, &thread->visits) {
        if (map_find(&group->via_numbers, (uintptr_t)graph_site(graph, visit->place))) {
            asleep_ns += visit->ns;
            sleep = longer(sleep, blocked(visit));
        }
    }
    if (sleep.term && 2 * asleep_ns >= victim->ns)
        return sleep;
    if (cause == LOSS_QUOTA || cause == LOSS_REALTIME)
        return throttled(thread);
    if (cause == LOSS_INTERRUPT)
        return (struct state){"interrupted", victim->ns, &thread->interrupted};
    bool is_runnable = cause >= LOSS_QUOTA && cause < LOSS_INTERRUPT;
    return is_runnable || 2 * victim->behind_ns > victim->ns ? queued(thread) : running(thread);
}

/* The link in which the group's largest wait has most of this thread, or NULL. */
static const struct link *link_to(const struct loss_group *group,
                                  const struct thread_activity *thread)
{
    const struct link *most = NULL,
                      *wait = group->vias.count ? group->vias.items[0].site->link : NULL;
    int64_t most_ns = 0;
    if (!wait)
        return NULL;
    link_each_child (link, wait) {
        int64_t ns = link_thread_ns(link, thread->serial);
        most = ns > most_ns ? link : most;
        most_ns = max64(most_ns, ns);
    }
    return most;
}

/* It takes a CPU from others by running. Where they sleep for it instead, their chain says what it
 * does meanwhile; a wait that never ends has no chain. */
static struct state state_of_culprit(const struct loss_group *group,
                                     const struct thread_activity *thread)
{
    const struct link *link = group->root.cause < LOSS_QUOTA ? link_to(group, thread) : NULL;
    const struct place *place = link ? link->place : NULL;
    if (!link && group->root.cause < LOSS_QUOTA)
        place = thread == group->root.thread && group->root.site ? group->root.site->place
                                                                 : thread->last_sleep.place;
    const struct visit *visit = place ? activity_visit(thread, place) : NULL;
    if (visit)
        return blocked(visit);
    if (link && place)
        return place->key.term == TERM_QUEUED      ? queued(thread)
               : place->key.term == TERM_THROTTLED ? throttled(thread)
                                                   : running(thread);
    return thread == group->root.thread && group->vias.count
               ? longer(running(thread), longer(queued(thread), throttled(thread)))
               : running(thread);
}

static void set_state(const struct graph *graph, struct participant *participant,
                      struct state state)
{
    const struct wait_site *site = state.place ? graph_site(graph, state.place) : NULL;
    participant->term = state.term;
    participant->reason =
        site ? reason_names[homes_reason(site->place, site->example.stack)] : NULL;
}

void participants_add_victims(struct finding *finding, const struct diagnosis_input *input,
                              const struct loss_group *group)
{
    bool are_culprits = policy_is_capacity(group->root.cause);
    vec_each (victim, &group->victims) {
        bool is_first = victim == group->victims.items;
        size_t count = finding->participant_rows.count;
        /* One job of a series is too brief to stand for it. */
        bool widens = !is_first && group->victims.items[0].thread->role->are_jobs;
        if (count == MOST_PARTICIPANTS && !widens)
            break;
        struct state state = state_of_victim(input->graph, group, victim);
        if (is_first || widens)
            finding_cover(finding, state.peak->worst);
        if (count < MOST_PARTICIPANTS)
            finding_add_thread(finding, are_culprits ? "culprit" : "victim", &victim->thread->who,
                               are_culprits ? NO_VALUE : victim->ns);
        if (finding->participant_rows.count > count)
            set_state(input->graph, &finding->participant_rows.items[count], state);
    }
}

void participants_complete(struct finding *finding, const struct diagnosis_input *input,
                           const struct loss_group *group)
{
    const struct graph *graph = input->graph;
    enum loss_cause cause = group->root.cause;
    bool has_cpu = false;
    if (group->root.thread)
        finding_add_thread(finding, "culprit", &group->root.thread->who, NO_VALUE);
    vec_each (each, &finding->participant_rows) {
        if (each->cpu != NO_VALUE) {
            has_cpu = true;
            each->term = cause == LOSS_AFFINITY || cause == LOSS_IDLE_ELSEWHERE ? "idle" : NULL;
            continue;
        }
        const struct thread_activity *thread = graph_thread_by_id(graph, each->tid);
        if (each->term || !thread)
            continue;
        const struct visit *visit = graph_main_visit(thread);
        if (strcmp(each->part, "culprit") == 0)
            set_state(graph, each, state_of_culprit(group, thread));
        else
            set_state(graph, each,
                      visit && cause != LOSS_UNEVEN ? blocked(visit) : running(thread));
    }
    /* The CPU that is idle is not the one that they want. */
    if (cause >= LOSS_QUOTA && group->root.thread &&
        (!has_cpu || cause == LOSS_AFFINITY || cause == LOSS_IDLE_ELSEWHERE))
        finding_add_cpu(finding, activity_main_cpu(group->root.thread));
}
