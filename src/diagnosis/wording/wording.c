#include "diagnosis/wording/wording.h"

#include "diagnosis/policy.h"

static const struct {
    const char *id;
    wording *word;
    unsigned capabilities; /* it takes one of these, if any */
} kinds[LOSS_CAUSES] = {
    [LOSS_LOCK] = {"lock-contention", word_lock, SEES_REASONS},
    [LOSS_IO] = {"io-wait", word_io, SEES_REASONS},
    [LOSS_MEMORY] = {"memory-pressure", word_memory, SEES_REASONS},
    [LOSS_HANDLER] = {"event-loop-blocked", word_handler, SEES_REASONS},
    [LOSS_BOTTLENECK] = {"bottleneck", word_bottleneck, SEES_REASONS},
    [LOSS_STUCK] = {"stuck", word_stuck, SEES_REASONS},
    [LOSS_DEADLOCK] = {"deadlock", word_deadlock, SEES_SITES},
    [LOSS_QUOTA] = {"cgroup-throttled", word_quota, SEES_THROTTLING},
    [LOSS_REALTIME] = {"realtime-throttled", word_realtime, SEES_THROTTLING},
    [LOSS_CROWDING] = {"oversubscribed", word_crowding},
    [LOSS_PREEMPTION] = {"preempted", word_preemption},
    [LOSS_INVERSION] = {"priority-inversion", word_inversion, SEES_REASONS},
    [LOSS_AFFINITY] = {"idle-while-queued", word_idle_elsewhere},
    [LOSS_IDLE_ELSEWHERE] = {"idle-while-queued", word_idle_elsewhere},
    [LOSS_IDLE_HERE] = {"idle-while-queued", word_idle_here},
    [LOSS_INTERRUPT] = {"interrupt-theft", word_interrupt, SEES_HARDIRQS | SEES_SOFTIRQS},
    [LOSS_SWITCHES] = {"switch-storm", word_switches},
    [LOSS_SPIN] = {"spin-wait", word_spin, SEES_STACKS},
    [LOSS_PAUSE] = {"runtime-pause", word_pause},
    [LOSS_CHURN] = {"process-churn", word_churn, SEES_PIDS},
    [LOSS_LONG_HANDLER] = {"event-loop-blocked", word_long_handler, SEES_REASONS},
    [LOSS_FULL_THREAD] = {"single-cpu-saturated", word_full_thread},
    [LOSS_UNEVEN] = {"uneven-threads", word_uneven},
    [LOSS_SERIAL] = {"single-cpu-saturated", word_serial},
};

struct finding_kind wording_kind(enum loss_cause cause)
{
    return (struct finding_kind){kinds[cause].id, kinds[cause].capabilities};
}

void wording_add_finding(finding_list *findings, const struct diagnosis_input *input,
                         const struct loss_group *group)
{
    enum loss_cause cause = group->root.cause;
    struct finding *finding = finding_add(findings, kinds[cause].id, group->severity, group->ns);
    finding->cause = cause;
    finding->group = group;
    finding->hidden_ns = group->hidden_ns;
    finding->ranks_last = policy_is_capacity(cause);
    participants_add_victims(finding, input, group);
    kinds[cause].word(finding, input, group);
    participants_complete(finding, input, group);
}
