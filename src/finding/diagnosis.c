#include "finding/diagnosis.h"

#include "finding/finding.h"
#include "report/threads.h"

#define BRIEF_THREADS 8

static void (*const rules[])(const struct survey *, finding_list *) = {
    rule_tick_aliasing,        rule_interrupt_theft, rule_oversubscribed,
    rule_single_cpu_saturated, rule_steal,           rule_events_lost,
};

#define ROW struct finding

const struct column diagnosis_columns[] = {
    COLUMN(id, NULL, COLUMN_TEXT, "the rule"),
    {.key = "severity",
     .type = COLUMN_TEXT,
     .offset = offsetof(ROW, severity_name),
     .help = "info, warning or critical"},
    COLUMN(subject, NULL, COLUMN_FACTS, "any of cpu, tid, pid and comm"),
    COLUMN(impact_ns, NULL, COLUMN_MS, "the time that threads lost, or that was misreported"),
    COLUMN(title, NULL, COLUMN_TEXT, "the claim"),
    COLUMN(summary, NULL, COLUMN_TEXT, "the evidence in words"),
    COLUMN(evidence, NULL, COLUMN_FACTS, "and in numbers; the keys depend on the rule"),
    COLUMN(advice, NULL, COLUMN_TEXT, "what to do"),
    COLUMN(command, NULL, COLUMN_TEXT, "a command that shows the evidence; null if no file has it"),
    {0},
};

struct diagnosis {
    struct report report;
    struct scope everything;
    struct report *activity, *machine, *cpus, *threads;
    finding_list findings;
    enum verdict verdict;
};

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    if (a->severity != b->severity)
        return compare64(b->severity, a->severity);
    if (a->symptom != b->symptom)
        return compare64(a->symptom, b->symptom);
    return a->impact_ns != b->impact_ns ? compare64(b->impact_ns, a->impact_ns)
                                        : compare64((int64_t)a->order, (int64_t)b->order);
}

static enum verdict judge(const struct survey *survey, const finding_list *findings)
{
    enum verdict verdict = 2 * survey->machine->unknown_ns >= survey->machine->wall_ns
                               ? VERDICT_UNDETERMINED
                               : VERDICT_CLEAR;
    vec_each (finding, findings) {
        if (finding->severity == SEVERITY_INFO)
            continue;
        if (strcmp(finding->id, "events-lost") != 0)
            return VERDICT_WARNING;
        verdict = VERDICT_UNDETERMINED;
    }
    return verdict;
}

static void finish(struct report *report, const struct period *period)
{
    struct diagnosis *diagnosis = (struct diagnosis *)report;
    struct report *parts[] = {diagnosis->activity, diagnosis->machine, diagnosis->cpus,
                              diagnosis->threads};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i]->finish(parts[i], period);

    const struct table *machine = &diagnosis->machine->tables[0];
    struct survey survey = {
        .context = &report->context,
        .period = period,
        .wall_ns = period->end_ns - period->start_ns,
        .activity = activity_of(diagnosis->activity),
        .cpus = machine->rows,
        .cpu_count = machine->count,
        .machine = machine->total,
    };
    for (size_t i = 0; machine->count && i < COUNT_OF(rules); i++)
        rules[i](&survey, &diagnosis->findings);
    vec_sort(&diagnosis->findings, compare_findings);
    diagnosis->verdict = judge(&survey, &diagnosis->findings);

    report->tables[DIAGNOSIS_FINDINGS] = TABLE("findings", diagnosis_columns, &diagnosis->findings);
    report->tables[DIAGNOSIS_CPUS] = diagnosis->cpus->tables[0];
    report->tables[DIAGNOSIS_THREADS] = diagnosis->threads->tables[0];
}

static void release(struct report *report)
{
    struct diagnosis *diagnosis = (struct diagnosis *)report;
    report_destroy(diagnosis->activity);
    report_destroy(diagnosis->machine);
    report_destroy(diagnosis->cpus);
    report_destroy(diagnosis->threads);
    vec_each (finding, &diagnosis->findings)
        finding_free(finding);
    vec_free(&diagnosis->findings);
}

struct report *diagnosis_report_create(const struct report_context *context)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct diagnosis *diagnosis = report_create(sizeof(*diagnosis), &prototype, context);
    struct report_context unscoped = *context;
    unscoped.scope = &diagnosis->everything;
    diagnosis->activity = activity_report_create(context);
    diagnosis->machine = cpus_report_create(&unscoped);
    diagnosis->cpus = cpus_report_create(context);
    diagnosis->threads =
        threads_report_create(context, &(struct threads_options){.limit = BRIEF_THREADS});
    return &diagnosis->report;
}

enum verdict diagnosis_verdict(const struct report *report)
{
    return ((const struct diagnosis *)report)->verdict;
}
