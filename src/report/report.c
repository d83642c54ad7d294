#include "report/report.h"

#include "base/memory.h"

void *report_create(size_t size, const struct report *prototype,
                    const struct report_context *context)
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

struct report *report_create_empty(const struct report_context *context)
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

struct identity report_identify(const struct thread *thread)
{
    return (struct identity){thread->tid, thread->process ? thread->process->pid : NO_VALUE,
                             thread->name};
}

/* Where both hierarchies are mounted, the cpu controller's is often unused. */
const char *report_cgroup(const struct thread *thread)
{
    const char *of_cpu = thread->cgroups[CGROUP_V1_CPU];
    const char *unified = thread->cgroups[CGROUP_UNIFIED];
    return of_cpu && (!unified || strcmp(of_cpu, "/") != 0) ? of_cpu : unified;
}
