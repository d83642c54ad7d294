/* tick-aliasing: the kernel's figures come from looking at each CPU once a tick, and a thread that
 * wakes in step with the tick is seen always or never. The detector needs both halves: a figure
 * that was measurably wrong, and a thread whose period accounts for it. */
#include <inttypes.h>
#include <math.h>

#include "diagnosis/detectors/detector.h"

#define FEWEST_WRONG_SECONDS 2
/* A smaller thread cannot put the figure off by ten points for long. */
#define LEAST_SHARE 0.02
/* A faster beat averages out within top's refresh. */
#define SHORTEST_BEAT_NS (1.0 * SECOND)
/* A slower one cannot be told from no drift at all. */
#define LONGEST_BEAT_NS (600.0 * SECOND)
#define MOST_WAKES_PER_PATTERN 8

/* When `wakes` periods last about a whole number of ticks, the pattern repeats with a small drift.
 * Returns the time in which the ticks drift once through the thread's cycle, or 0 if that is short.
 */
static double beat_ns(double period_ns, double tick_ns)
{
    for (int wakes = 1; wakes <= MOST_WAKES_PER_PATTERN; wakes++) {
        double ticks = round(wakes * period_ns / tick_ns);
        double drift = fabs(ticks / period_ns - wakes / tick_ns);
        if (ticks >= 1 && drift * SHORTEST_BEAT_NS <= 1)
            return 1 / fmax(drift, 1 / LONGEST_BEAT_NS);
    }
    return 0;
}

static bool is_wrong(const struct misreport *misreport)
{
    return misreport && (misreport->wrong_seconds >= FEWEST_WRONG_SECONDS || misreport->gross);
}

static const struct misreport *misreport_of(const struct diagnosis_input *input, int64_t cpu)
{
    const struct activity *activity = input->activity;
    return (size_t)cpu < activity->cpus.count ? &activity->cpus.items[cpu].misreport : NULL;
}

static bool is_steady(struct range range)
{
    return range.high - range.low < A_LITTLE;
}

static void say_range(char **text, struct range range, const char *if_steady, const char *if_not)
{
    if (is_steady(range))
        memory_append(text, "%s %s", if_steady, units_percent((range.low + range.high) / 2).text);
    else
        memory_append(text, "%s between %s and %s", if_not, units_percent(range.low).text,
                      units_percent(range.high).text);
}

static void say_figures(char **text, const struct misreport *misreport)
{
    say_range(text, misreport->claimed, " stayed at", " swung");
    if (misreport->is_floor)
        say_range(text, misreport->truth, "; the traced threads alone held it at",
                  "; the traced threads alone used");
    else
        say_range(text, misreport->truth, "; the true load held at", "; the true load was");
    memory_append(text, ". ");
}

static void add_evidence(struct finding *finding, const struct misreport *misreport)
{
    facts_number(&finding->evidence, "seconds", misreport->seconds);
    facts_number(&finding->evidence, "wrong_seconds", misreport->wrong_seconds);
    facts_real(&finding->evidence, "claimed_low", misreport->claimed.low);
    facts_real(&finding->evidence, "claimed_high", misreport->claimed.high);
    facts_real(&finding->evidence, "true_low", misreport->truth.low);
    facts_real(&finding->evidence, "true_high", misreport->truth.high);
}

static void say_cause(struct finding *finding, const struct diagnosis_input *input,
                      const struct thread_activity *thread, double beat)
{
    memory_append(&finding->summary, "%s wakes every %s and the kernel samples usage every %s, ",
                  phrase_thread(&thread->who).text, units_duration(llround(thread->period_ns)).text,
                  units_duration(input->context->info->tick_ns).text);
    if (beat < LONGEST_BEAT_NS * 0.99)
        memory_append(&finding->summary, "so the two drift in and out of step every %.*f s.",
                      beat < 20.0 * SECOND, beat / SECOND);
    else
        memory_append(&finding->summary, "so the two stay in step, and the samples keep finding it "
                                         "at the same point of its cycle.");
    if (thread->misreport.seconds && is_steady(thread->misreport.truth))
        memory_append(&finding->summary, " The work itself is steady.");
    facts_number(&finding->evidence, "period_ns", llround(thread->period_ns));
    facts_number(&finding->evidence, "tick_ns", input->context->info->tick_ns);
    facts_number(&finding->evidence, "beat_ns",
                 beat < LONGEST_BEAT_NS * 0.99 ? llround(beat) : NO_VALUE);
}

static void add_wrong_cpu(struct finding *finding, const struct diagnosis_input *input, int64_t cpu)
{
    finding_add_cpu(finding, cpu);
    finding_set_term(finding, NO_VALUE, cpu, "misreported");
    finding->where = input->activity->cpus.items[cpu].misreported.worst;
}

