/* periodic-spike: a load bursts again and again, too evenly for chance. It says which of three
 * things that is: real work, interrupts, or a false figure, which tick-aliasing may explain. */
#include <inttypes.h>
#include <math.h>

#include "base/quote.h"
#include "diagnosis/detectors/spike.h"
#include "report/irqs.h"

#define MOST_FINDINGS 3
/* A warning needs more than this chance, and a burst this large unless it delays a thread. */
#define SURE_CHANCE 0.002
#define LARGE_BURST_NS (200 * MS)
/* In CPUs. Only interrupts are noticed below this. */
#define LEAST_DELAY 0.04

static const char *const load_names[] = {"process",  "demand", "interrupt",
                                         "queueing", "cpu",    "procstat"};
static const char *const cause_names[] = {"work", "interrupts", "aliasing", "unexplained"};

static int64_t in_ns(const struct diagnosis_input *input, double bins)
{
    return llround(bins * (double)input->history->log.bin_ns);
}

/* Times are known to a bin, so more digits would be false. */
static struct phrase roughly(int64_t ns)
{
    struct phrase phrase;
    if (ns < 995 * MS)
        snprintf(phrase.text, sizeof(phrase.text), "%.0f ms", 10 * round(ratio(ns, 10 * MS)));
    else
        snprintf(phrase.text, sizeof(phrase.text), "%.*f s", ns < 100 * SECOND, ratio(ns, SECOND));
    return phrase;
}

static struct phrase name_of(const struct thread_group *group)
{
    const struct thread_set *lead = group->lead;
    struct identity process = {.tid = lead->who.pid, .comm = lead->program};
    struct phrase name;
    if (group->is_one_thread)
        return phrase_thread(&lead->who);
    if (group->is_one_process && process.tid != NO_VALUE)
        return phrase_thread(&process);
    if (lead->starter)
        snprintf(name.text, sizeof(name.text), "%.15s under %.25s",
                 group->script ? group->script : "the jobs",
                 phrase_thread(&lead->starter->who).text);
    else
        snprintf(name.text, sizeof(name.text), "%.32s", lead->program);
    return name;
}

static const struct starter *starter_of(const struct thread_group *group)
{
    return group->lead && !group->is_one_process ? group->lead->starter : NULL;
}

static void say_group(char **text, const struct thread_group *group)
{
    if (group->script)
        memory_append(text, "the short-lived processes of ");
    if (!group->is_one_thread && group->name && strcmp(group->name, group->lead->program) != 0)
        memory_append(text, "the %s threads of ", group->name);
    memory_append(text, "%s", name_of(group).text);
}

static void say_levels(char **text, struct levels levels, const char *of_what)
{
    memory_append(text, "%s%s in the bursts and %s between them.", units_percent(levels.burst).text,
                  of_what, units_percent(levels.quiet).text);
}

static void say_rhythm(char **text, const struct diagnosis_input *input, const struct spike *spike)
{
    const struct recurrence *recurrence = &spike->bursts.recurrence;
    size_t count = spike->bursts.list.count, strays = count - 1 - recurrence->steps;
    struct phrase shortest = roughly(in_ns(input, recurrence->shortest));
    struct phrase longest = roughly(in_ns(input, recurrence->longest));
    memory_append(text, "%s bursts of about %s came every %s", units_count((int64_t)count).text,
                  roughly(spike->burst_ns / (int64_t)count).text,
                  roughly(in_ns(input, recurrence->period)).text);
    if (recurrence->longest - recurrence->shortest > 1 && strcmp(shortest.text, longest.text) != 0)
        memory_append(text, " on average, from %s to %s apart", shortest.text, longest.text);
    if (strays)
        memory_append(text, ", not counting %zu odd gap%s", strays, units_plural((int64_t)strays));
    memory_append(text, ".");
}

