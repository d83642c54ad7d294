#include "diagnosis/diagnosis.h"

#include <malloc.h>

#include "analysis/periodic/load_history.h"
#include "analysis/roles.h"
#include "analysis/stalls/stalls.h"
#include "diagnosis/causes/causes.h"
#include "diagnosis/detectors/detector.h"
#include "diagnosis/gains/gain.h"
#include "diagnosis/policy.h"
#include "diagnosis/stalls.h"
#include "diagnosis/wording/wording.h"
#include "report/threads.h"
#include "report/waits.h"

#define BRIEF_THREADS 8
#define BRIEF_SITES 3
/* More findings with one cause would bury those with another. */
#define MOST_OF_A_CAUSE 8

enum { ACTIVITY, ROLES, HISTORY, ANALYSES };
enum { MACHINE, CPUS, THREADS, WAITS, IDLE, AUDIT, PARTS };

#define LIST_DETECTOR(name) &name##_detector,

static const struct detector *const detectors[] = {EACH_DETECTOR(LIST_DETECTOR)};

#define ROW struct finding
const struct column diagnosis_columns[] = {
    COLUMN(id, NULL, COLUMN_TEXT, "the kind of finding"),
    TEXT_AT("severity", severity_name, "info, warning or critical"),
    COLUMN(subject, NULL, COLUMN_FACTS, "any of cpu, tid, pid, comm and cgroup"),
    COLUMN(impact_ns, NULL, COLUMN_MS, "the time that threads lost, or that was misreported"),
    COLUMN(title, NULL, COLUMN_TEXT, "the claim"),
    COLUMN(summary, NULL, COLUMN_TEXT, "the evidence in words"),
    COLUMN(evidence, NULL, COLUMN_FACTS, "and in numbers; the keys depend on the id"),
    COLUMN(advice, NULL, COLUMN_TEXT, "what to do; null if nothing follows"),
    COLUMN(command, NULL, COLUMN_TEXT, "a command that shows the evidence; null if no file has it"),
    NESTED(participants, participant_columns, "the ten worst victims, the culprits and the CPUs"),
    COLUMN(window, NULL, COLUMN_FACTS, "start_ns and end_ns of the time in which it shows best"),
    COLUMN(gain, NULL, COLUMN_MAYBE_FACTS, "what its fix would bring, as in `whatif`; or null"),
    COLUMN(gain_reason, NULL, COLUMN_TEXT, "why there is no estimate of that"),
    {0},
};
#undef ROW

#define ROW struct limit_row
static const struct column limit_columns[] = {
    COLUMN(subject, NULL, COLUMN_FACTS, "the program's pid and comm"),
    COLUMN(kind, NULL, COLUMN_TEXT, "what bounds it"),
    COLUMN(share, NULL, COLUMN_REAL, "of the time"),
    COLUMN(summary, NULL, COLUMN_TEXT, "in words"),
    STACK_COLUMNS("where it spends that time"),
    {0},
};

struct diagnosis {
    struct report report;
    struct scope everything;
    struct thread_history *thread_history;
    struct analysis *analyses[ANALYSES];
    struct analysis *span_log; /* NULL unless gains are wanted */
    struct analysis *stalls;   /* NULL unless they are */
    const struct stall_list *stall_list;
    struct report *parts[PARTS];
    struct stack_reader reader; /* its pool keeps the results' texts too */
    finding_list findings;
    VEC(struct limit_row) limits;
    enum verdict verdict;
    diagnosis_observer *observer;
    void *observer_user;
};

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = compare64(b->severity, a->severity);
    order = order ? order : compare64(a->ranks_last, b->ranks_last);
    order = order ? order : compare64(a->is_rare, b->is_rare);
    order = order ? order : compare64(b->impact_ns + b->hidden_ns, a->impact_ns + a->hidden_ns);
    return order ? order : compare64((int64_t)a->order, (int64_t)b->order);
}

static int compare_groups(const void *left, const void *right)
{
    const struct loss_group *a = left, *b = right;
    int order = compare64(b->severity, a->severity);
    order = order ? order : compare64(b->ns + b->hidden_ns, a->ns + a->hidden_ns);
    order = order ? order : compare64(a->root.cause, b->root.cause);
    return order ? order
                 : compare64((int64_t)a->root.thread->serial, (int64_t)b->root.thread->serial);
}

