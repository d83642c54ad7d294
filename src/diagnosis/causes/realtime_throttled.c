/* realtime-throttled: real-time threads use up what the kernel allows their class, and are stopped.
 * A deadline thread that is stopped gets just what it reserved, which is no fault. */
#include "diagnosis/causes/waiting.h"

/* The usual limit stops a spinner for 5% of each second. */
#define SHORTEST_NS (40 * MS)

static void apply(const struct survey *survey, finding_list *findings)
{
    const struct thread_activity *worst = NULL;
    int64_t limited_ns = 0;
    int64_t threads = 0;
    vec_each (thread, &survey->activity->threads) {
        if (!thread->limited_ns || !survey_concerns(survey, thread))
            continue;
        limited_ns += thread->limited_ns;
        threads++;
        worst = !worst || thread->limited_ns > worst->limited_ns ? thread : worst;
    }
    if (!worst || worst->limited_ns < SHORTEST_NS)
        return;
    struct phrase name = finding_name(&worst->who);
    struct finding *finding =
        finding_add(findings, "realtime-throttled", SEVERITY_WARNING, limited_ns);
    facts_number(&finding->subject, "cpu", activity_home(worst)->cpu);
    finding_about_thread(finding, &worst->who);
    finding->busy = worst->who;
    memory_append(&finding->title, "The limit on real-time threads holds back %s", name.text);
    memory_append(&finding->summary, "%s ran for %s and was throttled for %s.", name.text,
                  units_duration(worst->on_cpu_ns).text, units_duration(worst->limited_ns).text);
    if (threads > 1)
        memory_append(&finding->summary, " The limit also held %s other thread%s.",
                      units_count(threads - 1).text, units_plural(threads - 1));
    memory_append(
        &finding->advice,
        "The kernel keeps part of each CPU for ordinary tasks. Give the real-time threads "
        "there less to do, or spread them over more CPUs.");

    facts_number(&finding->evidence, "throttled_ns", worst->limited_ns);
    facts_number(&finding->evidence, "on_cpu_ns", worst->on_cpu_ns);
    facts_number(&finding->evidence, "threads", threads);
    finding_suggest(finding, survey, "threads --sort throttled --limit 20");
}

const struct rule realtime_throttled_rule = {apply, {"realtime-throttled"}, SEES_THROTTLING};
