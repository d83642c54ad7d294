/* sampling-throttled, sampling-lost and sampling-shortfall: the trace's profile failed its audit.
 * The largest part of the shortfall names the finding. */
#include "diagnosis/detectors/detector.h"

static void report(const struct diagnosis_input *input, finding_list *findings,
                   const struct audit_event *event)
{
    int64_t throttled = or_zero(event->throttled),
            rest = max64(0, or_zero(event->unexplained)) + or_zero(event->multiplexed);
    int64_t missing = throttled + event->lost + rest;
    bool is_explained = event->ground <= GROUND_GAPS && max64(throttled, event->lost) > rest;
    bool is_throttled = is_explained && throttled >= event->lost;
    /* Our own profile only comes with the trace, whose other findings do not rest on it. */
    struct finding *finding =
        finding_add(findings,
                    is_throttled   ? "sampling-throttled"
                    : is_explained ? "sampling-lost"
                                   : "sampling-shortfall",
                    event->sampled->traits & TRAIT_OURS ? SEVERITY_INFO : SEVERITY_WARNING,
                    event->hz > 0 ? time_rounded((double)missing / event->hz * (double)SECOND) : 0);
    finding->ranks_last = true;
    AUTO_FREE int64_t *busy = memory_zeroed(input->cpu_count, sizeof(int64_t));
    for (size_t i = 0; i < input->cpu_count; i++)
        busy[i] = input->cpus[i].busy_ns;
    finding_add_worst_cpus(finding, input, busy, NULL);
    memory_append(&finding->title,
                  is_throttled   ? "The kernel throttled the profile of %s"
                  : is_explained ? "The profile of %s lost samples"
                                 : "The profile of %s cannot be believed",
                  event->name);
    memory_append(&finding->summary, "%s", event->summary);
    if (event->advice)
        memory_append(&finding->advice, "%s", event->advice);
    if (event->command)
        memory_append(&finding->advice, " This rate should work:\n%s", event->command);

    facts_text(&finding->evidence, "event", event->name);
    facts_number(&finding->evidence, "expected", event->expected);
    facts_number(&finding->evidence, "received", event->received);
    facts_number(&finding->evidence, "throttled", event->throttled);
    facts_number(&finding->evidence, "lost", event->lost);
    facts_number(&finding->evidence, "unexplained", event->unexplained);
    finding_suggest(finding, input, "audit");
}

static void apply(const struct diagnosis_input *input, finding_list *findings)
{
    vec_each (event, &input->audit->events)
        if (event->soundness == BIASED)
            report(input, findings, event);
}

const struct detector sampling_detector = {
    apply, {"sampling-throttled", "sampling-shortfall", "sampling-lost"}, .reads_profile = true};
