#include "diagnosis/stalls.h"

#include "analysis/graph/homes.h"
#include "diagnosis/policy.h"
#include "diagnosis/wording/wording.h"

#define MOST_FINDINGS 3
/* What a cause must take of a cycle, besides the period. A guest loses a few milliseconds unseen.
 */
#define LEAST_OF_CYCLE_NS MS
#define LEAST_OF_NOISY_CYCLE_NS (10 * MS)
/* Of an event loop's turn, for which all of its clients wait; and of any other. */
#define LEAST_OF_LOOP_NS (20 * MS)
#define LEAST_OF_TURN_NS (50 * MS)
/* The same for one system call; and for its own code, which a run time compiles and collects. */
#define LEAST_OF_CALL_NS (10 * MS)
#define LEAST_OF_COMPUTING_NS (30 * MS)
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

/* The time from which a part like this one is a fault. */
static int64_t least_ns(const struct judged *judged, const struct stall_part *part)
{
    const struct stall *stall = judged->stall;
    const struct thread_activity *thread = judged->thread;
    bool is_quiet =
        judged->input->context->info->is_guest != 1 && priority_is_realtime(thread->priority);
    int64_t period_ns = stall_is_overrun(stall) ? stalled_thread_period_ns(stall->thread) : NEVER;
    int64_t urgent_ns = max64(period_ns, LEAST_OF_CYCLE_NS);
    int64_t timely_ns = is_quiet ? urgent_ns : max64(period_ns, LEAST_OF_NOISY_CYCLE_NS);
    /* A loop with little to spare does not sleep while its clients keep it busy. */
    if (stall->home->reason == REASON_POLL && ratio(thread->on_cpu_ns, thread->wall_ns) < HALF)
        timely_ns = min64(timely_ns, part->kind != PART_RUNNING       ? LEAST_OF_LOOP_NS
                                     : known_system_call(part->stack) ? LEAST_OF_CALL_NS
                                                                      : LEAST_OF_COMPUTING_NS);
    enum reason reason = part->wait ? homes_reason(part->wait, part->wait_stack) : REASON_OTHER;
    int64_t behind_ns = reason == REASON_LOCK ? min64(timely_ns, LEAST_OF_TURN_NS) : timely_ns;

    switch (part->kind) {
    case PART_RUNNING:
        return behind_ns;
    case PART_THROTTLED:
        return min64(timely_ns, LEAST_OF_LOOP_NS);
    case PART_BLOCKED:
        if (part_is_fault(part) || part->place->reason == REASON_MEMORY)
            return min64(timely_ns, LEAST_OF_LOOP_NS);
        /* A healthy disk is slow now and then. */
        if (part->place->reason == REASON_IO)
            return period_ns != NEVER ? timely_ns : max64(behind_ns, LEAST_LOSS_NS);
        return behind_ns;
    case PART_PREEMPTED:
        if (is_outranked(judged, part))
            return min64(urgent_ns, min64(behind_ns, LEAST_OF_TURN_NS));
        return !part->preemptor ? NEVER : is_quiet ? urgent_ns : max64(behind_ns, LEAST_LOSS_NS);
    case PART_INTERRUPT:
    case PART_LATE_TIMER:
        return is_quiet ? urgent_ns : NEVER;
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
    int64_t blamed_ns = 0;
    vec_each (part, &stall->parts) {
        if (least_ns(&judged, part) > stall->ns)
            continue;
        blamed_ns += part->ns;
        largest = !largest || part_weight(part) > part_weight(largest) ? part : largest;
    }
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
static enum severity severity_of(const struct diagnosis_input *input, const struct stall *stall)
{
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
                finding_add(findings, STALL_ID, severity_of(input, fault.worst), fault.ns);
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
