#include "diagnosis/stalls.h"

#include "analysis/graph/homes.h"
#include "diagnosis/policy.h"
#include "diagnosis/wording/wording.h"

#define MOST_FINDINGS 3
/* What a cause must take. cpuwhy-findings(7) has them as a table. */
#define LEAST_OF_CYCLE_NS MS
#define LEAST_OF_CALL_NS (10 * MS)
#define LEAST_OF_WAIT_NS (20 * MS)
/* A run time compiles and collects for less, and a guest loses less unseen. */
#define LEAST_OF_COMPUTING_NS (30 * MS)
#define LEAST_OF_TURN_NS (50 * MS)
/* Of page faults. */
#define LEAST_IN_BURST 8
/* What the kernel computes for a major one, in its file system and its block layer. */
#define FAULT_CPU_NS (25 * US)
#define NEVER INT64_MAX

struct judged {
    const struct diagnosis_input *input;
    const struct stall *stall;
    const struct thread_activity *thread;
};

static bool is_outranked(const struct judged *judged, const struct stall_part *part)
{
    const struct thread_activity *preemptor = graph_thread(judged->input->graph, part->preemptor);
    return preemptor && !activity_is_servant(preemptor) &&
           priority_is_higher(preemptor->priority, judged->thread->priority) &&
           judged->thread->priority <= DEFAULT_PRIORITY;
}

/* Outside a guest, nothing that the trace cannot see holds up a real-time thread. */
static bool is_undisturbed(const struct judged *judged)
{
    return judged->input->context->info->is_guest != 1 &&
           priority_is_realtime(judged->thread->priority);
}

/* In a cycle or in an event loop's turn, for which all of its clients wait. */
static int64_t least_if_urgent_ns(const struct judged *judged, const struct stall_part *part)
{
    const struct source_info *info = judged->input->context->info;
    if (part->kind != PART_RUNNING)
        return LEAST_OF_WAIT_NS;
    if (info->is_guest == 1 && !cpu_log_sees_steal(info))
        return LEAST_LOSS_NS;
    return known_system_call(part->stack) || part_is_fork(part) ? LEAST_OF_CALL_NS
                                                                : LEAST_OF_COMPUTING_NS;
}

/* The time from which a part like this one is a fault. */
static int64_t least_ns(const struct judged *judged, const struct stall_part *part)
{
    const struct stall *stall = judged->stall;
    const struct thread_activity *thread = judged->thread;
    int64_t period_ns = stall_is_overrun(stall) ? stalled_thread_period_ns(stall->thread) : NEVER;
    int64_t cycle_ns = max64(period_ns, LEAST_OF_CYCLE_NS);
    int64_t strict_ns = is_undisturbed(judged) ? cycle_ns : NEVER;
    /* A loop with little to spare does not sleep while its clients keep it busy. */
    bool is_light_loop =
        stall->home->reason == REASON_POLL && stall->thread->turns_ns < stall->thread->home_ns;
    int64_t urgent_ns =
        min64(strict_ns, max64(is_light_loop ? 0 : period_ns, least_if_urgent_ns(judged, part)));
    enum reason reason = part->wait ? homes_reason(part->wait, part->wait_stack) : REASON_OTHER;
    int64_t any_ns = min64(urgent_ns, LEAST_OF_TURN_NS);
    int64_t behind_ns = reason == REASON_LOCK || reason == REASON_MEMORY ? any_ns : urgent_ns;
    /* What a healthy machine has too, now and then. */
    int64_t common_ns = min64(strict_ns, max64(behind_ns, LEAST_LOSS_NS));
    /* A deadline thread is held back for most of each period. */
    bool is_paced = thread->priority == DEADLINE_PRIORITY && !part->wait;

    switch (part->kind) {
    case PART_RUNNING:
        return part_is_fork(part)
                   ? min64(behind_ns, max64(LEAST_OF_TURN_NS, least_if_urgent_ns(judged, part)))
                   : behind_ns;
    case PART_THROTTLED:
        return is_paced ? NEVER : min64(urgent_ns, LEAST_OF_WAIT_NS);
    case PART_BLOCKED:
        if (part_is_fault(part) && part->pieces >= LEAST_IN_BURST)
            return any_ns;
        return part->place->reason == REASON_IO && period_ns == NEVER ? common_ns : behind_ns;
    case PART_PREEMPTED:
        if (is_paced || !part->preemptor)
            return NEVER;
        return is_outranked(judged, part) ? min64(cycle_ns, any_ns) : common_ns;
    case PART_INTERRUPT:
    case PART_LATE_TIMER:
        return strict_ns;
    default:
        return NEVER;
    }
}

