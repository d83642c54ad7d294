#include "diagnosis/finding.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "analysis/profile/hotspots.h"
#include "base/quote.h"

#define LEAST_HOT_SHARE 0.1
/* Fewer fall anywhere by chance. */
#define LEAST_HOT_SAMPLES 5

struct finding *finding_add(finding_list *findings, const char *id, enum severity severity,
                            int64_t impact_ns)
{
    size_t order = findings->count;
    struct finding *finding = vec_at(findings, order);
    *finding = (struct finding){.id = id, .impact_ns = impact_ns, .order = order};
    finding_weigh(finding, severity);
    return finding;
}

void finding_weigh(struct finding *finding, enum severity severity)
{
    static const char *const names[] = {"info", "warning", "critical"};
    finding->severity = severity;
    finding->severity_name = names[severity];
}

void finding_about_thread(struct finding *finding, const struct identity *thread)
{
    facts_number(&finding->subject, "tid", thread->tid);
    facts_number(&finding->subject, "pid", thread->pid);
    facts_text(&finding->subject, "comm", thread->comm);
}

struct finding *finding_find(const finding_list *findings, const char *id)
{
    vec_each (finding, findings)
        if (strcmp(finding->id, id) == 0)
            return finding;
    return NULL;
}

void finding_fold(finding_list *findings, const char *id)
{
    struct finding *symptom = finding_find(findings, id);
    if (!symptom)
        return;
    struct finding *cause = &findings->items[--findings->count];
    cause->impact_ns = max64(cause->impact_ns, symptom->impact_ns);
    if (symptom->severity > cause->severity)
        finding_weigh(cause, symptom->severity);
    cause->order = symptom->order;
    finding_free(symptom);
    *symptom = *cause;
}

void finding_free(struct finding *finding)
{
    free(finding->title);
    free(finding->summary);
    free(finding->advice);
    free(finding->command);
    free(finding->stack);
    vec_free(&finding->subject);
    vec_free(&finding->evidence);
}

void finding_suggest(struct finding *finding, const struct survey *survey, const char *format, ...)
{
    if (!survey->context->recording)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *words = memory_vprintf(format, args);
    va_end(args);
    AUTO_FREE char *path = quote_for_shell(survey->context->recording);
    finding->command = memory_printf("cpuwhy %s -i %s", words, path);
    const struct period *period = survey->period;
    if (period->partial)
        memory_append(&finding->command, " --time %" PRId64 ".%09" PRId64 ",%" PRId64 ".%09" PRId64,
                      period->start_ns / SECOND, period->start_ns % SECOND, period->end_ns / SECOND,
                      period->end_ns % SECOND);
}

static bool is_hot(const struct hot_thread *thread, const struct hotspot *spot)
{
    return spot->share >= LEAST_HOT_SHARE &&
           llround(spot->share * (double)thread->samples) >= LEAST_HOT_SAMPLES;
}

void finding_name_hotspots(struct finding *finding, const struct survey *survey)
{
    const struct hot_thread *thread = hotspots_of(survey->hotspots, finding->busy.tid);
    if (!thread || !is_hot(thread, thread->spots))
        return;
    memory_append(&finding->summary, " Of %s samples of %s,", units_count(thread->samples).text,
                  finding_name(&finding->busy).text);
    for (const struct hotspot *spot = thread->spots;
         spot < thread->spots + HOTSPOTS && is_hot(thread, spot); spot++) {
        bool is_first = spot == thread->spots;
        memory_append(&finding->summary, "%s %s %sin %s", is_first ? "" : ",",
                      units_percent(spot->share).text, is_first ? "were " : "", spot->symbol);
        if (spot->caller)
            memory_append(&finding->summary, " under %s", spot->caller);
    }
    memory_append(&finding->summary, ".");
    facts_text(&finding->evidence, "hot_function", thread->spots[0].symbol);
    facts_text(&finding->evidence, "hot_caller", thread->spots[0].caller);
    facts_real(&finding->evidence, "hot_share", thread->spots[0].share);
    facts_number(&finding->evidence, "hot_samples", thread->samples);
}

struct phrase finding_name(const struct identity *thread)
{
    struct phrase name;
    snprintf(name.text, sizeof(name.text), "%.32s[%" PRId64 "]",
             thread->comm ? thread->comm : "thread", thread->tid);
    return name;
}

char *finding_cpu_list(const struct survey *survey, const bool *chosen, bool bare)
{
    AUTO_FREE char *list = NULL;
    size_t count = 0;
    for (size_t first = 0, last = 0; first < survey->cpu_count; first = ++last) {
        if (!chosen[first])
            continue;
        while (last + 1 < survey->cpu_count && chosen[last + 1] &&
               survey->cpus[last + 1].cpu == survey->cpus[last].cpu + 1)
            last++;
        memory_append(&list, "%s%" PRId64, list ? "," : "", survey->cpus[first].cpu);
        if (last > first)
            memory_append(&list, "-%" PRId64, survey->cpus[last].cpu);
        count += last - first + 1;
    }
    return memory_printf("%s%s", bare ? "" : count == 1 ? "CPU " : "CPUs ", list ? list : "");
}

static int compare_cpu(const void *key, const void *row)
{
    return compare64(*(const int *)key, ((const struct cpu_row *)row)->cpu);
}

const struct cpu_row *survey_cpu(const struct survey *survey, int cpu)
{
    return bsearch(&cpu, survey->cpus, survey->cpu_count, sizeof(*survey->cpus), compare_cpu);
}

const struct thread_activity *survey_thread(const struct survey *survey, uint64_t serial)
{
    vec_each (thread, &survey->activity->threads)
        if (thread->serial == serial)
            return thread;
    return NULL;
}

bool survey_concerns(const struct survey *survey, const struct thread_activity *thread)
{
    return thread->in_scope && !thread->pooled &&
           scope_has_cpu(survey->context->scope, activity_home(thread)->cpu);
}

double *survey_scoped_shares(const struct survey *survey)
{
    const struct scope *scope = survey->context->scope;
    double *shares = memory_zeroed(survey->cpu_count, sizeof(double));
    vec_each (thread, &survey->activity->threads) {
        vec_each (placement, &thread->placements) {
            const struct cpu_row *row = survey_cpu(survey, placement->cpu);
            if (row && thread->in_scope && scope_has_cpu(scope, placement->cpu))
                shares[row - survey->cpus] += ratio(placement->on_cpu_ns, row->busy_ns);
        }
    }
    return shares;
}