static void say_work(struct finding *finding, const struct spike *spike)
{
    char **text = &finding->summary;
    if (spike->culprit.lead) {
        memory_append(text, " The work is real: ");
        say_group(text, &spike->culprit);
        memory_append(text, " used ");
        say_levels(text, spike->culprit.levels, " of a CPU");
    } else {
        memory_append(text, " The work is real, but no one program accounts for it.");
    }
    if (spike->work.name) {
        memory_append(text, " The workqueue function %s took ", spike->work.name);
        say_levels(text, spike->work.levels, " of a CPU");
    }
    if (spike->function.name) {
        memory_append(text, " By its samples, %s%s%s took ", spike->function.name,
                      spike->caller ? " under " : "", spike->caller ? spike->caller : "");
        say_levels(text, spike->function.levels, " of a CPU");
    }
    memory_append(&finding->advice, "Look for a timer or a scheduled job with this period. Spread "
                                    "its work out, or give it a lower priority or another CPU.");
}

static void say_victim(char **text, const struct spike *spike)
{
    const struct thread_group *victim = &spike->victim;
    bool is_interrupted = spike->cause == CAUSE_INTERRUPTS;
    if (!is_interrupted && !victim->is_one_thread) {
        memory_append(
            text, " On average %.1f threads of %s were queued in the bursts and %.1f between them.",
            victim->levels.burst, name_of(victim).text, victim->levels.quiet);
        return;
    }
    memory_append(text, " %s cost ", is_interrupted ? "Interrupts" : "Queueing");
    say_group(text, victim);
    memory_append(text, " ");
    say_levels(text, victim->levels, victim->is_one_thread ? " of its time" : " of a CPU");
}

static void say_cause(struct finding *finding, const struct spike *spike)
{
    char **text = &finding->summary;
    if (spike->load == SPIKE_CPU) {
        memory_append(text, " The load of CPU %d was ", spike->track->cpu);
        say_levels(text, spike->levels, "");
    }
    if (spike->load == SPIKE_DEMAND) {
        memory_append(text, " Running or queued, %s wanted ", spike->track->thread_set->program);
        say_levels(text, spike->levels, " of a CPU");
    }
    if (spike->cause == CAUSE_WORK) {
        say_work(finding, spike);
    } else if (spike->cause == CAUSE_INTERRUPTS) {
        memory_append(text, " The time is no thread's own: the %s %s took at least ",
                      irqs_kind_name(spike->irq), spike->irq->name);
        say_levels(text, spike->irq_levels, " of a CPU");
        memory_append(&finding->advice,
                      "Look for what raises this interrupt with this period. Moving the interrupt "
                      "or the thread to another CPU keeps the two apart.");
    } else {
        memory_append(text, " The cause is unexplained: this trace cannot see other programs.");
        memory_append(&finding->advice, "Trace the whole machine to see who takes the CPU; `cpuwhy "
                                        "doctor` tells what that needs.");
    }
    if (spike->victim.lead)
        say_victim(text, spike);
    if (spike->bursts.recurrence.chance > SURE_CHANCE)
        memory_append(text,
                      " So few bursts could be this even by chance; a longer trace will tell.");
}

static void set_title(struct finding *finding, const struct diagnosis_input *input,
                      const struct spike *spike)
{
    char **title = &finding->title;
    const char *function = spike->work.name ? spike->work.name
                           : spike->caller  ? spike->caller
                                            : spike->function.name;
    if (spike->cause == CAUSE_INTERRUPTS)
        memory_append(title, "The %s %s bursts", irqs_kind_name(spike->irq), spike->irq->name);
    else if (spike->load == SPIKE_QUEUE && spike->culprit.lead)
        memory_append(title, "%s delays %s", name_of(&spike->culprit).text,
                      name_of(&spike->victim).text);
    else if (spike->load == SPIKE_QUEUE)
        memory_append(title, "%s waits for a CPU", name_of(&spike->victim).text);
    else if (starter_of(&spike->culprit))
        memory_append(title, "%s runs %s", phrase_thread(&starter_of(&spike->culprit)->who).text,
                      spike->culprit.script ? spike->culprit.script : "short-lived processes");
    else if (spike->culprit.lead)
        memory_append(title, "%s bursts%s%.40s", name_of(&spike->culprit).text,
                      function ? " in " : "", function ? function : "");
    else if (spike->track->thread_set)
        memory_append(title, "%s bursts", spike->track->thread_set->program);
    else
        memory_append(title, "CPU %d bursts", spike->track->cpu);
    memory_append(title, " every %s", roughly(in_ns(input, spike->bursts.recurrence.period)).text);
}

