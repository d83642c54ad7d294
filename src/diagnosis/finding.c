#include "diagnosis/finding.h"

#include <stdarg.h>

#include "base/quote.h"

#define ROW struct participant
const struct column participant_columns[] = {
    COLUMN(part, NULL, COLUMN_TEXT, "victim, culprit or cpu"),
    COLUMN(tid, NULL, COLUMN_NUMBER, "the thread"),
    COLUMN(pid, NULL, COLUMN_NUMBER, "its process"),
    COLUMN(comm, NULL, COLUMN_TEXT, "its name"),
    COLUMN(cpu, NULL, COLUMN_NUMBER, "or the CPU"),
    COLUMN(lost_ns, NULL, COLUMN_MS, "a victim's part of the impact"),
    COLUMN(
        term, NULL, COLUMN_TEXT,
        "running, interrupted, queued, throttled, blocked, idle, unknown, stolen or misreported"),
    COLUMN(reason, NULL, COLUMN_TEXT, "why it is blocked"),
    {0},
};
#undef ROW

void finding_set_severity(struct finding *finding, enum severity severity)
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
    finding_set_severity(finding, severity);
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

void finding_set_term(struct finding *finding, int64_t tid, int64_t cpu, const char *term)
{
    vec_each (known, &finding->participant_rows)
        if (known->tid == tid && known->cpu == cpu)
            known->term = term;
}

const struct cpu_activity *finding_add_worst_cpus(struct finding *finding,
                                                  const struct diagnosis_input *input,
                                                  const int64_t *ns, const char *term)
{
    AUTO_FREE bool *taken = memory_zeroed(input->cpu_count, sizeof(bool));
    const struct cpu_activity *first = NULL;
    for (int count = 0; count < MOST_PARTICIPANTS; count++) {
        size_t worst = input->cpu_count;
        for (size_t i = 0; i < input->cpu_count; i++)
            if (!taken[i] && ns[i] > (worst < input->cpu_count ? ns[worst] : 0))
                worst = i;
        if (worst == input->cpu_count)
            break;
        int64_t cpu = input->cpus[worst].cpu;
        taken[worst] = true;
        finding_add_cpu(finding, cpu);
        finding_set_term(finding, NO_VALUE, cpu, term);
        if (!count && (size_t)cpu < input->activity->cpus.count)
            first = &input->activity->cpus.items[cpu];
    }
    return first;
}

void finding_cover(struct finding *finding, struct window window)
{
    struct window *where = &finding->where;
    if (where->start_ns >= where->end_ns)
        *where = window;
    else if (window.start_ns < window.end_ns)
        *where = (struct window){min64(where->start_ns, window.start_ns),
                                 max64(where->end_ns, window.end_ns)};
}

void finding_finish(struct finding *finding, const struct period *period)
{
    int64_t start_ns = max64(finding->where.start_ns, period->start_ns),
            end_ns = min64(finding->where.end_ns, period->end_ns);
    facts_number(&finding->window, "start_ns", start_ns < end_ns ? start_ns : period->start_ns);
    facts_number(&finding->window, "end_ns", start_ns < end_ns ? end_ns : period->end_ns);
    finding->participants = TABLE("participants", participant_columns, &finding->participant_rows);
}

void finding_replace(finding_list *findings, struct finding *older)
{
    struct finding *newer = &findings->items[--findings->count];
    newer->impact_ns = max64(newer->impact_ns, older->impact_ns);
    if (older->severity > newer->severity)
        finding_set_severity(newer, older->severity);
    newer->order = older->order;
    newer->group = older->group;
    finding_free(older);
    *older = *newer;
}

void finding_free(struct finding *finding)
{
    free(finding->title);
    free(finding->summary);
    free(finding->advice);
    free(finding->command);
    free(finding->gain_text);
    vec_free(&finding->gain);
    vec_free(&finding->subject);
    vec_free(&finding->evidence);
    vec_free(&finding->participant_rows);
    vec_free(&finding->window);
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
