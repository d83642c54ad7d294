#include "diagnosis/finding.h"

#include <stdarg.h>

#include "base/quote.h"

static void set_severity(struct finding *finding, enum severity severity)
{
    static const char *const names[] = {"info", "warning", "critical"};
    finding->severity = severity;
    finding->severity_name = names[severity];
}

struct finding *finding_add(finding_list *findings, const char *id, enum severity severity,
                            int64_t impact_ns)
{
    size_t order = findings->count;
    struct finding *finding = vec_at(findings, order);
    *finding = (struct finding){.id = id, .impact_ns = impact_ns, .order = order};
    set_severity(finding, severity);
    return finding;
}

void finding_about_thread(struct finding *finding, const struct identity *thread)
{
    facts_number(&finding->subject, "tid", thread->tid);
    facts_number(&finding->subject, "pid", thread->pid);
    facts_text(&finding->subject, "comm", thread->comm);
}

void finding_add_thread(struct finding *finding, const char *part, const struct identity *thread,
                        int64_t lost_ns)
{
    vec_each (known, &finding->participant_rows)
        if (known->tid == thread->tid)
            return;
    if (thread->tid != NO_VALUE)
        vec_push(&finding->participant_rows, (struct participant){part, thread->tid, thread->pid,
                                                                  thread->comm, NO_VALUE, lost_ns});
}

void finding_add_cpu(struct finding *finding, int64_t cpu)
{
    vec_each (known, &finding->participant_rows)
        if (known->cpu == cpu)
            return;
    if (cpu >= 0)
        vec_push(&finding->participant_rows,
                 (struct participant){"cpu", NO_VALUE, NO_VALUE, NULL, cpu, NO_VALUE});
}

void finding_replace(finding_list *findings, struct finding *older)
{
    struct finding *newer = &findings->items[--findings->count];
    newer->impact_ns = max64(newer->impact_ns, older->impact_ns);
    if (older->severity > newer->severity)
        set_severity(newer, older->severity);
    newer->order = older->order;
    finding_free(older);
    *older = *newer;
}

void finding_free(struct finding *finding)
{
    free(finding->title);
    free(finding->summary);
    free(finding->advice);
    free(finding->command);
    vec_free(&finding->subject);
    vec_free(&finding->evidence);
    vec_free(&finding->participant_rows);
}

void finding_suggest(struct finding *finding, const struct diagnosis_input *input,
                     const char *format, ...)
{
    if (!input->context->recording)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *words = memory_vprintf(format, args);
    va_end(args);
    AUTO_FREE char *path = quote_for_shell(input->context->recording);
    finding->command = memory_printf("cpuwhy %s -i %s", words, path);
    if (input->period->partial)
        memory_append(&finding->command, " --time %s,%s",
                      units_seconds(input->period->start_ns).text,
                      units_seconds(input->period->end_ns).text);
}
