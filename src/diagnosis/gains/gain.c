#include "diagnosis/gains/gain.h"

#include <math.h>

#include "diagnosis/policy.h"
#include "diagnosis/wording/wording.h"

/* A replay that is further than this from the trace with nothing changed has missed something. */
#define MOST_REPLAY_ERROR 0.15

static enum refusal check_targets(const struct diagnosis_input *input,
                                  const struct scenario *scenario)
{
    int64_t wall_ns = 0, unknown_ns = 0, on_cpu_ns = 0, pooled_ns = 0;
    vec_each (thread, &input->activity->threads) {
        if (!scenario_thread(scenario, thread)->is_target || !thread->on_cpu_ns)
            continue;
        wall_ns += thread->wall_ns;
        unknown_ns += thread->unknown_ns;
        on_cpu_ns += thread->on_cpu_ns;
        pooled_ns += thread->pooled ? thread->on_cpu_ns : 0;
    }
    return !(input->context->info->sees & SEES_WAKEUPS) ? REFUSAL_NO_WAKEUPS
           : fmax(ratio(unknown_ns, wall_ns),
                  ratio(input->machine->lost_ns, input->machine->wall_ns)) >= A_PART
               ? REFUSAL_UNKNOWN_TIME
           : ratio(pooled_ns, on_cpu_ns) >= A_LITTLE ? REFUSAL_TOO_MANY
                                                     : REFUSAL_NONE;
}

struct gain gain_of_scenario(const struct diagnosis_input *input, const struct scenario *scenario)
{
    struct gain gain = {check_targets(input, scenario)};
    if (gain.refusal)
        return gain;
    gain.estimate = replayer_estimate(input->replayer, scenario);
    const struct estimate *estimate = &gain.estimate;
    gain.refusal = input->replayer->is_too_costly                          ? REFUSAL_TOO_COSTLY
                   : !estimate->has_run                                    ? REFUSAL_NO_WORK
                   : estimate->replay_error > MOST_REPLAY_ERROR            ? REFUSAL_NOT_REPRODUCED
                   : !isnormal(estimate->low) || !isnormal(estimate->high) ? REFUSAL_OUT_OF_RANGE
                                                                           : REFUSAL_NONE;
    return gain;
}

struct gain gain_of_fix(const struct diagnosis_input *input, const struct loss_group *group)
{
    struct scenario scenario;
    scenario_init(&scenario, input->graph);
    struct gain gain = {fix_apply(&scenario, input, group)};
    if (!gain.refusal)
        gain = gain_of_scenario(input, &scenario);
    scenario_free(&scenario);
    return gain;
}

bool gain_is_latency(const struct estimate *estimate)
{
    return fabs(log(estimate->speedup)) < log(LEAST_GAIN) &&
           fabs(log(estimate->latency)) >= 2 * log(LEAST_GAIN);
}

/* A fault whose worst victim is in the same program. */
static bool is_beside(const struct finding *other, const struct loss_group *group)
{
    return other->group && other->group != group && !policy_is_capacity(other->cause) &&
           program_family(other->group->victims.items[0].thread->role->program) ==
               program_family(group->victims.items[0].thread->role->program);
}

/* The speedup of the group's victims with every other fault fixed, and with its own or without. */
static double speedup_beside_others(const finding_list *findings,
                                    const struct diagnosis_input *input,
                                    const struct loss_group *group, bool with_own)
{
    struct scenario scenario;
    scenario_init(&scenario, input->graph);
    vec_each (other, findings)
        if (is_beside(other, group))
            fix_apply(&scenario, input, other->group);
    vec_each (thread, &input->activity->threads)
        scenario_thread(&scenario, thread)->is_target = false;
    vec_each (victim, &group->victims)
        scenario_thread(&scenario, victim->thread)->is_target = true;
    if (with_own)
        fix_apply(&scenario, input, group);
    struct gain gain = gain_of_scenario(input, &scenario);
    scenario_free(&scenario);
    return gain.refusal ? NAN : gain.estimate.speedup;
}

/* Two faults may each hide what the other's fix would gain. */
static bool holds_nothing_up(const finding_list *findings, const struct diagnosis_input *input,
                             const struct loss_group *group, const struct estimate *estimate)
{
    if (!policy_is_harmless_wait(group, estimate))
        return false;
    size_t faults = 0;
    vec_each (other, findings)
        faults += is_beside(other, group);
    return !faults || speedup_beside_others(findings, input, group, true) <
                          LEAST_GAIN * speedup_beside_others(findings, input, group, false);
}

void gains_prepare(struct replayer *replayer, struct analysis *span_log,
                   const finding_list *findings, const struct diagnosis_input *input)
{
    size_t questions = 0;
    vec_each (finding, findings)
        questions += finding->group != NULL;
    replayer->log = span_log_choose(span_log, questions);
    for (size_t i = 0; i < input->cpu_count; i++)
        vec_push(&replayer->cpus.list, (int)input->cpus[i].cpu);
}

void gains_add(finding_list *findings, const struct diagnosis_input *input)
{
    vec_each (finding, findings) {
        struct gain gain = input->replayer ? gain_of_fix(input, finding->group)
                                           : (struct gain){REFUSAL_NOT_WANTED};
        const struct estimate *estimate = &gain.estimate;
        wording_add_gain(finding, input, &gain);
        if (gain.refusal)
            continue;
        finding->speedup = estimate->speedup;
        if (holds_nothing_up(findings, input, finding->group, estimate))
            finding_set_severity(finding, SEVERITY_INFO);
    }
}

double gain_rank(double factor)
{
    return isnan(factor) ? 0 : round(100 * factor);
}

/* An insertion sort, so equal gains stay in the order of their losses. It steps over the findings
 * that have none. */
void gains_rank(finding_list *findings)
{
    for (size_t i = 1; i < findings->count; i++) {
        struct finding moved = findings->items[i];
        size_t place = i;
        for (size_t before = i; moved.speedup > 0 && before--;) {
            const struct finding *other = &findings->items[before];
            if (other->severity != moved.severity || other->ranks_last != moved.ranks_last ||
                gain_rank(other->speedup) >= gain_rank(moved.speedup))
                break;
            if (other->speedup > 0) {
                findings->items[place] = *other;
                place = before;
            }
        }
        findings->items[place] = moved;
    }
}
