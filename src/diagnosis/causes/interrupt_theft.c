/* interrupt-theft: a busy thread loses a good part of its time on CPU to interrupts that are not
 * its own doing. The victims of one interrupt make one finding. */
#include <inttypes.h>

#include "diagnosis/finding.h"
#include "report/irqs.h"

/* Of the thread's time on CPU; the tick alone takes under 1%. Tracepoints see all of a softirq, but
 * of a hardirq only the handler, which is a fraction of what it costs. */
#define HARDIRQ_SHARE 0.03
#define SOFTIRQ_SHARE 0.08
#define CRITICAL_SHARE 0.30
/* Of the interval. A thread that hardly runs loses nothing that matters. */
#define LEAST_LOSS 0.02
/* Hardirqs on one thread, in each second of the interval. However short their handlers, entering
 * and leaving so many takes microseconds each. */
#define STORM_RATE 25000
#define SMALLEST_STORM 2500

struct theft {
    const struct thread_activity *victim; /* the one that lost most */
    const struct intrusion *intrusion;    /* the largest on it, or else a storm */
    int64_t lost_ns;                      /* by that victim, to all interrupts */
    int64_t victims, all_lost_ns;
    bool has_storm; /* on any of them */
};

static bool is_storm(const struct survey *survey, const struct intrusion *intrusion)
{
    return intrusion->irq->class != IRQ_SOFT && intrusion->count >= SMALLEST_STORM &&
           ratio(intrusion->count, survey->wall_ns) * SECOND >= STORM_RATE;
}

/* Its intrusion is NULL if the thread is no victim. */
static struct theft measure(const struct survey *survey, const struct thread_activity *thread)
{
    struct theft theft = {.victim = thread, .intrusion = thread->intrusions.items};
    const struct intrusion *storm = NULL;
    vec_each (intrusion, &thread->intrusions) {
        theft.lost_ns += intrusion->total_ns;
        if (intrusion->total_ns > theft.intrusion->total_ns)
            theft.intrusion = intrusion;
        if (is_storm(survey, intrusion) && (!storm || intrusion->count > storm->count))
            storm = intrusion;
    }
    theft.has_storm = storm != NULL;
    if (ratio(theft.lost_ns, thread->on_cpu_ns) <
        (theft.intrusion->irq->class == IRQ_SOFT ? SOFTIRQ_SHARE : HARDIRQ_SHARE))
        theft.intrusion = storm;
    return theft;
}

static void advise(struct finding *finding, const struct irq *irq, bool at_tick_rate)
{
    if (irq->class == IRQ_SOFT)
        memory_append(&finding->advice,
                      "Softirqs run on the CPU that took the interrupt behind them. Move that "
                      "interrupt, or the thread, to another CPU.");
    else if (after_prefix(irq->name, "call_function") || after_prefix(irq->name, "IPI"))
        memory_append(&finding->advice,
                      "Another CPU sends these, as it does for membarrier() and for TLB flushes. "
                      "Look for the sender among the threads that are busy on the other CPUs.");
    else if (irq->class == IRQ_DEVICE)
        memory_append(&finding->advice,
                      "Move the interrupt to another CPU through /proc/irq/%" PRId64
                      "/smp_affinity_list, or move the thread.",
                      irq->number);
    else if (after_prefix(irq->name, "local_timer") && at_tick_rate)
        memory_append(&finding->advice, "This is no more than the tick, so each one is slow: look "
                                        "for a heavy timer callback, or for emulation.");
    else if (after_prefix(irq->name, "local_timer"))
        memory_append(
            &finding->advice,
            "Look for short timers or a fast profiler on this CPU; /proc/timer_list names them.");
    else
        memory_append(&finding->advice,
                      "Move the thread to another CPU, or find what raises these interrupts.");
}

