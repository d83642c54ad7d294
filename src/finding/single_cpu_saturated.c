/* single-cpu-saturated: a thread is as busy as a thread can be, while the average over all CPUs,
 * which is what top's summary shows, looks harmless. */
#include <inttypes.h>
#include <math.h>

#include "finding/finding.h"
#include "profile/hotspots.h"

/* Of its life in the interval, which must itself be most of the interval. */
#define FULL 0.90
#define LEAST_LIFE 0.5
/* Any thread fills a CPU for a moment. */
#define SHORTEST_NS (200 * MS)

static bool is_saturating(const struct survey *survey, const struct thread_activity *thread)
{
    return ratio(thread->on_cpu_ns, thread->wall_ns) >= FULL && thread->on_cpu_ns >= SHORTEST_NS &&
           ratio(thread->wall_ns, survey->wall_ns) >= LEAST_LIFE && survey_concerns(survey, thread);
}

/* Half the machine, or on two or three CPUs one full CPU and a quarter of the machine. */
static bool looks_low(double average, size_t cpus)
{
    return cpus > 1 && average <= fmax(0.5, 1.0 / (double)cpus + 0.25);
}

/* A script or a serial build fills a CPU with one thread after another. */
static void report_full_cpu(const struct survey *survey, finding_list *findings, double average)
{
    AUTO_FREE double *shares = survey_scoped_shares(survey);
    for (size_t i = 0; i < survey->cpu_count; i++) {
        const struct cpu_row *row = &survey->cpus[i];
        double busy = ratio(row->busy_ns, row->wall_ns);
        if (busy < FULL || row->busy_ns < SHORTEST_NS || shares[i] < 0.5)
            continue;
        struct finding *finding = finding_add(findings, "single-cpu-saturated", SEVERITY_INFO,
                                              (int64_t)((double)row->busy_ns * (1 - average)));
        finding->symptom = true;
        facts_number(&finding->subject, "cpu", row->cpu);
        memory_append(&finding->title, "CPU %" PRId64 " is full, though no one thread fills it",
                      row->cpu);
        memory_append(&finding->summary,
                      "CPU %" PRId64 " was %s busy, while the machine as a whole was %s busy.",
                      row->cpu, units_percent(busy).text, units_percent(average).text);
        memory_append(&finding->advice, "Its threads take turns. If they need not wait for each "
                                        "other, let them use the other CPUs.");
        facts_real(&finding->evidence, "cpu_share", busy);
        facts_real(&finding->evidence, "machine_share", average);
        finding_suggest(finding, survey, "threads -C %" PRId64 " --limit 20", row->cpu);
        return;
    }
}

void rule_single_cpu_saturated(const struct survey *survey, finding_list *findings)
{
    const struct cpu_row *machine = survey->machine;
    const struct thread_activity *busiest = NULL;
    int64_t others = 0;
    bool has_only_top = survey->context->info->per_task;
    if (has_only_top && machine->procstat_busy_ns == NO_VALUE)
        return;
    double average = has_only_top ? ratio(machine->procstat_busy_ns, machine->procstat_total_ns)
                                  : ratio(machine->busy_ns, machine->wall_ns - machine->unknown_ns);
    if (!looks_low(average, survey->cpu_count) || finding_find(findings, "uneven-threads"))
        return;
    vec_each (thread, &survey->activity->threads) {
        if (!is_saturating(survey, thread))
            continue;
        others += busiest != NULL;
        busiest = busiest ? busiest : thread;
    }
    if (!busiest && !findings->count)
        report_full_cpu(survey, findings, average);
    if (!busiest)
        return;

    const struct placement *home = activity_home(busiest);
    struct phrase name = finding_name(&busiest->who);
    double share = ratio(busiest->on_cpu_ns, busiest->wall_ns);
    bool stayed = ratio(home->on_cpu_ns, busiest->on_cpu_ns) >= FULL;
    struct finding *finding = finding_add(findings, "single-cpu-saturated", SEVERITY_WARNING,
                                          (int64_t)((double)busiest->on_cpu_ns * (1 - average)));
    finding->symptom = true;
    facts_number(&finding->subject, "cpu", home->cpu);
    finding_about_thread(finding, &busiest->who);
    finding->busy = busiest->who;

    if (stayed)
        memory_append(&finding->title, "%s fills CPU %d", name.text, home->cpu);
    else
        memory_append(&finding->title, "%s fills a CPU, and moves between them", name.text);
    memory_append(&finding->summary,
                  "%s was on a CPU %s of the time, and one thread can use no more than one CPU. "
                  "The machine as a whole was %s busy, because that figure, like top's summary "
                  "line, is the average of its %zu CPUs.",
                  name.text, units_percent(share).text, units_percent(average).text,
                  survey->cpu_count);
    if (others)
        memory_append(&finding->summary, " %" PRId64 " other thread%s filled a CPU too.", others,
                      units_plural(others));
    memory_append(&finding->advice, "If work waits on this thread, the idle CPUs will not help it: "
                                    "profile the thread, or split its work.");

    facts_real(&finding->evidence, "thread_share", share);
    facts_real(&finding->evidence, "machine_share", average);
    facts_number(&finding->evidence, "cpus", (int64_t)survey->cpu_count);
    facts_number(&finding->evidence, "threads", others + 1);
    finding_suggest(finding, survey, "%s -t %" PRId64,
                    hotspots_of(survey->hotspots, busiest->who.tid) ? "profile -g" : "threads",
                    busiest->who.tid);
}

const struct rule single_cpu_saturated_rule = {rule_single_cpu_saturated, {"single-cpu-saturated"}};