static struct identity identify(const struct thread_group *group)
{
    if (!group->lead)
        return (struct identity){NO_VALUE, NO_VALUE};
    if (starter_of(group))
        return (struct identity){NO_VALUE, NO_VALUE,
                                 group->script ? group->script : group->lead->starter->who.comm};
    return (struct identity){group->is_one_thread ? group->lead->who.tid : NO_VALUE,
                             group->is_one_process ? group->lead->who.pid : NO_VALUE,
                             group->name            ? group->name
                             : group->is_one_thread ? group->lead->who.comm
                                                    : group->lead->program};
}

static void add_largest(facts *evidence, const struct diagnosis_input *input,
                        const struct spike *spike)
{
    const struct burst *largest = bursts_largest(&spike->bursts);
    facts_text(evidence, "cause", cause_names[spike->cause]);
    facts_number(evidence, "bursts", (int64_t)spike->bursts.list.count);
    facts_number(evidence, "start_ns", load_log_time_ns(&input->history->log, largest->start));
    facts_number(evidence, "end_ns", load_log_time_ns(&input->history->log, largest->end));
}

static void add_evidence(facts *evidence, const struct diagnosis_input *input,
                         const struct spike *spike)
{
    const struct recurrence *recurrence = &spike->bursts.recurrence;
    struct identity culprit = identify(&spike->culprit), victim = identify(&spike->victim);
    add_largest(evidence, input, spike);
    facts_text(evidence, "load", load_names[spike->load]);
    facts_number(evidence, "period_ns", in_ns(input, recurrence->period));
    facts_number(evidence, "spread_ns", in_ns(input, recurrence->deviation));
    facts_number(evidence, "shortest_ns", in_ns(input, recurrence->shortest));
    facts_number(evidence, "longest_ns", in_ns(input, recurrence->longest));
    facts_number(evidence, "burst_ns", spike->burst_ns / (int64_t)spike->bursts.list.count);
    facts_number(evidence, "resolution_ns", input->history->log.bin_ns);
    facts_real(evidence, "chance", recurrence->chance);
    facts_real(evidence, "burst_load", spike->levels.burst);
    facts_real(evidence, "quiet_load", spike->levels.quiet);
    facts_text(evidence, "culprit", culprit.comm);
    facts_number(evidence, "culprit_tid", culprit.tid);
    facts_number(evidence, "culprit_pid", culprit.pid);
    const struct starter *starter = starter_of(&spike->culprit);
    facts_text(evidence, "starter", starter ? starter->who.comm : NULL);
    facts_number(evidence, "starter_pid", starter ? starter->who.pid : NO_VALUE);
    facts_text(evidence, "irq", spike->irq ? spike->irq->name : NULL);
    facts_text(evidence, "work", spike->work.name);
    facts_text(evidence, "hot_function", spike->function.name);
    facts_text(evidence, "hot_caller", spike->caller);
    facts_text(evidence, "victim", victim.comm);
    facts_number(evidence, "victim_tid", victim.tid);
}

static void add_group(struct finding *finding, const struct diagnosis_input *input,
                      const char *part, const struct thread_group *group, const char *term)
{
    if (!group->lead)
        return;
    const struct thread_activity *thread = graph_thread_by_id(input->graph, group->lead->who.tid);
    finding_add_thread(finding, part, &group->lead->who, NO_VALUE);
    finding_set_term(finding, group->lead->who.tid, NO_VALUE, term);
    finding_add_cpu(finding, thread ? activity_main_cpu(thread) : -1);
}

