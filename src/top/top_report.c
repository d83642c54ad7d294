#include "top/top_report.h"

#include "diagnosis/diagnosis.h"
#include "diagnosis/finding.h"

enum { THREADS, CPUS, FINDINGS, LIMITS };

struct top_report {
    struct report report;
    struct report *diagnosis, *threads;
    struct report *closeups; /* or NULL */
};

static void finish(struct report *report, const struct period *period)
{
    struct top_report *top = (struct top_report *)report;
    top->diagnosis->context.recording = report->context.recording;
    top->diagnosis->finish(top->diagnosis, period);
    top->threads->finish(top->threads, period);
    report->tables[THREADS] = top->threads->tables[THREADS_ROWS];
    report->tables[CPUS] = top->diagnosis->tables[DIAGNOSIS_CPUS];
    report->tables[LIMITS] = top->diagnosis->tables[DIAGNOSIS_LIMITS];
    report->tables[FINDINGS] = top->diagnosis->tables[DIAGNOSIS_FINDINGS];
}

static void release(struct report *report)
{
    struct top_report *top = (struct top_report *)report;
    report_destroy(top->diagnosis);
    report_destroy(top->threads);
    report_destroy(top->closeups);
}

struct report *top_report_create(const struct analysis_context *context,
                                 const struct threads_options *threads, bool with_closeups)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct top_report *top = report_create(sizeof(*top), &prototype, context);
    top->diagnosis = diagnosis_report_create(context);
    top->threads = threads_report_create(context, threads);
    top->closeups = with_closeups ? closeup_report_create(context) : NULL;
    return &top->report;
}

struct top_sheet *top_report_sheet(const struct report *report, const struct period *period,
                                   struct top_history *history)
{
    const struct top_report *top = (const struct top_report *)report;
    struct top_sheet *sheet = top_sheet_create(&report->context, period, &report->tables[CPUS],
                                               &report->tables[THREADS], history);
    struct strpool *strings = &sheet->strings;
    for (size_t i = 0; i < report->tables[FINDINGS].count; i++) {
        const struct finding *finding = table_row(&report->tables[FINDINGS], i);
        vec_push(&sheet->findings, (struct top_finding){finding->id, finding->severity_name,
                                                        closeup_keep(strings, finding->title),
                                                        closeup_keep(strings, finding->summary),
                                                        closeup_keep(strings, finding->advice),
                                                        closeup_keep(strings, finding->command)});
    }
    for (size_t i = 0; i < report->tables[LIMITS].count; i++)
        vec_push(&sheet->limits, closeup_keep(strings, ((const struct limit_row *)table_row(&report->tables[LIMITS], i))->summary));
    if (top->closeups)
        sheet->closeups = closeup_take(top->closeups, strings);
    return sheet;
}
