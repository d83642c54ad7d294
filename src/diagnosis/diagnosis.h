/* The report behind `explain`: the findings, ranked, the limits, and then the ledger in brief. */
#pragma once

#include "diagnosis/finding_kind.h"
#include "report/report.h"
#include "report/stack_view.h"

enum {
    DIAGNOSIS_FINDINGS,
    DIAGNOSIS_LIMITS,
    DIAGNOSIS_CPUS,
    DIAGNOSIS_THREADS,
    DIAGNOSIS_SITES,
    DIAGNOSIS_GOROUTINES
};

enum verdict { VERDICT_CLEAR, VERDICT_UNDETERMINED, VERDICT_WARNING };

struct limit_row {
    facts subject;
    const char *kind, *summary;
    double share;
    struct stack_view view;
};

extern const struct column diagnosis_columns[];

struct report *diagnosis_report_create(const struct analysis_context *context);
/* The same with stalls, and then also with what each fix would gain. Those cost too much to have
 * for every interval of an endless trace. */
struct report *diagnosis_with_stalls_create(const struct analysis_context *context);
struct report *diagnosis_with_gains_create(const struct analysis_context *context);

/* The wait graph is gone once the report is finished. An observer sees it just before. */
struct diagnosis_input;
typedef void diagnosis_observer(void *user, const struct diagnosis_input *input);
void diagnosis_observe(struct report *report, diagnosis_observer *observer, void *user);

/* Those that it has weighed, once it is finished; NULL if it has not looked for any. */
struct stall_list;
const struct stall_list *diagnosis_stalls(const struct report *report);

/* Undetermined: nothing warns but the trace's own losses, or half of its CPU time is unknown. */
enum verdict diagnosis_verdict(const struct report *report);

/* One for each id, and then a zeroed one. */
const struct finding_kind *diagnosis_kinds(void);