static void report(const struct survey *survey, finding_list *findings, const struct theft *theft)
{
    const struct thread_activity *victim = theft->victim;
    const struct intrusion *intrusion = theft->intrusion;
    struct phrase name = finding_name(&victim->who);
    double share = ratio(theft->lost_ns, victim->on_cpu_ns);
    int64_t per_second = (int64_t)(ratio(intrusion->count, victim->on_cpu_ns) * SECOND);

    struct finding *finding = finding_add(
        findings, "interrupt-theft", share >= CRITICAL_SHARE ? SEVERITY_CRITICAL : SEVERITY_WARNING,
        theft->all_lost_ns);
    facts_number(&finding->subject, "cpu", intrusion->cpu);
    finding_about_thread(finding, &victim->who);
    if (is_storm(survey, intrusion))
        memory_append(&finding->title, "%s is interrupted %s times a second", name.text,
                      units_count(per_second).text);
    else
        memory_append(&finding->title, "Interrupts take %s of %s's time", units_percent(share).text,
                      name.text);
    memory_append(&finding->summary,
                  "%s was on a CPU for %s, and spent at least %s of that in interrupt handlers. "
                  "The %s %s took %s, coming %s times a second on CPU %d.",
                  name.text, units_duration(victim->on_cpu_ns).text,
                  units_duration(theft->lost_ns).text, irqs_kind_name(intrusion->irq),
                  intrusion->irq->name, units_duration(intrusion->total_ns).text,
                  units_count(per_second).text, intrusion->cpu);
    if (is_storm(survey, intrusion))
        memory_append(&finding->summary, " Entering and leaving each one is not in that time, and "
                                         "can cost many times as much.");
    if (theft->victims > 1)
        memory_append(&finding->summary, " It also hit %" PRId64 " other thread%s.",
                      theft->victims - 1, units_plural(theft->victims - 1));

    const struct cpu_row *cpu = survey_cpu(survey, intrusion->cpu);
    if (cpu && cpu->procstat_irq_ns != NO_VALUE &&
        cpu->procstat_irq_ns < (or_zero(cpu->hardirq_ns) + or_zero(cpu->softirq_ns)) / 2)
        memory_append(&finding->summary,
                      " top shows %s for interrupts on this CPU, and bills the rest to the thread.",
                      units_percent(ratio(cpu->procstat_irq_ns, cpu->procstat_total_ns)).text);
    advise(finding, intrusion->irq,
           ratio(SECOND, survey->context->info->tick_ns) * 1.5 > (double)per_second);

    facts_text(&finding->evidence, "irq", intrusion->irq->name);
    facts_number(&finding->evidence, "irq_number", intrusion->irq->number);
    facts_number(&finding->evidence, "irq_ns", intrusion->total_ns);
    facts_number(&finding->evidence, "per_second", per_second);
    facts_number(&finding->evidence, "on_cpu_ns", victim->on_cpu_ns);
    facts_real(&finding->evidence, "share", share);
    facts_number(&finding->evidence, "victims", theft->victims);
    finding_suggest(finding, survey, "irqs -t %" PRId64, victim->who.tid);
}

static void apply(const struct survey *survey, finding_list *findings)
{
    VEC(struct theft) thefts = {0}; /* by the interrupt's index */
    vec_each (thread, &survey->activity->threads) {
        if (!thread->intrusions.count || !survey_concerns(survey, thread))
            continue;
        struct theft theft = measure(survey, thread);
        if (!theft.intrusion)
            continue;
        struct theft *all = vec_at(&thefts, theft.intrusion->irq->index);
        struct theft worst = !all->victim || theft.lost_ns > all->lost_ns ? theft : *all;
        worst.victims = all->victims + 1;
        worst.all_lost_ns = all->all_lost_ns + theft.lost_ns;
        worst.has_storm = all->has_storm || theft.has_storm;
        *all = worst;
    }
    vec_each (theft, &thefts)
        if (theft->has_storm || ratio(theft->all_lost_ns, survey->wall_ns) >= LEAST_LOSS)
            report(survey, findings, theft);
    vec_free(&thefts);
}

const struct rule interrupt_theft_rule = {
    apply, {"interrupt-theft"}, SEES_HARDIRQS | SEES_SOFTIRQS};
