/* oversubscribed: more threads want some CPUs than those can run. Only waits for a CPU that was
 * running something count; a wait for an idle CPU has another cause, such as a quota. */
#include <inttypes.h>

#include "diagnosis/finding.h"

/* Time starved over time run, on one CPU. Two spinners sharing it give 1, all in long waits. Short
 * waits are what a healthy server does all day, so it takes far more of them. */
#define LONG_RATIO 0.75
#define ANY_RATIO 2.5
/* The average number of threads starved, on one CPU and in the scope. */
#define LEAST_WAITERS 0.25
#define SHORTEST_NS (100 * MS)
/* A thread is counted among the waiters from this share of its life. */
#define AFFECTED 0.01
/* A thread that lives for less of the interval is one of a batch's jobs. */
#define LONGEST_JOB 0.9
/* A passing crowd leaves its CPUs idle for this much of the time. */
#define PASSING_IDLE 0.5
/* It is one process's helpers if so few wait on average, and that process has this much of it. */
#define MOST_HELPERS_WAITING 1.0
#define HELPERS_SHARE 0.8

struct crowd {
    int64_t cpus, busy_ns, idle_ns;
    int64_t starved_ns, long_ns, scoped_starved_ns, scoped_on_cpu_ns;
    int64_t scoped_threads, longest_wait_ns;
    const struct thread_activity *worst; /* the scoped thread that waited most */
    int64_t worst_starved_ns;
    struct map by_pid;  /* to the scope's time starved */
    struct map by_name; /* a program's name and whether it is in the scope, to its time here */
    const struct thread_activity *hog; /* a thread of the largest */
    int64_t hog_ns;
    /* The scope's jobs: starved on these CPUs; starved and running on any. */
    int64_t jobs_here_ns, jobs_starved_ns, jobs_on_cpu_ns;
};