static void add_limit(struct diagnosis *diagnosis, const struct diagnosis_input *input,
                      const struct limit *limit)
{
    const struct thread_activity *first = limit->program->first;
    const struct stack *stack = NULL;
    struct limit_row row = {.kind = wording_bound(limit->bound), .share = limit->share};
    row.summary = phrase_keep(input, wording_limit(input, limit, &stack));
    row.view = stack_read(&diagnosis->reader, stack);
    facts_number(&row.subject, "pid", first->who.pid);
    facts_text(&row.subject, "comm", first->process_name);
    vec_push(&diagnosis->limits, row);
}

static void tell_losses(struct diagnosis *diagnosis, struct causes *causes)
{
    const struct diagnosis_input *input = causes->input;
    struct losses *losses = causes->losses;
    limit_list limits = {0};
    int told[LOSS_CAUSES] = {0};
    causes_book(causes);
    vec_each (group, &losses->groups)
        policy_judge(input, group);
    vec_sort(&losses->groups, compare_groups);
    vec_each (group, &losses->groups)
        if (group->severity != SEVERITY_NONE && told[group->root.cause]++ < MOST_OF_A_CAUSE)
            wording_add_finding(&diagnosis->findings, input, group);
    goroutine_faults faults = {0};
    goroutine_faults_find(input, &faults);
    vec_each (fault, &faults)
        if (told[fault->cause]++ < MOST_OF_A_CAUSE)
            word_goroutines(&diagnosis->findings, input, fault);
    limits_find(losses, &faults, &limits);
    vec_each (limit, &limits)
        add_limit(diagnosis, input, limit);
    vec_free(&limits);
    goroutine_faults_free(&faults);
}

static void rank(finding_list *findings, const struct diagnosis_input *input)
{
    gains_add(findings, input);
    vec_sort(findings, compare_findings);
    gains_rank(findings);
    stalls_rank(findings);
    vec_each (finding, findings) {
        finding->order = (size_t)(finding - findings->items);
        finding_finish(finding, input->period);
    }
}

static enum verdict judge(const struct diagnosis_input *input, const finding_list *findings)
{
    enum verdict verdict = 2 * input->machine->unknown_ns >= input->machine->wall_ns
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

    struct graph graph;
    graph_build(&graph, activity_of(analyses[ACTIVITY]), analyses[ROLES],
                waits_chains(parts[WAITS]), period->end_ns - period->start_ns);
    const struct table *machine = &parts[MACHINE]->tables[0];
    struct diagnosis_input input = {
        .context = &report->context,
        .period = period,
        .wall_ns = graph.wall_ns,
        .graph = &graph,
        .activity = graph.activity,
        .cpus = machine->rows,
        .cpu_count = machine->count,
        .machine = machine->total,
        .waits = parts[WAITS],
        .idle = parts[IDLE],
        .audit = audit_of(parts[AUDIT]),
        .history = load_history_of(analyses[HISTORY]),
        .strings = &diagnosis->reader.strings,
    };
    struct replayer replayer = {&graph};
    struct losses losses = {&input};
    struct causes causes = {&input, &losses};
    if (input.cpu_count)
        tell_losses(diagnosis, &causes);
    for (size_t i = 0; i < COUNT_OF(detectors); i++)
        if (input.cpu_count || detectors[i]->reads_profile)
            detectors[i]->apply(&input, &diagnosis->findings);
    if (diagnosis->stalls) {
        diagnosis->stall_list = stalls_finish(diagnosis->stalls, &graph);
        stalls_add_findings(&diagnosis->findings, &input, diagnosis->stall_list);
    }
    if (diagnosis->span_log) {
        /* To make room for the replay. */
        thread_history_forget(diagnosis->thread_history);
        diagnosis->span_log->finish(diagnosis->span_log, period);
        gains_prepare(&replayer, diagnosis->span_log, &diagnosis->findings, &input);
        malloc_trim(0);
        input.replayer = &replayer;
    }
    rank(&diagnosis->findings, &input);
    diagnosis->verdict = judge(&input, &diagnosis->findings);

    report->tables[DIAGNOSIS_FINDINGS] = TABLE("findings", diagnosis_columns, &diagnosis->findings);
    report->tables[DIAGNOSIS_LIMITS] = TABLE("limits", limit_columns, &diagnosis->limits);
    report->tables[DIAGNOSIS_CPUS] = parts[CPUS]->tables[0];
    report->tables[DIAGNOSIS_THREADS] = parts[THREADS]->tables[0];
    report->tables[DIAGNOSIS_SITES] = parts[WAITS]->tables[WAITS_SITES];
    report->tables[DIAGNOSIS_GOROUTINES] = parts[WAITS]->tables[WAITS_GOROUTINES];
    if (diagnosis->observer)
        diagnosis->observer(diagnosis->observer_user, &input);
    replayer_free(&replayer);
    causes_free(&causes);
    losses_free(&losses);
    graph_free(&graph);
}

