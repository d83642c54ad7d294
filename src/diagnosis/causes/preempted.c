/* preempted: one other program keeps a thread off its CPU. Between equals on a CPU that is simply
 * crowded, `oversubscribed` says it better. The victims of one program make one finding. */
#include <inttypes.h>

#include "diagnosis/finding.h"

/* The rival's part: of the interval, of the time the thread wanted a CPU, and of its waiting. */
#define LEAST_LOSS 0.10
#define LEAST_SLOWDOWN 0.20
#define LEAST_BLAME 0.50
#define SHORTEST_NS (100 * MS)
#define MOST_FINDINGS 3

struct harm {
    const struct thread_activity *victim; /* that lost most */
    const struct rival *rival;
    int64_t lost_ns, victims, all_lost_ns;
    bool outranked;
};

/* Short waits between equals are what a client and its server do all day. */
static struct harm measure(const struct survey *survey, const struct thread_activity *thread,
                           bool crowded)
{
    struct harm harm = {.victim = thread};
    int64_t starved_ns = activity_starved_ns(thread);
    vec_each (rival, &thread->rivals) {
        /* A real-time thread gives way to a lesser one only when it is throttled. */
        if (priority_is_realtime(thread->priority) &&
            priority_is_higher(thread->priority, rival->priority))
            continue;
        bool outranked = priority_is_higher(rival->priority, thread->priority);
        int64_t lost_ns = outranked ? rival->ns : crowded ? 0 : rival->long_ns;
        if (lost_ns > harm.lost_ns)
            harm = (struct harm){thread, rival, lost_ns, 1, lost_ns, outranked};
    }
    bool asked_for_it =
        thread->priority > DEFAULT_PRIORITY && !scope_limits_threads(survey->context->scope);
    if (asked_for_it || harm.lost_ns < SHORTEST_NS ||
        ratio(harm.lost_ns, survey->wall_ns) < LEAST_LOSS ||
        ratio(harm.lost_ns, thread->on_cpu_ns + starved_ns) < LEAST_SLOWDOWN ||
        ratio(harm.lost_ns, starved_ns) < LEAST_BLAME)
        harm.rival = NULL;
    return harm;
}

static void say_priority(char **text, int64_t priority)
{
    if (priority < 0)
        memory_append(text, "a deadline");
    else if (priority < FIRST_FAIR_PRIORITY)
        memory_append(text, "real-time priority %" PRId64, FIRST_FAIR_PRIORITY - 1 - priority);
    else
        memory_append(text, "nice %" PRId64, priority - DEFAULT_PRIORITY);
}

static void report(const struct survey *survey, finding_list *findings, const struct harm *harm)
{
    const struct thread_activity *victim = harm->victim;
    struct phrase name = finding_name(&victim->who);
    AUTO_FREE char *rival = memory_printf(
        "%s", harm->rival->several ? harm->rival->program : finding_name(&harm->rival->who).text);
    const struct finding *crowding = finding_find(findings, "oversubscribed");
    bool explains_crowding = crowding && 2 * harm->all_lost_ns >= crowding->impact_ns;
    double share = ratio(harm->lost_ns, victim->on_cpu_ns + activity_starved_ns(victim));

    struct finding *finding =
        finding_add(findings, "preempted", SEVERITY_WARNING, harm->all_lost_ns);
    facts_number(&finding->subject, "cpu", activity_home(victim)->cpu);
    finding_about_thread(finding, &victim->who);
    finding->busy = harm->rival->who;
    memory_append(&finding->title, "%s keeps %s off the CPU", rival, name.text);
    memory_append(&finding->summary,
                  "%s ran for %s, and waited %s while %s ran: %s of the time that it wanted a CPU. "
                  "Its longest wait was %s.",
                  name.text, units_duration(victim->on_cpu_ns).text,
                  units_duration(harm->lost_ns).text, rival, units_percent(share).text,
                  units_duration(victim->longest_wait_ns).text);
    if (harm->rival->several)
        memory_append(&finding->summary, " That is several threads, such as %s.",
                      finding_name(&harm->rival->who).text);
    if (harm->outranked) {
        memory_append(&finding->summary, " The thread that waits has ");
        say_priority(&finding->summary, victim->priority);
        memory_append(&finding->summary, ", and the other ");
        say_priority(&finding->summary, harm->rival->priority);
        memory_append(&finding->summary, ".");
    }
    if (harm->victims > 1)
        memory_append(&finding->summary, " The same happened to %" PRId64 " other thread%s.",
                      harm->victims - 1, units_plural(harm->victims - 1));
    memory_append(
        &finding->advice, "Put the two on different CPUs, or change their priorities with %s.",
        priority_is_higher(harm->rival->priority, FIRST_FAIR_PRIORITY) ? "chrt" : "renice");

    facts_number(&finding->evidence, "preemptor_tid", harm->rival->who.tid);
    facts_text(&finding->evidence, "preemptor", harm->rival->who.comm);
    facts_number(&finding->evidence, "preemptor_priority", harm->rival->priority);
    facts_number(&finding->evidence, "priority", victim->priority);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "victims", harm->victims);
    finding_suggest(finding, survey, "threads -t %" PRId64 " --blame", victim->who.tid);
    if (explains_crowding)
        finding_fold(findings, "oversubscribed");
}

static int compare_harms(const void *left, const void *right)
{
    return compare64(((const struct harm *)right)->all_lost_ns,
                     ((const struct harm *)left)->all_lost_ns);
}

static void apply(const struct survey *survey, finding_list *findings)
{
    VEC(struct harm) harms = {0};
    bool crowded = finding_find(findings, "oversubscribed");
    vec_each (thread, &survey->activity->threads) {
        struct harm harm = measure(survey, thread, crowded);
        if (!harm.rival || !survey_concerns(survey, thread))
            continue;
        size_t index = 0;
        while (index < harms.count && harms.items[index].rival->program != harm.rival->program)
            index++;
        struct harm *sum = vec_at(&harms, index);
        struct harm worst = harm.lost_ns > sum->lost_ns ? harm : *sum;
        worst.victims = sum->victims + 1;
        worst.all_lost_ns = sum->all_lost_ns + harm.lost_ns;
        *sum = worst;
    }
    vec_sort(&harms, compare_harms);
    for (size_t i = 0; i < harms.count && i < MOST_FINDINGS; i++)
        report(survey, findings, &harms.items[i]);
    vec_free(&harms);
}

const struct rule preempted_rule = {apply, {"preempted"}};
