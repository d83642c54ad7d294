/* oversubscribed: more threads want some CPUs than those can run. Only long waits for a CPU that
 * was running something count. Short ones are what a healthy server does all day, and a wait for an
 * idle CPU has another cause, such as a quota. */
#include <inttypes.h>

#include "finding/finding.h"

/* Time starved over time run, on one CPU. Two spinners sharing it give 1. */
#define WARNING_RATIO 0.75
#define CRITICAL_RATIO 2.5
/* The average number of threads starved, on one CPU and in the scope. */
#define LEAST_WAITERS 0.25
#define SHORTEST_NS (100 * MS)
/* A thread is counted among the waiters from this share of its life. */
#define AFFECTED 0.01

struct crowd {
    int64_t cpus, busy_ns;
    int64_t starved_ns, scoped_starved_ns, scoped_on_cpu_ns;
    int64_t scoped_threads, longest_wait_ns;
    const struct thread_activity *worst; /* the scoped thread that waited most */
    int64_t worst_starved_ns;
    struct map by_name; /* a program's name to its time on these CPUs; it may be many processes */
    const char *hog;
    int64_t hog_ns;
};

static bool *find_crowded_cpus(const struct survey *survey, struct crowd *crowd)
{
    AUTO_FREE int64_t *starved_ns = memory_zeroed(survey->cpu_count, sizeof(int64_t));
    bool *crowded = memory_zeroed(survey->cpu_count, sizeof(bool));
    vec_each (thread, &survey->activity->threads) {
        vec_each (placement, &thread->placements) {
            const struct cpu_row *row = survey_cpu(survey, placement->cpu);
            if (row)
                starved_ns[row - survey->cpus] += placement->starved_ns;
        }
    }
    for (size_t i = 0; i < survey->cpu_count; i++) {
        const struct cpu_row *row = &survey->cpus[i];
        crowded[i] = ratio(starved_ns[i], row->busy_ns) >= WARNING_RATIO &&
                     ratio(starved_ns[i], row->wall_ns) >= LEAST_WAITERS &&
                     scope_has_cpu(survey->context->scope, (int)row->cpu);
        if (crowded[i]) {
            crowd->cpus++;
            crowd->busy_ns += row->busy_ns;
            crowd->starved_ns += starved_ns[i];
        }
    }
    return crowded;
}

static void count_thread(const struct survey *survey, const bool *crowded,
                         const struct thread_activity *thread, struct crowd *crowd)
{
    struct placement sum = {0};
    vec_each (placement, &thread->placements) {
        const struct cpu_row *row = survey_cpu(survey, placement->cpu);
        if (row && crowded[row - survey->cpus]) {
            sum.on_cpu_ns += placement->on_cpu_ns;
            sum.starved_ns += placement->starved_ns;
        }
    }
    const char *name = thread->process_name ? thread->process_name : thread->who.comm;
    struct map_entry *program = map_put(&crowd->by_name, (uintptr_t)name);
    program->number += sum.on_cpu_ns;
    if (name && program->number > crowd->hog_ns) {
        crowd->hog = name;
        crowd->hog_ns = program->number;
    }
    if (!thread->in_scope || ratio(sum.starved_ns, thread->wall_ns) < AFFECTED)
        return;
    crowd->scoped_threads++;
    crowd->scoped_starved_ns += sum.starved_ns;
    crowd->scoped_on_cpu_ns += sum.on_cpu_ns;
    crowd->longest_wait_ns = max64(crowd->longest_wait_ns, thread->longest_wait_ns);
    if (sum.starved_ns > crowd->worst_starved_ns) {
        crowd->worst = thread;
        crowd->worst_starved_ns = sum.starved_ns;
    }
}

static void report(const struct survey *survey, finding_list *findings, const struct crowd *crowd,
                   const bool *crowded)
{
    AUTO_FREE char *cpus = finding_cpu_list(survey, crowded, false);
    double runnable = ratio(crowd->starved_ns + crowd->busy_ns, survey->wall_ns);
    double slowdown = 1 + ratio(crowd->scoped_starved_ns, crowd->scoped_on_cpu_ns);
    double spare = 0;
    for (size_t i = 0; i < survey->cpu_count; i++)
        spare += crowded[i] ? 0 : ratio(survey->cpus[i].idle_ns, survey->wall_ns);

    struct finding *finding =
        finding_add(findings, "oversubscribed",
                    ratio(crowd->starved_ns, crowd->busy_ns) >= CRITICAL_RATIO ? SEVERITY_CRITICAL
                                                                               : SEVERITY_WARNING,
                    crowd->scoped_starved_ns);
    for (size_t i = 0; crowd->cpus == 1 && i < survey->cpu_count; i++)
        if (crowded[i])
            facts_number(&finding->subject, "cpu", survey->cpus[i].cpu);
    finding_about_thread(finding, &crowd->worst->who);
    memory_append(&finding->title, "Too many threads want %s", cpus);
    memory_append(&finding->summary,
                  "On average %.1f threads were runnable on %s. %s thread%s ran for %s and spent "
                  "%s in long waits for a turn, up to %s at a time; %s waited most.",
                  runnable, cpus, units_count(crowd->scoped_threads).text,
                  units_plural(crowd->scoped_threads), units_duration(crowd->scoped_on_cpu_ns).text,
                  units_duration(crowd->scoped_starved_ns).text,
                  units_duration(crowd->longest_wait_ns).text,
                  finding_name(&crowd->worst->who).text);
    if (crowd->hog)
        memory_append(&finding->summary, "\nThe largest user was %s, with %s of the busy time.",
                      crowd->hog, units_percent(ratio(crowd->hog_ns, crowd->busy_ns)).text);
    if (spare >= 0.5)
        memory_append(&finding->advice,
                      "The other CPUs had %.1f CPUs' worth of idle time, so check these threads' "
                      "affinity and cpuset.",
                      spare);
    else
        memory_append(&finding->advice,
                      "Run fewer of these threads at once, or give them more CPUs.");

    facts_number(&finding->evidence, "cpus", crowd->cpus);
    facts_real(&finding->evidence, "runnable_threads", runnable);
    facts_real(&finding->evidence, "slowdown", slowdown);
    facts_number(&finding->evidence, "waiting_threads", crowd->scoped_threads);
    facts_number(&finding->evidence, "longest_wait_ns", crowd->longest_wait_ns);
    finding_suggest(finding, survey, "threads -t %" PRId64 " --blame", crowd->worst->who.tid);
}

void rule_oversubscribed(const struct survey *survey, finding_list *findings)
{
    struct crowd crowd = {0};
    AUTO_FREE bool *crowded = find_crowded_cpus(survey, &crowd);
    if (!crowd.cpus)
        return;
    vec_each (thread, &survey->activity->threads)
        count_thread(survey, crowded, thread, &crowd);
    if (crowd.worst && crowd.scoped_starved_ns >= SHORTEST_NS &&
        ratio(crowd.scoped_starved_ns, survey->wall_ns) >= LEAST_WAITERS)
        report(survey, findings, &crowd, crowded);
    map_free(&crowd.by_name);
}
