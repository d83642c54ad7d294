/* oversubscribed, preempted and idle-while-queued. */
#include <inttypes.h>

#include "diagnosis/causes/causes.h"
#include "diagnosis/wording/wording.h"

static int64_t longest_wait_ns(const struct loss_group *group)
{
    int64_t longest_ns = 0;
    vec_each (victim, &group->victims)
        longest_ns = max64(longest_ns, victim->thread->longest_wait_ns);
    return longest_ns;
}

/* `chosen` is by the input's rows. */
static int64_t time_on_cpus(const struct diagnosis_input *input, const struct loss_group *group,
                            const bool *chosen)
{
    int64_t ns = 0;
    vec_each (victim, &group->victims) {
        vec_each (placement, &victim->thread->placements) {
            const struct cpu_row *row = input_cpu(input, placement->cpu);
            ns += row && chosen[row - input->cpus] ? placement->on_cpu_ns : 0;
        }
    }
    return ns;
}

void word_crowding(struct finding *finding, const struct diagnosis_input *input,
                   const struct loss_group *group)
{
    const struct crowd *crowd = group->root.detail;
    const struct thread_activity *worst = group->victims.items[0].thread, *hog = crowd->largest;
    AUTO_FREE bool *chosen = memory_zeroed(input->cpu_count, sizeof(bool));
    vec_each (row, &crowd->cpus)
        chosen[*row - input->cpus] = true;
    AUTO_FREE char *cpus = phrase_cpus(input, chosen, false);
    int64_t count = (int64_t)crowd->cpus.count, threads = group_thread_count(group),
            on_cpu_ns = time_on_cpus(input, group, chosen);
    double runnable = ratio(crowd->starved_ns + crowd->busy_ns, input->wall_ns),
           idle = ratio(crowd->idle_ns, count * input->wall_ns);
    bool is_neighbour =
        hog && (!hog->in_scope || (input->context->info->per_task && threads <= count));

    if (count == 1) {
        facts_number(&finding->subject, "cpu", crowd->cpus.items[0]->cpu);
        finding_add_cpu(finding, crowd->cpus.items[0]->cpu);
    }
    finding_about_thread(finding, &worst->who);
    memory_append(&finding->title, "Too many threads want %s", cpus);
    memory_append(&finding->summary,
                  "On average %.1f threads were runnable on %s. %s thread%s%s ran there for %s and "
                  "waited %s for a turn, up to %s at a time; %s waited most.",
                  runnable, cpus, units_count(threads).text, units_plural(threads),
                  hog && !hog->in_scope ? " in the scope" : "", units_duration(on_cpu_ns).text,
                  units_duration(group->ns - group->behind_ns).text,
                  units_duration(longest_wait_ns(group)).text, phrase_thread(&worst->who).text);
    if (idle >= HALF)
        memory_append(&finding->summary,
                      " The crowding is not constant: it left %s idle %s of the time.", cpus,
                      units_percent(idle).text);
    if (input->context->info->per_task) {
        memory_append(&finding->summary, " This trace sees no other programs and no quotas, and "
                                         "either may have a part in that.");
    } else if (hog) {
        memory_append(&finding->summary, " The largest user was %s, with %s of the busy time.",
                      hog->process_name,
                      units_percent(ratio(crowd->largest_ns, crowd->busy_ns)).text);
        if (!hog->in_scope)
            memory_append(&finding->summary,
                          " That is outside the scope; %s is one of its threads.",
                          phrase_thread(&hog->who).text);
        finding_add_thread(finding, "culprit", &hog->who, NO_VALUE);
        say_what_it_runs(finding, input, hog);
    }
    memory_append(&finding->advice, "%s",
                  input_idle_cpus(input, NULL) - idle * (double)count >= HALF
                      ? "Other CPUs had idle time, so check these threads' affinity and cpuset."
                  : is_neighbour ? "Run less beside these threads, or give them CPUs of their own."
                                 : "Run fewer of these threads at once, or give them more CPUs.");

    facts_number(&finding->evidence, "cpus", count);
    facts_real(&finding->evidence, "runnable_threads", runnable);
    facts_real(&finding->evidence, "slowdown", 1 + ratio(group->ns - group->behind_ns, on_cpu_ns));
    facts_number(&finding->evidence, "waiting_threads", threads);
    facts_number(&finding->evidence, "longest_wait_ns", longest_wait_ns(group));
    finding_suggest(finding, input, "threads -t %" PRId64 " --blame", worst->who.tid);
}

