/* single-cpu-saturated: a thread is as busy as a thread can be, while the average over all CPUs,
 * which is what top's summary shows, looks harmless. */
#include <inttypes.h>
#include <math.h>

#include "analysis/profile/hotspots.h"
#include "diagnosis/causes/serial.h"
#include "diagnosis/causes/waiting.h"

/* Of its life in the interval, which must itself be most of the interval. Some of a full thread's
 * time may go in waiting for a CPU. */
#define FULL 0.90
#define LEAST_ON_CPU 0.75
#define LEAST_LIFE 0.5
/* Any thread fills a CPU for a moment. */
#define SHORTEST_NS (200 * MS)
/* Of the interval, for which another thread waits for the full one. */
#define LEAST_AWAITED 0.5

/* A batch keeps this many CPUs busy, nearly all in jobs, and has one job going for this long. */
#define LEAST_BATCH_CPUS 0.75
#define MOST_OUTSIDE_JOBS 0.25
#define LEAST_SERIAL (1.0 / 3)
#define SHORTEST_SERIAL_NS (500 * MS)

static bool is_saturating(const struct survey *survey, const struct thread_activity *thread)
{
    return ratio(thread->on_cpu_ns + activity_starved_ns(thread), thread->wall_ns) >= FULL &&
           ratio(thread->on_cpu_ns, thread->wall_ns) >= LEAST_ON_CPU &&
           thread->on_cpu_ns >= SHORTEST_NS &&
           ratio(thread->wall_ns, survey->wall_ns) >= LEAST_LIFE && survey_concerns(survey, thread);
}

/* Half the machine, or on two or three CPUs one full CPU and a quarter of the machine. */
static bool looks_low(double average, size_t cpus)
{
    return average <= fmax(0.5, 1.0 / (double)cpus + 0.25);
}

static void suggest_profile(struct finding *finding, const struct survey *survey, int64_t tid)
{
    finding_suggest(finding, survey, "%s -t %" PRId64,
                    hotspots_of(survey->hotspots, tid) ? "profile -g" : "threads", tid);
}

static void say_steps(struct finding *finding, const struct survey *survey,
                      const struct serial *serial)
{
    const struct thread_activity *longest = serial->longest;
    if (2 * serial->longest_ns > serial->alone_ns) {
        memory_append(&finding->summary, " Most of that is one step: %s, alone for %s.",
                      finding_name(&longest->who).text, units_duration(serial->longest_ns).text);
        memory_append(&finding->advice, "More CPUs will not shorten that step. Split it, or start "
                                        "it sooner, so that other work overlaps it.");
        finding->busy = longest->who;
        suggest_profile(finding, survey, longest->who.tid);
        return;
    }
    memory_append(&finding->summary, " That is %s jobs, one after another",
                  units_count(serial->threads).text);
    if (longest->process_name)
        memory_append(&finding->summary, "; %s has %s of that time", longest->process_name,
                      units_percent(ratio(serial->program_ns, serial->alone_ns)).text);
    memory_append(&finding->summary, ".");
    memory_append(&finding->advice,
                  "If they need not wait for each other, run several at once, as make -j does.");
    if (longest->affinity && !strpbrk(longest->affinity, "-,"))
        memory_append(&finding->advice, " Widen their affinity too: it allows only CPU %s.",
                      longest->affinity);
    finding_suggest(finding, survey, "threads --by comm --limit 20");
}

/* A script, a serial build, or the serial step of a parallel one. Nobody may be waiting for it,
 * unless it was asked about. */
static bool report_serial(const struct survey *survey, finding_list *findings, double average)
{
    struct serial serial = serial_measure(survey);
    bool asked = scope_limits_threads(survey->context->scope);
    double share = ratio(serial.alone_ns, survey->wall_ns);
    double idle_cpus = (1 - average) * (double)survey->cpu_count;
    double served = ratio(serial.served_ns, survey->wall_ns);
    if (served < LEAST_SERIAL || serial.served_ns < SHORTEST_SERIAL_NS || idle_cpus < served / 2 ||
        ratio(survey->scoped_on_cpu_ns, survey->wall_ns) < LEAST_BATCH_CPUS ||
        ratio(serial.others_ns, serial.alone_ns) > MOST_OUTSIDE_JOBS ||
        ratio(serial.longest_ns, survey->wall_ns) >= FULL || (findings->count && !asked))
        return false;
    struct finding *finding =
        finding_add(findings, "single-cpu-saturated", asked ? SEVERITY_WARNING : SEVERITY_INFO,
                    (int64_t)((double)serial.alone_ns * (1 - 1 / (double)survey->cpu_count)));
    int cpu = activity_home(serial.longest)->cpu;
    const struct cpu_row *home = survey_cpu(survey, cpu);
    finding->symptom = true;
    facts_number(&finding->subject, "cpu", cpu);
    finding_about_thread(finding, &serial.longest->who);
    memory_append(&finding->title, "The work is serial for %s of the time",
                  units_percent(share).text);
    memory_append(&finding->summary,
                  "For %s just one job was running, and it can use only one of the %zu CPUs.",
                  units_duration(serial.alone_ns).text, survey->cpu_count);
    say_steps(finding, survey, &serial);
    facts_number(&finding->evidence, "serial_ns", serial.alone_ns);
    facts_number(&finding->evidence, "threads", serial.threads);
    facts_number(&finding->evidence, "cpus", (int64_t)survey->cpu_count);
    facts_real(&finding->evidence, "thread_share",
               ratio(serial.longest->on_cpu_ns, serial.longest->wall_ns));
    facts_real(&finding->evidence, "cpu_share", home ? ratio(home->busy_ns, home->wall_ns) : 0);
    facts_real(&finding->evidence, "machine_share", average);
    return true;
}

