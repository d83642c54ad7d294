/* idle-while-queued: threads wait for one CPU while another has nothing to do. If their affinity is
 * why, that is the cause of the crowding too. */
#include <inttypes.h>

#include "diagnosis/finding.h"

/* Idle CPUs on average, in all and for one of them to be named. */
#define LEAST_IDLE 0.25
#define LEAST_NAMED 0.05
#define SHORTEST_NS (100 * MS)

static void say_cause(struct finding *finding, const struct cause_row *cause,
                      const struct thread_activity *thread, bool forbidden)
{
    if (forbidden) {
        memory_append(&finding->summary, " Affinity forbade the move %s of the time",
                      units_percent(ratio(cause->forbidden_ns, cause->idle_ns)).text);
        if (thread && thread->affinity)
            memory_append(&finding->summary, "; %s may use only CPU%s %s",
                          finding_name(&thread->who).text,
                          strpbrk(thread->affinity, "-,") ? "s" : "", thread->affinity);
        memory_append(&finding->summary, ".");
        memory_append(&finding->advice, "Widen the affinity or the cpuset, as with taskset -a "
                                        "-p, unless the idle CPUs are kept for something else.");
    } else if (cause->forbidden_ns == NO_VALUE) {
        memory_append(&finding->summary, " This trace does not tell the affinity.");
        memory_append(&finding->advice, "Check the affinity and the cpuset, as with taskset -p.");
    } else {
        memory_append(&finding->summary,
                      " Affinity allowed the move, and the scheduler did not make it.");
        memory_append(&finding->advice, "Look for isolcpus or a cpuset without load balancing, and "
                                        "for threads that wake in bursts too short to be spread.");
    }
}

/* How a quota looks in a trace that cannot see it. */
static void report_stall(const struct survey *survey, finding_list *findings)
{
    const struct thread_activity *worst = NULL;
    int64_t stalled_ns = 0;
    vec_each (thread, &survey->activity->threads) {
        if (!survey_concerns(survey, thread))
            continue;
        stalled_ns += thread->stalled_ns;
        worst = !worst || thread->stalled_ns > worst->stalled_ns ? thread : worst;
    }
    if (!worst || stalled_ns < SHORTEST_NS || ratio(stalled_ns, survey->wall_ns) < LEAST_IDLE)
        return;
    struct phrase name = finding_name(&worst->who);
    bool is_realtime = priority_is_realtime(worst->priority);
    struct finding *finding =
        finding_add(findings, "idle-while-queued", SEVERITY_WARNING, stalled_ns);
    finding_about_thread(finding, &worst->who);
    memory_append(&finding->title, "%s waits for a CPU that is idle", name.text);
    memory_append(&finding->summary,
                  "%s was runnable for %s while its own CPU ran nothing, in waits of up to %s. %s "
                  "does that, but this trace cannot show %s.",
                  name.text, units_duration(worst->stalled_ns).text,
                  units_duration(worst->longest_wait_ns).text,
                  is_realtime ? "The limit on real-time threads" : "A cgroup's quota",
                  is_realtime ? "throttling" : "quotas");
    memory_append(&finding->advice, "Look %s, or trace it live with cpuwhy.",
                  is_realtime ? "at kernel.sched_rt_runtime_us"
                              : "for nr_throttled in its cgroup's cpu.stat");
    facts_number(&finding->evidence, "idle_ns", worst->stalled_ns);
    finding_suggest(finding, survey, "threads -t %" PRId64 " --blame", worst->who.tid);
}

static void apply(const struct survey *survey, finding_list *findings)
{
    if (!(survey->context->info->sees & SEES_THROTTLING))
        report_stall(survey, findings);
    const struct cause_row *cause = idle_cause(survey->idle, CAUSE_ELSEWHERE);
    const struct link *worst = link_largest_child(cause->root);
    if (!worst || cause->cpus < LEAST_IDLE || cause->idle_ns < SHORTEST_NS)
        return;
    AUTO_FREE bool *wasted = memory_zeroed(survey->cpu_count, sizeof(bool));
    const struct cpu_row *idlest = survey->cpus;
    for (size_t i = 0; i < survey->cpu_count; i++) {
        int64_t idle_ns = idle_elsewhere_ns(survey->idle, survey->cpus[i].cpu);
        wasted[i] = ratio(idle_ns, survey->wall_ns) >= LEAST_NAMED;
        idlest = idle_ns > idle_elsewhere_ns(survey->idle, idlest->cpu) ? &survey->cpus[i] : idlest;
    }
    wasted[idlest - survey->cpus] = true;
    AUTO_FREE char *cpus = finding_cpu_list(survey, wasted, false);
    const struct thread_activity *thread = survey_thread(survey, worst->serial);
    bool forbidden = 2 * or_zero(cause->forbidden_ns) >= cause->idle_ns;
    struct link_row link = link_describe(worst, cause->idle_ns);
    const struct identity *who = thread ? &thread->who : &worst->who;
    bool is_symptom = finding_find(findings, "preempted") || finding_find(findings, "switch-storm");

    struct finding *finding =
        finding_add(findings, "idle-while-queued", SEVERITY_WARNING, cause->idle_ns);
    finding->symptom = is_symptom;
    facts_number(&finding->subject, "cpu", idlest->cpu);
    finding_about_thread(finding, who);
    memory_append(&finding->title, "%s idle while threads wait%s", cpus,
                  forbidden ? ", held by affinity" : " for other CPUs");
    memory_append(&finding->summary, "%s sat idle for %s while %s", cpus,
                  units_duration(cause->idle_ns).text, finding_name(who).text);
    if (link.threads > 1)
        memory_append(&finding->summary, " and %s more", units_count(link.threads - 1).text);
    memory_append(&finding->summary, " waited for another CPU.");
    say_cause(finding, cause, thread, forbidden);

    facts_number(&finding->evidence, "idle_ns", cause->idle_ns);
    facts_number(&finding->evidence, "forbidden_ns", cause->forbidden_ns);
    facts_text(&finding->evidence, "affinity", thread ? thread->affinity : NULL);
    facts_number(&finding->evidence, "threads", link.threads);
    finding_suggest(finding, survey, "idle");
    if (forbidden)
        finding_fold(findings, "oversubscribed");
}

const struct rule idle_while_queued_rule = {apply, {"idle-while-queued"}};