void word_preemption(struct finding *finding, const struct diagnosis_input *input,
                     const struct loss_group *group)
{
    const struct thread_activity *victim = group->root.thread;
    const struct preemptor *preemptor = group->root.detail;
    const struct thread_activity *culprit = graph_thread_by_id(input->graph, preemptor->who.tid);
    bool by_jobs =
        culprit && culprit->role->are_jobs && culprit->role->program != victim->role->program;
    struct phrase name = phrase_thread(&victim->who);
    AUTO_FREE char *who =
        memory_printf("%s", by_jobs              ? phrase_program(culprit->role->program).text
                            : preemptor->several ? preemptor->program
                                                 : phrase_thread(&preemptor->who).text);
    int64_t lost_ns = group->root_ns ? group->root_ns : preemptor->ns,
            victims = group_thread_count(group);
    double share = ratio(lost_ns, victim->on_cpu_ns + activity_starved_ns(victim));

    facts_number(&finding->subject, "cpu", activity_main_cpu(victim));
    finding_about_thread(finding, &victim->who);
    finding_add_thread(finding, "culprit", &preemptor->who, NO_VALUE);
    finding_add_cpu(finding, activity_main_cpu(victim));
    memory_append(&finding->title, "%s keeps %s off the CPU", who, name.text);
    memory_append(&finding->summary,
                  "%s ran for %s, and waited %s while %s ran: %s of the time that it wanted a CPU. "
                  "Its longest wait was %s.",
                  name.text, units_duration(victim->on_cpu_ns).text, units_duration(lost_ns).text,
                  who, units_percent(share).text, units_duration(victim->longest_wait_ns).text);
    if (by_jobs)
        memory_append(&finding->summary,
                      " That is %s short-lived processes that it started, such as %s.",
                      units_count(culprit->role->count).text, phrase_thread(&preemptor->who).text);
    else if (preemptor->several)
        memory_append(&finding->summary, " That is several threads, such as %s.",
                      phrase_thread(&preemptor->who).text);
    if (priority_is_higher(preemptor->priority, victim->priority)) {
        memory_append(&finding->summary, " The thread that waits has ");
        say_priority(&finding->summary, victim->priority);
        memory_append(&finding->summary, ", and the other ");
        say_priority(&finding->summary, preemptor->priority);
        memory_append(&finding->summary, ".");
    }
    if (victims > 1)
        memory_append(&finding->summary, " The same happened to %" PRId64 " other thread%s.",
                      victims - 1, units_plural(victims - 1));
    if (culprit)
        say_what_it_runs(finding, input, culprit);
    memory_append(&finding->advice,
                  "Put the two on different CPUs, or change their priorities with %s.",
                  priority_is_higher(preemptor->priority, FIRST_FAIR_PRIORITY) ? "chrt" : "renice");

    facts_number(&finding->evidence, "preemptor_tid", preemptor->who.tid);
    facts_text(&finding->evidence, "preemptor", preemptor->who.comm);
    facts_number(&finding->evidence, "preemptor_priority", preemptor->priority);
    facts_number(&finding->evidence, "priority", victim->priority);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "victims", victims);
    finding_suggest(finding, input, "threads -t %" PRId64 " --blame", victim->who.tid);
}

void word_idle_elsewhere(struct finding *finding, const struct diagnosis_input *input,
                         const struct loss_group *group)
{
    const struct thread_activity *worst = group->root.thread;
    bool is_pinned = group->root.cause == LOSS_AFFINITY;
    bool is_known = idle_cause(input->idle, CAUSE_ELSEWHERE)->forbidden_ns != NO_VALUE;
    AUTO_FREE bool *wasted = memory_zeroed(input->cpu_count, sizeof(bool));
    const struct cpu_row *idlest = input->cpus;
    int64_t idle_ns = 0;
    for (size_t i = 0; i < input->cpu_count; i++) {
        int64_t own_ns = idle_elsewhere_ns(input->idle, input->cpus[i].cpu);
        wasted[i] = ratio(own_ns, input->wall_ns) >= A_LITTLE / 2;
        idlest = own_ns > idle_elsewhere_ns(input->idle, idlest->cpu) ? &input->cpus[i] : idlest;
    }
    wasted[idlest - input->cpus] = true;
    vec_each (victim, &group->victims)
        idle_ns += queued_idle_elsewhere_ns(input, victim->thread);
    AUTO_FREE char *cpus = phrase_cpus(input, wasted, false);

    facts_number(&finding->subject, "cpu", idlest->cpu);
    finding_about_thread(finding, &worst->who);
    finding_add_cpu(finding, idlest->cpu);
    memory_append(&finding->title, "%s idle while threads wait%s", cpus,
                  is_pinned ? ", held by affinity" : " for other CPUs");
    memory_append(&finding->summary, "%s sat idle for %s while ", cpus,
                  units_duration(idle_ns).text);
    say_victims(&finding->summary, group);
    memory_append(&finding->summary, " waited for another CPU.");
    if (is_pinned) {
        memory_append(&finding->summary, " Affinity forbade the move; %s may use only CPU%s %s.",
                      phrase_thread(&worst->who).text, strpbrk(worst->affinity, "-,") ? "s" : "",
                      worst->affinity);
        memory_append(&finding->advice, "Widen the affinity or the cpuset, as with taskset -a -p, "
                                        "unless the idle CPUs are kept for something else.");
    } else if (!is_known) {
        memory_append(&finding->summary, " This trace does not tell the affinity.");
        memory_append(&finding->advice, "Check the affinity and the cpuset, as with taskset -p.");
    } else {
        memory_append(&finding->summary,
                      " Affinity allowed the move, and the scheduler did not make it.");
        memory_append(&finding->advice, "Look for isolcpus or a cpuset without load balancing, and "
                                        "for threads that wake in bursts too short to be spread.");
    }
    facts_number(&finding->evidence, "idle_ns", idle_ns);
    facts_number(&finding->evidence, "forbidden_ns", is_pinned ? idle_ns : is_known ? 0 : NO_VALUE);
    facts_text(&finding->evidence, "affinity", worst->affinity);
    facts_number(&finding->evidence, "threads", group_thread_count(group));
    finding_suggest(finding, input, "idle");
}

void word_idle_here(struct finding *finding, const struct diagnosis_input *input,
                    const struct loss_group *group)
{
    const struct thread_activity *worst = group->root.thread;
    struct phrase name = phrase_thread(&worst->who);
    finding_about_thread(finding, &worst->who);
    memory_append(&finding->title, "%s waits for a CPU that is idle", name.text);
    bool is_realtime = priority_is_realtime(worst->priority);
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
    finding_suggest(finding, input, "threads -t %" PRId64 " --blame", worst->who.tid);
}