/* Threads that hand work to each other may fill a CPU between them. */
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

/* As a loop waits for its pool. Threads that are parked wait for work, not for a result. */
static bool say_who_waits(struct finding *finding, const struct survey *survey,
                          const struct thread_activity *busy)
{
    site_each (site, survey) {
        const struct link *next = site->link ? link_largest_child(site->link) : NULL;
        if (!next || next->serial != busy->serial || site->pid != busy->who.pid ||
            site->code != REASON_POLL || site->waiters != 1 ||
            ratio(next->serial_ns, survey->wall_ns) < LEAST_AWAITED)
            continue;
        memory_append(&finding->summary, " %s waits for it %s of the time.",
                      finding_name(&site->link->who).text,
                      units_percent(ratio(next->serial_ns, survey->wall_ns)).text);
        facts_number(&finding->evidence, "waiter_tid", site->link->who.tid);
        return true;
    }
    return false;
}

static void report_thread(const struct survey *survey, finding_list *findings, double average,
                          const struct thread_activity *busiest, int64_t others)
{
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
    memory_append(&finding->summary, "%s was on a CPU %s of the time", name.text,
                  units_percent(share).text);
    if (share < FULL)
        memory_append(&finding->summary, " and waiting for one %s",
                      units_percent(ratio(activity_starved_ns(busiest), busiest->wall_ns)).text);
    memory_append(&finding->summary,
                  ", and one thread can use no more than one CPU. The machine as a whole was %s "
                  "busy, because that figure, like top's summary line, is the average of its %zu "
                  "CPUs.",
                  units_percent(average).text, survey->cpu_count);
    if (others)
        memory_append(&finding->summary, " %" PRId64 " other thread%s filled a CPU too.", others,
                      units_plural(others));
    memory_append(&finding->advice, "%s",
                  say_who_waits(finding, survey, busiest)
                      ? "Share this work among more threads, as by a larger pool, or do less of it."
                      : "If work waits on this thread, the idle CPUs will not help it: profile the "
                        "thread, or split its work.");

    facts_real(&finding->evidence, "thread_share", share);
    facts_real(&finding->evidence, "machine_share", average);
    facts_number(&finding->evidence, "cpus", (int64_t)survey->cpu_count);
    facts_number(&finding->evidence, "threads", others + 1);
    suggest_profile(finding, survey, busiest->who.tid);
}

/* That thread limits its process, and not the bursts of its helpers, as of a garbage collector. */
static void excuse_helpers(finding_list *findings, const struct thread_activity *busiest)
{
    vec_each (finding, findings)
        if (finding->helpers_of && finding->helpers_of == busiest->who.pid)
            finding_weigh(finding, SEVERITY_INFO);
}

static void apply(const struct survey *survey, finding_list *findings)
{
    const struct cpu_row *machine = survey->machine;
    const struct thread_activity *busiest = NULL;
    int64_t others = 0;
    bool has_only_top = survey->context->info->per_task;
    if ((has_only_top && machine->procstat_busy_ns == NO_VALUE) || survey->cpu_count < 2 ||
        finding_find(findings, "uneven-threads"))
        return;
    double average = has_only_top ? ratio(machine->procstat_busy_ns, machine->procstat_total_ns)
                                  : ratio(machine->busy_ns, machine->wall_ns - machine->unknown_ns);
    bool is_low = looks_low(average, survey->cpu_count);
    vec_each (thread, &survey->activity->threads) {
        if (!is_saturating(survey, thread))
            continue;
        others += busiest != NULL;
        busiest = busiest ? busiest : thread;
    }
    bool is_hidden = busiest && is_low;
    if ((!is_hidden || scope_limits_threads(survey->context->scope)) &&
        report_serial(survey, findings, average))
        return;
    if (is_hidden) {
        report_thread(survey, findings, average, busiest, others);
        excuse_helpers(findings, busiest);
    }
    if (!findings->count && is_low)
        report_full_cpu(survey, findings, average);
}

const struct rule single_cpu_saturated_rule = {apply, {"single-cpu-saturated"}};
