/* switch-storm: CPUs are busy with slices that are little more than the switch itself. The rate
 * alone says nothing: a healthy server makes tens of thousands of switches a second. */
#include <inttypes.h>

#include "diagnosis/finding.h"

/* Time in brief slices: of a CPU's busy time, and the scope's in CPUs. */
#define STORMY_SHARE 0.6
#define LEAST_CPUS 0.5
#define SHORTEST_NS (100 * MS)

struct storm {
    int64_t brief_ns, slices, preemptions, starved_ns, threads;
    const struct thread_activity *worst;
    int64_t worst_ns;
};

static bool *find_stormy_cpus(const struct survey *survey)
{
    AUTO_FREE int64_t *brief_ns = memory_zeroed(survey->cpu_count, sizeof(int64_t));
    bool *stormy = memory_zeroed(survey->cpu_count, sizeof(bool));
    vec_each (thread, &survey->activity->threads) {
        vec_each (placement, &thread->placements) {
            const struct cpu_row *row = survey_cpu(survey, placement->cpu);
            if (row)
                brief_ns[row - survey->cpus] += placement->brief_ns;
        }
    }
    for (size_t i = 0; i < survey->cpu_count; i++)
        stormy[i] = ratio(brief_ns[i], survey->cpus[i].busy_ns) >= STORMY_SHARE &&
                    ratio(brief_ns[i], survey->wall_ns) >= LEAST_CPUS / 4 &&
                    scope_has_cpu(survey->context->scope, (int)survey->cpus[i].cpu);
    return stormy;
}

static void count_thread(const struct survey *survey, const bool *stormy,
                         const struct thread_activity *thread, struct storm *storm)
{
    int64_t brief_ns = 0;
    vec_each (placement, &thread->placements) {
        const struct cpu_row *row = survey_cpu(survey, placement->cpu);
        if (row && stormy[row - survey->cpus]) {
            brief_ns += placement->brief_ns;
            storm->slices += placement->brief_slices;
            storm->preemptions += placement->brief_preemptions;
            storm->starved_ns += placement->starved_ns;
        }
    }
    storm->brief_ns += brief_ns;
    storm->threads += 2 * brief_ns > thread->on_cpu_ns;
    if (brief_ns > storm->worst_ns) {
        storm->worst = thread;
        storm->worst_ns = brief_ns;
    }
}

static void apply(const struct survey *survey, finding_list *findings)
{
    struct storm storm = {0};
    AUTO_FREE bool *stormy = find_stormy_cpus(survey);
    vec_each (thread, &survey->activity->threads)
        if (thread->in_scope)
            count_thread(survey, stormy, thread, &storm);
    if (!storm.worst || storm.brief_ns < SHORTEST_NS ||
        ratio(storm.brief_ns, survey->wall_ns) < LEAST_CPUS)
        return;

    AUTO_FREE char *cpus = finding_cpu_list(survey, stormy, false);
    int64_t per_second = (int64_t)(ratio(storm.slices, survey->wall_ns) * SECOND);
    double runnable = ratio(storm.preemptions, storm.slices);
    const struct finding *crowding = finding_find(findings, "oversubscribed");
    bool explains_crowding = crowding && 2 * storm.starved_ns >= crowding->impact_ns;

    struct finding *finding =
        finding_add(findings, "switch-storm", SEVERITY_WARNING, storm.brief_ns);
    facts_number(&finding->subject, "cpu", activity_home(storm.worst)->cpu);
    finding_about_thread(finding, &storm.worst->who);
    finding->busy = storm.worst->who;
    memory_append(&finding->title, "Switching between threads fills %s", cpus);
    memory_append(&finding->summary,
                  "%.1f CPUs' worth of time went to slices of %s on average, %s of them a second, "
                  "which is little "
                  "more than a switch and a system call cost. %s had most of them. In %s the "
                  "thread left while still runnable.",
                  ratio(storm.brief_ns, survey->wall_ns),
                  units_duration(storm.brief_ns / storm.slices).text, units_count(per_second).text,
                  finding_name(&storm.worst->who).text, units_percent(runnable).text);
    memory_append(
        &finding->advice, "%s",
        runnable >= 0.75
            ? "Look for a loop around sched_yield(), and let it sleep until there is work."
            : "Pass more work with each wake-up, or do both halves in one thread.");

    facts_number(&finding->evidence, "per_second", per_second);
    facts_number(&finding->evidence, "mean_slice_ns", storm.brief_ns / storm.slices);
    facts_real(&finding->evidence, "runnable_share", runnable);
    facts_number(&finding->evidence, "threads", storm.threads);
    finding_suggest(finding, survey, "cpudist --why -t %" PRId64, storm.worst->who.tid);
    if (explains_crowding)
        finding_fold(findings, "oversubscribed");
}

const struct rule switch_storm_rule = {apply, {"switch-storm"}};