static void add_participants(struct finding *finding, const struct diagnosis_input *input,
                             const struct spike *spike)
{
    const struct burst *largest = bursts_largest(&spike->bursts);
    finding->where = (struct window){load_log_time_ns(&input->history->log, largest->start),
                                     load_log_time_ns(&input->history->log, largest->end)};
    if (spike->load >= SPIKE_CPU)
        finding_add_cpu(finding, spike->track->cpu);
    add_group(finding, input, "culprit", &spike->culprit, "running");
    add_group(finding, input, "victim", &spike->victim,
              spike->cause == CAUSE_INTERRUPTS ? "interrupted" : "queued");
    if (finding->participant_rows.count)
        return;
    AUTO_FREE int64_t *ns = memory_zeroed(input->cpu_count, sizeof(int64_t));
    for (size_t i = 0; i < input->cpu_count; i++) {
        const struct cpu_row *row = &input->cpus[i];
        ns[i] = spike->irq ? or_zero(row->hardirq_ns) + or_zero(row->softirq_ns) : row->busy_ns;
    }
    finding_add_worst_cpus(finding, input, ns, NULL);
}

static void say_window(char **text, const struct diagnosis_input *input, size_t start, size_t end)
{
    memory_append(
        text, " --time +%.3f,+%.3f",
        ratio(load_log_time_ns(&input->history->log, start) - input->period->window_ns, SECOND),
        ratio(load_log_time_ns(&input->history->log, end) - input->period->window_ns, SECOND));
}

/* The largest burst against the longer quiet time beside it. finding_suggest() would add a third
 * window to these two. */
static void suggest(struct finding *finding, const struct diagnosis_input *input,
                    const struct spike *spike)
{
    if (!input->context->recording)
        return;
    const struct burst *largest = bursts_largest(&spike->bursts), *first = spike->bursts.list.items;
    size_t before = largest > first ? largest->start - largest[-1].end : 0;
    size_t after =
        largest + 1 < first + spike->bursts.list.count ? largest[1].start - largest->end : 0;
    const struct burst *gap = before > after ? largest - 1 : largest;
    size_t margin = (gap[1].start - gap->end + 9) / 10;

    const char *cpus = input->context->scope->text.cpus;
    int64_t pid = identify(&spike->culprit).pid;
    AUTO_FREE char *path = quote_for_shell(input->context->recording);
    finding->command = memory_printf("cpuwhy diff -i %s", path);
    if (spike->load <= SPIKE_DEMAND && pid != NO_VALUE)
        memory_append(&finding->command, " -p %" PRId64, pid);
    else if (spike->load <= SPIKE_DEMAND && starter_of(&spike->culprit))
        memory_append(&finding->command, " --tree %" PRId64, starter_of(&spike->culprit)->who.pid);
    else if (scope_limits_threads(input->context->scope) || input->context->scope->text.everything)
        memory_append(&finding->command, " --system-wide");
    if (spike->load == SPIKE_CPU)
        memory_append(&finding->command, " -C %d", spike->track->cpu);
    else if (cpus)
        memory_append(&finding->command, " -C %s", cpus);
    say_window(&finding->command, input, gap->end + margin, gap[1].start - margin);
    say_window(&finding->command, input, largest->start, largest->end);
}

static int64_t subject_number(const struct finding *finding, const char *key)
{
    vec_each (fact, &finding->subject)
        if (strcmp(fact->key, key) == 0)
            return fact->number;
    return NO_VALUE;
}

/* The same loss, told as an average. */
static void fold_symptom(finding_list *findings, const struct spike *spike)
{
    enum loss_cause cause = spike->cause == CAUSE_INTERRUPTS ? LOSS_INTERRUPT : LOSS_PREEMPTION;
    vec_each (older, findings) {
        if (older->cause == cause && spike->victim.lead && spike->victim.is_one_thread &&
            subject_number(older, "tid") == spike->victim.lead->who.tid &&
            2 * spike_excess_ns(spike, spike->victim.levels) >= older->impact_ns) {
            finding_replace(findings, older);
            return;
        }
    }
}

static bool delays(const struct spike *spike)
{
    return spike->victim.lead && levels_rise(spike->victim.levels) >= LEAST_DELAY;
}

