#include "report/report.h"

#include "base/memory.h"

void *report_create(size_t size, const struct report *prototype,
                    const struct analysis_context *context)
{
    struct report *report = memory_zeroed(1, size);
    *report = *prototype;
    report->context = *context;
    ledger_attach(context->ledger, &report->sink);
    return report;
}

static void finish_nothing(struct report *report, const struct period *period)
{
}

struct report *report_create_empty(const struct analysis_context *context)
{
    return report_create(sizeof(struct report), &(struct report){.finish = finish_nothing},
                         context);
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    if (report->release)
        report->release(report);
    vec_free(&report->facts);
    vec_free(&report->members);
    free(report);
}
