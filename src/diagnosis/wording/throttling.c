/* cgroup-throttled and realtime-throttled. */
#include <math.h>

#include "analysis/cgroup_name.h"
#include "diagnosis/wording/wording.h"

static bool is_within(const char *cgroup, const char *ancestor)
{
    const char *rest = cgroup && ancestor ? after_prefix(cgroup, ancestor) : NULL;
    return cgroup == ancestor || (rest && (!*rest || *rest == '/' || strcmp(ancestor, "/") == 0));
}

/* A thread of the program that used most of the cgroup's time, in `*most_ns` of `*all_ns`. */
static const struct thread_activity *find_spender(const struct diagnosis_input *input,
                                                  const char *cgroup, int64_t *most_ns,
                                                  int64_t *all_ns)
{
    const struct thread_activity *spender = NULL;
    struct map by_program = {0};
    for (size_t i = input->activity->threads.count; i-- > 0;) {
        const struct thread_activity *thread = &input->activity->threads.items[i];
        if (!is_within(thread->cgroup, cgroup) &&
            !(cgroup && thread->limits[LIMIT_CPU].cgroup == cgroup))
            continue;
        int64_t *ns = &map_put(&by_program, (uintptr_t)thread->role->program)->number;
        *ns += thread->on_cpu_ns;
        *all_ns += thread->on_cpu_ns;
        if (*ns >= *most_ns) {
            spender = thread;
            *most_ns = *ns;
        }
    }
    map_free(&by_program);
    return spender;
}

void word_quota(struct finding *finding, const struct diagnosis_input *input,
                const struct loss_group *group)
{
    const struct thread_activity *worst = group->root.thread;
    const struct cgroup_limit *limit = &worst->limits[LIMIT_CPU];
    const char *cgroup = limit->cgroup ? limit->cgroup : worst->cgroup;
    const char *name = cgroup ? cgroup_name(cgroup, input->strings) : "its cgroup";
    int64_t throttled_ns = group->ns - group->behind_ns, on_cpu_ns = group_on_cpu_ns(group),
            spent_ns = 0, all_ns = 0, everywhere_ns = 0;
    const struct thread_activity *spender = find_spender(input, cgroup, &spent_ns, &all_ns);
    vec_each (thread, &input->activity->threads)
        everywhere_ns += thread->in_scope ? thread->throttled_ns : 0;
    int64_t idle_ns = (int64_t)(ratio(throttled_ns, everywhere_ns) *
                                (double)idle_cause(input->idle, CAUSE_QUOTA)->idle_ns);
    double share = ratio(throttled_ns, throttled_ns + on_cpu_ns);
    bool is_anothers = spender && spender->role->program != worst->role->program;

    facts_text(&finding->subject, "cgroup", cgroup);
    finding_about_thread(finding, &worst->who);
    memory_append(&finding->title, "A CPU quota holds back %s",
                  worst->process_name ? worst->process_name : name);
    say_victims(&finding->summary, group);
    memory_append(&finding->summary, " ran for %s and %s throttled for %s, %s of the two together.",
                  units_duration(on_cpu_ns).text, group_thread_count(group) == 1 ? "was" : "were",
                  units_duration(throttled_ns).text, units_percent(share).text);
    if (limit->cgroup)
        memory_append(&finding->summary,
                      " The quota that ran out is that of %s, %.2f CPUs%s; the cgroup got %.2f.",
                      name, ratio(limit->value, SECOND),
                      cgroup != worst->cgroup ? ", which is above its own" : "",
                      ratio(all_ns, input->wall_ns));
    else
        memory_append(&finding->summary,
                      " The quota is that of %s or of a cgroup above it; the cgroup got %.2f CPUs.",
                      name, ratio(all_ns, input->wall_ns));
    if (is_anothers) {
        memory_append(&finding->summary, " %s", phrase_program(spender->role->program).text);
        if (spender->cgroup && spender->cgroup != cgroup)
            memory_append(&finding->summary, ", in %s,",
                          cgroup_name(spender->cgroup, input->strings));
        memory_append(&finding->summary, " spent %s of that.",
                      units_percent(ratio(spent_ns, all_ns)).text);
        finding_add_thread(finding, "culprit", &spender->who, NO_VALUE);
    }
    if (group->behind_ns && group->behind_ns >= throttled_ns / 10)
        memory_append(&finding->summary, " Threads also waited %s for others that were throttled.",
                      units_duration(group->behind_ns).text);
    if (ratio(idle_ns, input->wall_ns) >= A_LITTLE)
        memory_append(&finding->summary, " It left %.1f CPUs idle.",
                      ratio(idle_ns, input->wall_ns));
    say_what_it_runs(finding, input, spender ? spender : worst);
    memory_append(&finding->advice, "Raise %s (cpu.max, or cpu.cfs_quota_us in version 1), or %s.",
                  limit->cgroup ? "that limit" : "the limit of this cgroup or of one above it",
                  is_anothers ? "give the program that spends it a lower one of its own"
                              : "give it less to do");

    facts_number(&finding->evidence, "throttled_ns", throttled_ns);
    facts_number(&finding->evidence, "on_cpu_ns", on_cpu_ns);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "threads", group_thread_count(group));
    facts_number(&finding->evidence, "idle_ns", idle_ns);
    facts_real(&finding->evidence, "quota_cpus", limit->cgroup ? ratio(limit->value, SECOND) : NAN);
    facts_number(&finding->evidence, "spender_tid", spender ? spender->who.tid : NO_VALUE);
    facts_text(&finding->evidence, "spender", spender ? spender->process_name : NULL);
    finding_suggest(finding, input, "threads %s--sort %s --limit 20",
                    is_anothers ? "--system-wide " : "", is_anothers ? "running" : "throttled");
}

void word_realtime(struct finding *finding, const struct diagnosis_input *input,
                   const struct loss_group *group)
{
    const struct thread_activity *worst = group->root.thread;
    struct phrase name = phrase_thread(&worst->who);
    int64_t others = group_thread_count(group) - 1;
    facts_number(&finding->subject, "cpu", activity_main_cpu(worst));
    finding_about_thread(finding, &worst->who);
    finding_add_cpu(finding, activity_main_cpu(worst));
    memory_append(&finding->title, "The limit on real-time threads holds back %s", name.text);
    memory_append(&finding->summary, "%s ran for %s and was throttled for %s.", name.text,
                  units_duration(worst->on_cpu_ns).text, units_duration(worst->throttled_ns).text);
    if (others)
        memory_append(&finding->summary, " The limit also held %s other thread%s.",
                      units_count(others).text, units_plural(others));
    say_what_it_runs(finding, input, worst);
    memory_append(&finding->advice,
                  "The kernel keeps part of each CPU for ordinary tasks. Give the real-time "
                  "threads there less to do, or spread them over more CPUs.");
    facts_number(&finding->evidence, "throttled_ns", worst->throttled_ns);
    facts_number(&finding->evidence, "on_cpu_ns", worst->on_cpu_ns);
    facts_number(&finding->evidence, "threads", others + 1);
    finding_suggest(finding, input, "threads --sort throttled --limit 20");
}