static void release(struct report *report)
{
    struct diagnosis *diagnosis = (struct diagnosis *)report;
    for (size_t i = 0; i < PARTS; i++)
        report_destroy(diagnosis->parts[i]);
    for (size_t i = 0; i < ANALYSES; i++)
        analysis_destroy(diagnosis->analyses[i]);
    analysis_destroy(diagnosis->span_log);
    analysis_destroy(diagnosis->stalls);
    thread_history_destroy(diagnosis->thread_history);
    vec_each (finding, &diagnosis->findings)
        finding_free(finding);
    vec_each (limit, &diagnosis->limits)
        vec_free(&limit->subject);
    vec_free(&diagnosis->findings);
    vec_free(&diagnosis->limits);
    stack_reader_free(&diagnosis->reader);
}

struct report *diagnosis_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct diagnosis *diagnosis = report_create(sizeof(*diagnosis), &prototype, context);
    struct analysis_context unscoped = *context;
    unscoped.scope = &diagnosis->everything;
    diagnosis->thread_history = thread_history_create(context, false);
    diagnosis->analyses[ACTIVITY] = activity_create(context, diagnosis->thread_history);
    diagnosis->analyses[ROLES] = roles_create(&unscoped);
    roles_limit_to(diagnosis->analyses[ROLES], diagnosis->analyses[ACTIVITY]);
    diagnosis->analyses[HISTORY] = load_history_create(context);
    diagnosis->parts[AUDIT] = audit_report_create(context, 0);
    diagnosis->parts[MACHINE] = cpus_report_create(&unscoped);
    diagnosis->parts[CPUS] = cpus_report_create(context);
    diagnosis->parts[THREADS] =
        threads_report_create(context, &(struct threads_options){.limit = BRIEF_THREADS});
    diagnosis->parts[WAITS] = waits_report_create(context, diagnosis->thread_history,
                                                  &(struct waits_options){.limit = BRIEF_SITES});
    diagnosis->parts[IDLE] = idle_report_create(context, diagnosis->thread_history);
    return &diagnosis->report;
}

struct report *diagnosis_with_stalls_create(const struct analysis_context *context)
{
    struct diagnosis *diagnosis = (struct diagnosis *)diagnosis_report_create(context);
    diagnosis->stalls =
        stalls_create(context, diagnosis->thread_history,
                      activity_of(diagnosis->analyses[ACTIVITY]), (struct stalls_options){0});
    return &diagnosis->report;
}

struct report *diagnosis_with_gains_create(const struct analysis_context *context)
{
    struct diagnosis *diagnosis = (struct diagnosis *)diagnosis_with_stalls_create(context);
    diagnosis->span_log = span_log_create(context, diagnosis->thread_history);
    return &diagnosis->report;
}

void diagnosis_observe(struct report *report, diagnosis_observer *observer, void *user)
{
    ((struct diagnosis *)report)->observer = observer;
    ((struct diagnosis *)report)->observer_user = user;
}

const struct stall_list *diagnosis_stalls(const struct report *report)
{
    return ((const struct diagnosis *)report)->stall_list;
}

enum verdict diagnosis_verdict(const struct report *report)
{
    return ((const struct diagnosis *)report)->verdict;
}

static void add_kind(struct finding_kind *kinds, struct finding_kind kind)
{
    while (kinds->id && kind.id && strcmp(kinds->id, kind.id) != 0)
        kinds++;
    if (kind.id)
        *kinds = kind;
}

const struct finding_kind *diagnosis_kinds(void)
{
    static struct finding_kind
        kinds[LOSS_CAUSES + 1 + COUNT_OF(detectors) * COUNT_OF(detectors[0]->ids)];
    for (enum loss_cause cause = 0; cause < LOSS_CAUSES; cause++)
        add_kind(kinds, wording_kind(cause));
    add_kind(kinds, (struct finding_kind){STALL_ID, .needs_stalls = true});
    for (size_t i = 0; i < COUNT_OF(detectors); i++)
        for (size_t id = 0; id < COUNT_OF(detectors[i]->ids); id++)
            add_kind(kinds, (struct finding_kind){detectors[i]->ids[id], detectors[i]->capabilities,
                                                  detectors[i]->reads_profile});
    return kinds;
}