/* `on_cpu` is NULL if the CPU's figure was right, and only the thread's was wrong. */
static void report_thread(const struct diagnosis_input *input, finding_list *findings,
                          const struct thread_activity *thread, int cpu,
                          const struct misreport *on_cpu, double beat)
{
    const struct misreport *own = &thread->misreport;
    struct phrase name = phrase_thread(&thread->who);
    struct finding *finding = finding_add(findings, "tick-aliasing", SEVERITY_WARNING,
                                          max64(on_cpu ? on_cpu->error_ns : 0, own->error_ns));
    facts_number(&finding->subject, "cpu", cpu);
    finding_about_thread(finding, &thread->who);
    finding_add_thread(finding, "culprit", &thread->who, NO_VALUE);
    finding_set_term(finding, thread->who.tid, NO_VALUE, is_wrong(own) ? "misreported" : "running");
    finding_add_cpu(finding, cpu);
    finding->where = thread->misreported.worst;
    if (on_cpu)
        add_wrong_cpu(finding, input, cpu);

    memory_append(&finding->title, "top is wrong about ");
    if (on_cpu) {
        memory_append(&finding->title, "CPU %d%s", cpu, is_wrong(own) ? " and " : "");
        memory_append(&finding->summary, "/proc/stat's figure for CPU %d", cpu);
        say_figures(&finding->summary, on_cpu);
    }
    if (is_wrong(own)) {
        memory_append(&finding->title, "%s", name.text);
        memory_append(&finding->summary, "The per-process figure for %s", name.text);
        say_figures(&finding->summary, own);
    }
    say_cause(finding, input, thread, beat);
    if (is_wrong(own))
        memory_append(&finding->advice,
                      "This kernel counts even a process's time in ticks, so believe neither "
                      "figure. A finer sched_clock() corrects the per-process one. ");
    else if (own->seconds && !own->wrong_seconds)
        memory_append(
            &finding->advice,
            "The thread's own %%CPU in top is right; believe that, and not the CPU's line. ");
    memory_append(&finding->advice,
                  "A period that is no simple multiple of the tick ends the effect.");

    add_evidence(finding, on_cpu ? on_cpu : own);
    facts_bool(&finding->evidence, "cpu_figure_wrong", on_cpu);
    facts_bool(&finding->evidence, "process_figure_wrong", is_wrong(own));
    if (is_wrong(own))
        finding_suggest(finding, input, "threads -t %" PRId64 " --interval 1s", thread->who.tid);
    else
        finding_suggest(finding, input, "cpus -C %d --interval 1s", cpu);
}

static void report_unexplained(const struct diagnosis_input *input, finding_list *findings,
                               int64_t cpu, const struct misreport *misreport)
{
    struct finding *finding =
        finding_add(findings, "tick-aliasing", SEVERITY_INFO, misreport->error_ns);
    facts_number(&finding->subject, "cpu", cpu);
    add_wrong_cpu(finding, input, cpu);
    memory_append(&finding->title, "top is wrong about CPU %" PRId64 ", for no reason that shows",
                  cpu);
    memory_append(&finding->summary, "/proc/stat's figure for CPU %" PRId64, cpu);
    say_figures(&finding->summary, misreport);
    memory_append(&finding->summary,
                  "No thread there wakes in step with the tick, so the difference is unexplained.");
    memory_append(&finding->advice, "Believe the traced load. /proc/stat samples busy time at "
                                    "ticks, and misses work that falls between them.");
    add_evidence(finding, misreport);
    finding_suggest(finding, input, "cpus -C %" PRId64 " --interval 1s", cpu);
}

static void apply(const struct diagnosis_input *input, finding_list *findings)
{
    const struct scope *scope = input->context->scope;
    int64_t tick_ns = input->context->info->tick_ns;
    AUTO_FREE bool *explained = memory_zeroed(input->activity->cpus.count, sizeof(bool));
    if (tick_ns <= 0)
        return;

    vec_each (thread, &input->activity->threads) {
        double beat = thread->period_ns > 0 ? beat_ns(thread->period_ns, (double)tick_ns) : 0;
        if (beat == 0 || ratio(thread->on_cpu_ns, input->wall_ns) < LEAST_SHARE)
            continue;
        /* The busiest such thread on a CPU takes the blame for its figure. */
        int cpu = activity_main_cpu(thread);
        const struct misreport *on_cpu = misreport_of(input, cpu);
        if (is_wrong(on_cpu) && !explained[cpu])
            explained[cpu] = true;
        else
            on_cpu = NULL;
        if ((on_cpu || is_wrong(&thread->misreport)) && !thread->pooled && cpu >= 0 &&
            input_concerns(input, thread))
            report_thread(input, findings, thread, cpu, on_cpu, beat);
    }

    for (const struct cpu_row *row = input->cpus; row < input->cpus + input->cpu_count; row++) {
        const struct misreport *misreport = misreport_of(input, row->cpu);
        if (misreport && misreport->wrong_seconds >= FEWEST_WRONG_SECONDS && !explained[row->cpu] &&
            2 * misreport->wrong_seconds >= misreport->seconds && !scope_limits_threads(scope) &&
            scope_has_cpu(scope, (int)row->cpu))
            report_unexplained(input, findings, row->cpu, misreport);
    }
}

const struct detector tick_aliasing_detector = {apply, {"tick-aliasing"}, SEES_PROCSTAT};
