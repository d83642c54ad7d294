/* events-lost: part of the trace is missing, so the other findings may be too. */
#include "diagnosis/detectors/detector.h"

/* Of all CPU time. */
#define WARNING_SHARE 0.01

static void say_cause(struct finding *finding, const struct diagnosis_input *input)
{
    const struct source_info *info = input->context->info;
    const struct tally *tally = &input->period->tally;
    if (info->truncated || info->damaged_parts) {
        memory_append(&finding->summary, "The file is %s.",
                      info->damaged_parts ? "damaged"
                                          : "cut off, and whatever came after its end is missing");
        memory_append(&finding->advice, "Copy the file again, or trace again.");
    } else if (tally->is_partial) {
        memory_append(&finding->summary,
                      "It has the switches of only some tasks, so most time is unknown.");
        memory_append(&finding->advice, "Trace the whole machine, as `perf sched record` does.");
    } else if (tally->gaps || tally->lost_events) {
        if (tally->lost_events)
            memory_append(&finding->summary, "The tracer dropped %s event%s.",
                          units_count(tally->lost_events).text, units_plural(tally->lost_events));
        else
            memory_append(&finding->summary, "The tracer dropped events, and did not count them.");
        memory_append(&finding->advice, "%s",
                      info->strict ? "Trace again with larger rings, as with --buffer 32M, and "
                                     "write to a disk that keeps up."
                                   : "Trace again with larger buffers: buffer_size_kb in tracefs, "
                                     "-b for trace-cmd, -m for perf, or --subbuf-size for LTTng.");
    } else {
        int64_t missed = tally->oddities[ODDITY_MISSED_SWITCHES];
        memory_append(&finding->summary,
                      "No loss was reported, yet %s time%s a CPU turned out to run a task that no "
                      "switch had put there.",
                      units_count(missed).text, units_plural(missed));
        memory_append(&finding->advice, "Check that the trace was not filtered by task or by CPU.");
    }
}

static void add_gaps(struct finding *finding, const struct diagnosis_input *input)
{
    AUTO_FREE int64_t *lost = memory_zeroed(input->cpu_count, sizeof(int64_t));
    for (size_t i = 0; i < input->cpu_count; i++)
        lost[i] = input->cpus[i].lost_ns;
    const struct cpu_activity *worst = finding_add_worst_cpus(finding, input, lost, "unknown");
    if (worst)
        finding_cover(finding, worst->lost.worst);
}

static void apply(const struct diagnosis_input *input, finding_list *findings)
{
    const struct source_info *info = input->context->info;
    const struct tally *tally = &input->period->tally;
    int64_t lost_ns = input->machine->lost_ns;
    double share = ratio(lost_ns, input->machine->wall_ns);
    bool reported = tally->gaps || info->truncated || info->damaged_parts;
    /* Some kernels drop a switch or two a second without a word, which hides about 1% of the time.
     */
    if (!reported && share < A_LITTLE)
        return;

    struct finding *finding = finding_add(
        findings, "events-lost",
        share >= (tally->gaps ? WARNING_SHARE : A_LITTLE) ? SEVERITY_WARNING : SEVERITY_INFO,
        lost_ns);
    memory_append(&finding->title, "Part of the trace is missing");
    say_cause(finding, input);
    add_gaps(finding, input);
    if (lost_ns && !tally->is_partial && (tally->gaps || share >= A_LITTLE))
        memory_append(&finding->summary,
                      " Gaps cover %s of CPU time, %s of all. That is booked as unknown, and no "
                      "slice or wait is measured across it.",
                      units_duration(lost_ns).text, units_percent(share).text);
    facts_number(&finding->evidence, "lost_events", tally->lost_events);
    facts_number(&finding->evidence, "missed_switches", tally->oddities[ODDITY_MISSED_SWITCHES]);
    facts_real(&finding->evidence, "share", share);
    finding_suggest(finding, input, "cpus --interval 1s");
}

const struct detector events_lost_detector = {apply, {"events-lost"}};
