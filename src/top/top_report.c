#include "top/top_report.h"

#include "diagnosis/diagnosis.h"
#include "diagnosis/finding.h"

enum { THREADS, CPUS, FINDINGS, LIMITS };

struct top_report {
    struct report report;
    struct report *diagnosis, *threads;
    struct report *details; /* or NULL */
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
    report_destroy(top->details);
}

struct report *top_report_create(const struct analysis_context *context,
                                 const struct threads_options *threads, bool with_thread_details)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct top_report *top = report_create(sizeof(*top), &prototype, context);
    top->diagnosis = diagnosis_report_create(context);
    top->threads = threads_report_create(context, threads);
    top->details = with_thread_details ? thread_detail_report_create(context) : NULL;
    return &top->report;
}

struct top_interval *top_report_interval(const struct report *report, const struct period *period,
                                         struct top_history *history)
{
    const struct top_report *top = (const struct top_report *)report;
    struct top_interval *interval_data = top_interval_create(
        &report->context, period, &report->tables[CPUS], &report->tables[THREADS], history);
    struct strpool *strings = &interval_data->strings;
    for (size_t i = 0; i < report->tables[FINDINGS].count; i++) {
        const struct finding *finding = table_row(&report->tables[FINDINGS], i);
        vec_push(&interval_data->findings,
                 (struct top_finding){finding->id, finding->severity_name,
                                      thread_detail_keep(strings, finding->title),
                                      thread_detail_keep(strings, finding->summary),
                                      thread_detail_keep(strings, finding->advice),
                                      thread_detail_keep(strings, finding->command)});
    }
    for (size_t i = 0; i < report->tables[LIMITS].count; i++)
        vec_push(&interval_data->limits,
                 thread_detail_keep(
                     strings,
                     ((const struct limit_row *)table_row(&report->tables[LIMITS], i))->summary));
    if (top->details)
        interval_data->details = thread_detail_take(top->details, strings);
    return interval_data;
}