static void report(const struct diagnosis_input *input, finding_list *findings,
                   const struct spike *spike)
{
    int64_t excess_ns = spike_excess_ns(spike, spike->levels);
    bool harms = delays(spike) || excess_ns / (int64_t)spike->bursts.list.count >= LARGE_BURST_NS;
    bool is_sure = spike->bursts.recurrence.chance <= SURE_CHANCE;
    struct finding *finding = finding_add(
        findings, "periodic-spike", harms && is_sure ? SEVERITY_WARNING : SEVERITY_INFO, excess_ns);
    struct identity who = identify(
        spike->load == SPIKE_QUEUE || !spike->culprit.lead ? &spike->victim : &spike->culprit);
    if (spike->load == SPIKE_CPU)
        facts_number(&finding->subject, "cpu", spike->track->cpu);
    if (who.tid != NO_VALUE)
        facts_number(&finding->subject, "tid", who.tid);
    if (who.pid != NO_VALUE)
        facts_number(&finding->subject, "pid", who.pid);
    if (who.comm)
        facts_text(&finding->subject, "comm", who.comm);
    set_title(finding, input, spike);
    say_rhythm(&finding->summary, input, spike);
    say_cause(finding, spike);
    add_evidence(&finding->evidence, input, spike);
    add_participants(finding, input, spike);
    suggest(finding, input, spike);
    fold_symptom(findings, spike);
}

static struct finding *aliasing_of(const finding_list *findings, int cpu)
{
    vec_each (finding, findings)
        if (strcmp(finding->id, "tick-aliasing") == 0 && subject_number(finding, "cpu") == cpu)
            return finding;
    return NULL;
}

static void add_to_aliasing(const struct diagnosis_input *input, struct finding *finding,
                            const struct spike *spike)
{
    int64_t period_ns = in_ns(input, spike->bursts.recurrence.period);
    memory_append(&finding->summary,
                  " The bursts that top shows every %s are false: the true load was ",
                  roughly(period_ns).text);
    say_levels(&finding->summary, spike->traced, "");
    add_largest(&finding->evidence, input, spike);
    facts_number(&finding->evidence, "spike_period_ns", period_ns);
}

/* For a figure that tick-aliasing passed over: it is mostly right, and no thread takes the blame.
 */
static void report_figure(const struct diagnosis_input *input, finding_list *findings,
                          const struct spike *spike)
{
    int cpu = spike->track->cpu;
    struct finding *finding = finding_add(findings, "periodic-spike", SEVERITY_INFO,
                                          spike_excess_ns(spike, spike->levels));
    facts_number(&finding->subject, "cpu", cpu);
    memory_append(&finding->title, "top shows false bursts on CPU %d every %s", cpu,
                  roughly(in_ns(input, spike->bursts.recurrence.period)).text);
    say_rhythm(&finding->summary, input, spike);
    memory_append(&finding->summary, " They are only in /proc/stat's figure, which was ");
    say_levels(&finding->summary, spike->levels, "");
    memory_append(&finding->summary, " The true load was ");
    say_levels(&finding->summary, spike->traced, "");
    memory_append(&finding->advice,
                  "Believe the traced load. /proc/stat samples busy time at ticks, so brief work "
                  "that falls in step with them counts as whole ticks.");
    add_evidence(&finding->evidence, input, spike);
    add_participants(finding, input, spike);
    finding_suggest(finding, input, "cpus -C %d --interval 1s", cpu);
}

static int compare_spikes(const void *left, const void *right)
{
    const struct spike *a = left, *b = right;
    int order = compare64(delays(b), delays(a));
    return order ? order : compare64(spike_excess_ns(b, b->levels), spike_excess_ns(a, a->levels));
}

static void apply(const struct diagnosis_input *input, finding_list *findings)
{
    spike_list spikes = spikes_search(input);
    size_t reported = 0;
    vec_sort(&spikes, compare_spikes);
    vec_each (spike, &spikes) {
        bool is_false = spike->cause == CAUSE_ALIASING;
        struct finding *aliasing = is_false ? aliasing_of(findings, spike->track->cpu) : NULL;
        if (aliasing)
            add_to_aliasing(input, aliasing, spike);
        else if (!is_false && reported++ < MOST_FINDINGS)
            report(input, findings, spike);
        else if (is_false && !scope_limits_threads(input->context->scope) &&
                 reported++ < MOST_FINDINGS)
            report_figure(input, findings, spike);
        vec_free(&spike->bursts.list);
    }
    vec_free(&spikes);
}

const struct detector periodic_spike_detector = {apply, {"periodic-spike"}};