static bool *find_crowded_cpus(const struct survey *survey, struct crowd *crowd)
{
    AUTO_FREE struct placement *sums = memory_zeroed(survey->cpu_count, sizeof(*sums));
    bool *crowded = memory_zeroed(survey->cpu_count, sizeof(bool));
    vec_each (thread, &survey->activity->threads) {
        vec_each (placement, &thread->placements) {
            const struct cpu_row *row = survey_cpu(survey, placement->cpu);
            if (row) {
                sums[row - survey->cpus].starved_ns += placement->starved_ns;
                sums[row - survey->cpus].long_ns += placement->long_ns;
            }
        }
    }
    for (size_t i = 0; i < survey->cpu_count; i++) {
        const struct cpu_row *row = &survey->cpus[i];
        bool harmful = ratio(sums[i].long_ns, row->busy_ns) >= LONG_RATIO ||
                       ratio(sums[i].starved_ns, row->busy_ns) >= ANY_RATIO;
        crowded[i] = harmful && ratio(sums[i].starved_ns, row->wall_ns) >= LEAST_WAITERS &&
                     scope_has_cpu(survey->context->scope, (int)row->cpu);
        if (crowded[i]) {
            crowd->cpus++;
            crowd->busy_ns += row->busy_ns;
            crowd->idle_ns += or_zero(row->idle_ns);
            crowd->starved_ns += sums[i].starved_ns;
            crowd->long_ns += sums[i].long_ns;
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
    struct map_entry *program = map_put(&crowd->by_name, activity_program_key(thread));
    program->number += sum.on_cpu_ns;
    if (thread->process_name && program->number > crowd->hog_ns) {
        crowd->hog = thread;
        crowd->hog_ns = program->number;
    }
    if (thread->in_scope &&
        ratio(thread->wall_ns / max64(1, thread->pooled), survey->wall_ns) < LONGEST_JOB) {
        crowd->jobs_here_ns += sum.starved_ns;
        crowd->jobs_starved_ns += activity_starved_ns(thread);
        crowd->jobs_on_cpu_ns += thread->on_cpu_ns;
    }
    if (!thread->in_scope || ratio(sum.starved_ns, thread->wall_ns) < AFFECTED)
        return;
    crowd->scoped_threads += max64(1, thread->pooled);
    crowd->scoped_starved_ns += sum.starved_ns;
    map_put(&crowd->by_pid, (uint64_t)thread->who.pid)->number += sum.starved_ns;
    crowd->scoped_on_cpu_ns += sum.on_cpu_ns;
    crowd->longest_wait_ns = max64(crowd->longest_wait_ns, thread->longest_wait_ns);
    int64_t each_ns = sum.starved_ns / max64(1, thread->pooled);
    if (each_ns > crowd->worst_starved_ns) {
        crowd->worst = thread;
        crowd->worst_starved_ns = each_ns;
    }
}

static void say_who_ran(struct finding *finding, const struct crowd *crowd)
{
    const struct thread_activity *hog = crowd->hog;
    finding->busy = hog->who;
    memory_append(&finding->summary, " The largest user was %s, with %s of the busy time.",
                  hog->process_name, units_percent(ratio(crowd->hog_ns, crowd->busy_ns)).text);
    if (!hog->in_scope)
        memory_append(&finding->summary, " That is outside the scope; %s is one of its threads.",
                      finding_name(&hog->who).text);
}

static bool are_helpers(const struct survey *survey, const struct crowd *crowd)
{
    int64_t pid = crowd->worst->who.pid;
    return pid > 0 && ratio(crowd->scoped_starved_ns, survey->wall_ns) < MOST_HELPERS_WAITING &&
           ratio(map_find(&crowd->by_pid, (uint64_t)pid)->number, crowd->scoped_starved_ns) >=
               HELPERS_SHARE;
}

static void report(const struct survey *survey, finding_list *findings, const struct crowd *crowd,
                   const bool *crowded)
{
    AUTO_FREE char *cpus = finding_cpu_list(survey, crowded, false);
    double runnable = ratio(crowd->starved_ns + crowd->busy_ns, survey->wall_ns);
    double slowdown = 1 + ratio(crowd->scoped_starved_ns, crowd->scoped_on_cpu_ns);
    double idle = ratio(crowd->idle_ns, crowd->cpus * survey->wall_ns);
    double spare = 0;
    for (size_t i = 0; i < survey->cpu_count; i++)
        spare += crowded[i] ? 0 : ratio(survey->cpus[i].idle_ns, survey->wall_ns);

    struct finding *finding = finding_add(
        findings, "oversubscribed",
        ratio(crowd->long_ns, crowd->busy_ns) >= ANY_RATIO ? SEVERITY_CRITICAL : SEVERITY_WARNING,
        crowd->scoped_starved_ns);
    if (idle >= PASSING_IDLE && are_helpers(survey, crowd))
        finding->helpers_of = crowd->worst->who.pid;
    for (size_t i = 0; crowd->cpus == 1 && i < survey->cpu_count; i++)
        if (crowded[i])
            facts_number(&finding->subject, "cpu", survey->cpus[i].cpu);
    finding_about_thread(finding, &crowd->worst->who);
    memory_append(&finding->title, "Too many threads want %s", cpus);
    memory_append(
        &finding->summary,
        "On average %.1f threads were runnable on %s. %s thread%s%s ran for %s and waited %s for a "
        "turn, up to %s at a time; %s waited most.",
        runnable, cpus, units_count(crowd->scoped_threads).text,
        units_plural(crowd->scoped_threads),
        crowd->hog && !crowd->hog->in_scope ? " in the scope" : "",
        units_duration(crowd->scoped_on_cpu_ns).text, units_duration(crowd->scoped_starved_ns).text,
        units_duration(crowd->longest_wait_ns).text, finding_name(&crowd->worst->who).text);
    if (idle >= PASSING_IDLE)
        memory_append(&finding->summary,
                      " The crowding is not constant: it left %s idle %s of the time.", cpus,
                      units_percent(idle).text);
    if (survey->context->info->per_task)
        memory_append(&finding->summary, " This trace sees no other programs and no quotas, and "
                                         "either may have a part in that.");
    else if (crowd->hog)
        say_who_ran(finding, crowd);
    if (spare >= 0.5)
        memory_append(&finding->advice,
                      "The other CPUs had %.1f CPUs' worth of idle time, so check these threads' "
                      "affinity and cpuset.",
                      spare);
    else if ((crowd->hog && !crowd->hog->in_scope) ||
             (survey->context->info->per_task && crowd->scoped_threads <= crowd->cpus))
        memory_append(&finding->advice,
                      "Run less beside these threads, or give them CPUs of their own.");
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

/* A build runs a job or two more than there are CPUs, to keep them full, and some CPU must take
 * those. */
static bool is_modest_batch(const struct crowd *crowd)
{
    return 2 * crowd->jobs_here_ns > crowd->scoped_starved_ns &&
           ratio(crowd->jobs_starved_ns, crowd->jobs_on_cpu_ns) < LONG_RATIO;
}

static void apply(const struct survey *survey, finding_list *findings)
{
    struct crowd crowd = {0};
    AUTO_FREE bool *crowded = find_crowded_cpus(survey, &crowd);
    if (!crowd.cpus)
        return;
    vec_each (thread, &survey->activity->threads)
        count_thread(survey, crowded, thread, &crowd);
    if (crowd.worst && crowd.scoped_starved_ns >= SHORTEST_NS &&
        ratio(crowd.scoped_starved_ns, survey->wall_ns) >= LEAST_WAITERS &&
        !is_modest_batch(&crowd))
        report(survey, findings, &crowd, crowded);
    map_free(&crowd.by_name);
    map_free(&crowd.by_pid);
}

const struct rule oversubscribed_rule = {apply, {"oversubscribed"}};
