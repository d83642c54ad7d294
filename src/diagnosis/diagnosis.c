#include "diagnosis/diagnosis.h"

#include "analysis/periodic/load_history.h"
#include "analysis/profile/hotspots.h"
#include "analysis/roles.h"
#include "diagnosis/rules.h"
#include "report/threads.h"

#define BRIEF_THREADS 8
#define BRIEF_SITES 3

#define MOST_SITES 256

enum { ACTIVITY, ROLES, HOT, HISTORY, ANALYSES };
enum { MACHINE, CPUS, THREADS, WAITS, IDLE, AUDIT, PARTS };

#define ROW struct finding

const struct column diagnosis_columns[] = {
    COLUMN(id, NULL, COLUMN_TEXT, "the rule"),
    {.key = "severity",
     .type = COLUMN_TEXT,
     .offset = offsetof(ROW, severity_name),
     .help = "info, warning or critical"},
    COLUMN(subject, NULL, COLUMN_FACTS, "any of cpu, tid, pid, comm and cgroup"),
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
    struct story *story;
    struct analysis *analyses[ANALYSES];
    struct report *parts[PARTS];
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
    struct report **parts = diagnosis->parts;
    struct analysis **analyses = diagnosis->analyses;
    for (size_t i = 0; i < ANALYSES; i++)
        analyses[i]->finish(analyses[i], period);
    for (size_t i = 0; i < PARTS; i++)
        parts[i]->finish(parts[i], period);

    const struct table *machine = &parts[MACHINE]->tables[0];
    struct survey survey = {
        .context = &report->context,
        .period = period,
        .wall_ns = period->end_ns - period->start_ns,
        .activity = activity_of(analyses[ACTIVITY]),
        .cpus = machine->rows,
        .cpu_count = machine->count,
        .machine = machine->total,
        .sites = parts[WAITS]->tables[WAITS_SITES].rows,
        .site_count = parts[WAITS]->tables[WAITS_SITES].count,
        .idle = parts[IDLE],
        .roles = analyses[ROLES],
        .hotspots = analyses[HOT],
        .audit = audit_of(parts[AUDIT]),
        .history = load_history_of(analyses[HISTORY]),
    };
    vec_each (thread, &survey.activity->threads) {
        survey.scoped_on_cpu_ns += thread->in_scope ? thread->on_cpu_ns : 0;
        survey.scoped_starved_ns += thread->in_scope ? activity_starved_ns(thread) : 0;
    }
    rules_apply(&survey, &diagnosis->findings);
    vec_each (finding, &diagnosis->findings)
        finding_name_hotspots(finding, &survey);
    vec_sort(&diagnosis->findings, compare_findings);
    diagnosis->verdict = judge(&survey, &diagnosis->findings);

    report->tables[DIAGNOSIS_FINDINGS] = TABLE("findings", diagnosis_columns, &diagnosis->findings);
    report->tables[DIAGNOSIS_CPUS] = parts[CPUS]->tables[0];
    report->tables[DIAGNOSIS_THREADS] = parts[THREADS]->tables[0];
    report->tables[DIAGNOSIS_SITES] = parts[WAITS]->tables[WAITS_SITES];
    report->tables[DIAGNOSIS_SITES].count = (size_t)min64(BRIEF_SITES, (int64_t)survey.site_count);
}

static void release(struct report *report)
{
    struct diagnosis *diagnosis = (struct diagnosis *)report;
    for (size_t i = 0; i < PARTS; i++)
        report_destroy(diagnosis->parts[i]);
    for (size_t i = 0; i < ANALYSES; i++)
        analysis_destroy(diagnosis->analyses[i]);
    story_destroy(diagnosis->story);
    vec_each (finding, &diagnosis->findings)
        finding_free(finding);
    vec_free(&diagnosis->findings);
}

struct report *diagnosis_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct diagnosis *diagnosis = report_create(sizeof(*diagnosis), &prototype, context);
    struct analysis_context unscoped = *context;
    unscoped.scope = &diagnosis->everything;
    diagnosis->analyses[ACTIVITY] = activity_create(context);
    diagnosis->analyses[HOT] = hotspots_create(context);
    diagnosis->parts[AUDIT] = audit_report_create(context, 0);
    diagnosis->analyses[HISTORY] = load_history_create(context);
    diagnosis->parts[MACHINE] = cpus_report_create(&unscoped);
    diagnosis->parts[CPUS] = cpus_report_create(context);
    diagnosis->parts[THREADS] =
        threads_report_create(context, &(struct threads_options){.limit = BRIEF_THREADS});
    diagnosis->story = story_create(context, false);
    diagnosis->parts[WAITS] = waits_report_create(context, diagnosis->story, MOST_SITES);
    diagnosis->parts[IDLE] = idle_report_create(context, diagnosis->story);
    diagnosis->analyses[ROLES] = roles_create(context);
    roles_limit_to(diagnosis->analyses[ROLES], diagnosis->analyses[ACTIVITY]);
    return &diagnosis->report;
}

enum verdict diagnosis_verdict(const struct report *report)
{
    return ((const struct diagnosis *)report)->verdict;
}
