/* steal: the hypervisor ran something else while this guest had work to do. A counter is all that
 * the guest gets, so the time can be put on a CPU but not on a thread. */
#include <inttypes.h>

#include "diagnosis/detectors/detector.h"
#include "diagnosis/policy.h"

/* Of the time that the CPUs were busy. Up to a tenth comes and goes on a healthy shared host. */
#define INFO_SHARE 0.12
#define WARNING_SHARE 0.20
#define CRITICAL_SHARE 0.40

static void apply(const struct diagnosis_input *input, finding_list *findings)
{
    AUTO_FREE double *shares = input_scoped_shares(input);
    AUTO_FREE bool *robbed = memory_zeroed(input->cpu_count, sizeof(bool));
    AUTO_FREE int64_t *stolen = memory_zeroed(input->cpu_count, sizeof(int64_t));
    const struct cpu_row *worst = NULL;
    int64_t steal_ns = 0;
    int64_t wanted_ns = 0;
    int64_t lost_ns = 0;
    for (size_t i = 0; i < input->cpu_count; i++) {
        const struct cpu_row *row = &input->cpus[i];
        int64_t stolen_ns = or_zero(row->steal_ns);
        /* Steal while a CPU wakes up is in its idle time, so busy time alone may be too little. */
        int64_t demand_ns = max64(row->busy_ns, row->wall_ns / 2);
        robbed[i] = shares[i] > 0.05 && ratio(stolen_ns, demand_ns) >= INFO_SHARE;
        if (!robbed[i])
            continue;
        stolen[i] = stolen_ns;
        steal_ns += stolen_ns;
        wanted_ns += demand_ns;
        lost_ns += (int64_t)((double)min64(stolen_ns, row->busy_ns) * shares[i]);
        worst = !worst || stolen_ns > worst->steal_ns ? row : worst;
    }
    /* Every wake from idle is a little steal, which harms nobody on an idle guest. */
    if (!worst || lost_ns < LEAST_LOSS_NS || ratio(lost_ns, input->wall_ns) < A_LITTLE)
        return;

    double share = ratio(steal_ns, wanted_ns);
    AUTO_FREE char *cpus = phrase_cpus(input, robbed, false);
    AUTO_FREE char *list = phrase_cpus(input, robbed, true);
    struct finding *finding = finding_add(findings, "steal",
                                          share >= CRITICAL_SHARE  ? SEVERITY_CRITICAL
                                          : share >= WARNING_SHARE ? SEVERITY_WARNING
                                                                   : SEVERITY_INFO,
                                          lost_ns);
    facts_number(&finding->subject, "cpu", worst->cpu);
    const struct cpu_activity *activity = finding_add_worst_cpus(finding, input, stolen, "stolen");
    if (activity)
        finding_cover(finding, activity->stolen.worst);
    memory_append(&finding->title, "The hypervisor takes time from %s", cpus);
    memory_append(&finding->summary,
                  "The hypervisor kept %s waiting for %s in all. CPU %" PRId64
                  " lost most: %s of the time, while it was %s busy. Stolen time is inside the "
                  "threads' running time, so they did less than it suggests.",
                  cpus, units_duration(steal_ns).text, worst->cpu,
                  units_percent(ratio(worst->steal_ns, worst->wall_ns)).text,
                  units_percent(ratio(worst->busy_ns, worst->wall_ns)).text);
    memory_append(&finding->advice, "The cause is outside this machine: a crowded host, or a cap "
                                    "on this guest. Ask for dedicated CPUs, or move the guest.");
    facts_number(&finding->evidence, "steal_ns", steal_ns);
    facts_real(&finding->evidence, "share", share);
    finding_suggest(finding, input, "cpus -C %s --interval 1s", list);
}

const struct detector steal_detector = {apply, {"steal"}, SEES_STEAL};