/* A thread whose turns are of all lengths has no habit to break. */
static bool stands_apart(const struct stall *stall)
{
    const struct habit *habit = &stall->thread->habits[stall->kind];
    int64_t alike = habit_count_from(habit, stall->ns / 2);
    int64_t near = habit_count_from(habit, stall->ns / STALL_FACTOR) - alike;
    return ratio(alike, (int64_t)habit->count) <= A_LITTLE &&
           (stall_is_overrun(stall) || near <= alike + (int64_t)habit->count / 100);
}

/* NULL if it does no harm. A program's first and last turns are its start and its exit. */
static const struct stall_part *part_to_blame(const struct diagnosis_input *input,
                                              const struct stall *stall)
{
    struct judged judged = {input, stall, graph_thread(input->graph, stall->thread->serial)};
    const struct wait_site *home = stall->home ? graph_site(input->graph, stall->home) : NULL;
    if (!judged.thread || !home || !site_is_home(home) || !input_concerns(input, judged.thread) ||
        activity_is_servant(judged.thread) || judged.thread->role->is_collector ||
        stall->turns_before < LEAST_FOR_HABIT ||
        stall->turns_before + LEAST_REPEATS >= stall->thread->habits[STALL_TURN].count ||
        ratio(stall_part_ns(stall, PART_UNKNOWN), stall->ns) >= HALF || !stands_apart(stall))
        return NULL;
    const struct stall_part *largest = NULL;
    int64_t blamed_ns = 0, faults = 0, spared_running_ns = 0;
    vec_each (part, &stall->parts) {
        if (least_ns(&judged, part) > stall->ns) {
            spared_running_ns += part->kind == PART_RUNNING ? part->ns : 0;
            continue;
        }
        blamed_ns += part->ns;
        faults += part_is_fault(part) ? part->pieces : 0;
        largest = !largest || part_weight(part) > part_weight(largest) ? part : largest;
    }
    blamed_ns += min64(spared_running_ns, faults * FAULT_CPU_NS);
    return largest && blamed_ns >= least_ns(&judged, largest) && ratio(blamed_ns, stall->ns) >= HALF
               ? largest
               : NULL;
}

static bool has_thread(const struct finding *finding, const struct identity *who)
{
    vec_each (participant, &finding->participant_rows)
        if (participant->tid == who->tid)
            return true;
    if (finding->group)
        vec_each (victim, &finding->group->victims)
            if (victim->thread->who.tid == who->tid)
                return true;
    return false;
}

static bool tells_loss(const struct finding *finding)
{
    return finding->group
               ? !finding->ranks_last
               : finding->severity > SEVERITY_INFO && strcmp(finding->id, "periodic-spike") == 0;
}

static bool is_told(const finding_list *findings, const struct stall_fault *fault)
{
    const struct identity *culprit = stall_culprit(fault->worst, fault->part);
    vec_each (finding, findings)
        if (tells_loss(finding) && (has_thread(finding, &fault->worst->thread->who) ||
                                    (culprit && has_thread(finding, culprit))))
            return true;
    return false;
}

/* The holder of a lock has a slow turn too, but those that wait for it tell more. */
static struct stall_fault fault_of(const struct diagnosis_input *input,
                                   const struct stall_group *group)
{
    struct stall_fault fault = {0};
    vec_each (stall, &group->stalls) {
        const struct stall_part *part = part_to_blame(input, *stall);
        if (!part)
            continue;
        if (!fault.worst || (part->holder && !fault.part->holder)) {
            fault.worst = *stall;
            fault.part = part;
        }
        vec_push(&fault.stalls, *stall);
        fault.ns += (*stall)->ns;
    }
    return fault;
}

/* On a whole machine, some program or other always has a slow moment that nobody minds. */
static enum severity severity_of(const struct diagnosis_input *input,
                                 const struct stall_fault *fault)
{
    const struct stall *stall = fault->worst;
    return input_is_narrowed(input) || priority_is_realtime(stall->thread->priority) ||
                   stall->ns >= LEAST_LOSS_NS
               ? SEVERITY_WARNING
               : SEVERITY_INFO;
}

void stalls_add_findings(finding_list *findings, const struct diagnosis_input *input,
                         const struct stall_list *list)
{
    size_t told = 0;
    vec_each (group, &list->groups) {
        struct stall_fault fault = fault_of(input, group);
        if (fault.worst && !is_told(findings, &fault) && told++ < MOST_FINDINGS) {
            struct finding *finding =
                finding_add(findings, STALL_ID, severity_of(input, &fault), fault.ns);
            finding->is_rare = true;
            word_stall(finding, input, &fault);
        }
        vec_free(&fault.stalls);
    }
}

void stalls_rank(finding_list *findings)
{
    vec_each (finding, findings) {
        for (struct finding *at = finding;
             at > findings->items && at->is_rare && at[-1].severity == at->severity &&
             strcmp(at[-1].id, "tick-aliasing") == 0;
             at--) {
            struct finding stall = *at;
            *at = at[-1];
            at[-1] = stall;
        }
    }
}
