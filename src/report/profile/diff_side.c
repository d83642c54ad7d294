#include "report/profile/diff_side.h"

#include "report/cpus.h"
#include "report/irqs.h"
#include "report/profile/profile.h"
#include "report/threads.h"

/* Beside a source's own sights. */
#define SEES_WHOLE_CPUS (1U << CAPABILITY_COUNT)

enum part { CPUS, THREADS, IRQS, PROFILE, PARTS };

struct digester {
    struct report report;
    struct diff_side *summary;
    struct report *parts[PARTS];
};

/* A time in the rows of one of the ledger's reports. */
struct ledger_term {
    const char *name;
    size_t offset;
    unsigned capabilities;
};

#define CPU_TERM(name, capabilities) \
    { \
#name, offsetof(struct cpu_row, name##_ns), capabilities \
    }
#define THREAD_TERM(name, capabilities) \
    { \
#name, offsetof(struct thread_row, name##_ns), capabilities \
    }

static const struct ledger_term cpu_terms[] = {
    CPU_TERM(task, SEES_WHOLE_CPUS),    CPU_TERM(hardirq, SEES_HARDIRQS),
    CPU_TERM(softirq, SEES_SOFTIRQS),   CPU_TERM(idle, SEES_WHOLE_CPUS),
    CPU_TERM(unknown, SEES_WHOLE_CPUS), CPU_TERM(steal, SEES_STEAL)};

static const struct ledger_term thread_terms[] = {
    THREAD_TERM(running, 0), THREAD_TERM(interrupted, SEES_HARDIRQS | SEES_SOFTIRQS),
    THREAD_TERM(queued, 0), THREAD_TERM(throttled, SEES_THROTTLING), THREAD_TERM(blocked, 0)};

static uint64_t key_of(const struct measure *measure)
{
    return map_pair(map_pair((uintptr_t)measure->name, (uintptr_t)measure->detail), measure->kind);
}

const struct measure *diff_side_find(const struct diff_side *summary, const struct measure *like)
{
    const struct map_entry *entry = map_find(&summary->numbers, key_of(like));
    return entry ? &summary->measures.items[entry->number - 1] : NULL;
}

static const char *keep(struct diff_side *summary, const char *text)
{
    return text ? strpool_add_text(summary->strings, text) : NULL;
}

void diff_side_add(struct diff_side *summary, struct measure measure)
{
    if (measure.amount <= 0)
        return;
    measure.name = keep(summary, measure.name ? measure.name : "[unknown]");
    measure.detail = keep(summary, measure.detail);
    size_t index = map_index(&summary->numbers, key_of(&measure), summary->measures.count);
    struct measure *sum = vec_at(&summary->measures, index);
    measure.amount += sum->amount;
    *sum = measure;
}

static void add_term(struct diff_side *summary, enum measure_kind kind, const char *name,
                     const struct ledger_term *term, const void *row)
{
    diff_side_add(summary,
                  (struct measure){kind, name, term->name, NEEDS_LEDGER, term->capabilities,
                                   (double)or_zero(CELL(int64_t, row, term->offset))});
}

static void add_ledger(struct diff_side *summary, struct report *const *parts)
{
    const struct cpu_row *machine = parts[CPUS]->tables[0].total;
    const struct table *threads = &parts[THREADS]->tables[0], *irqs = &parts[IRQS]->tables[0];
    bool sees_cpus = !parts[CPUS]->context.info->per_task;
    summary->sees |= sees_cpus ? SEES_WHOLE_CPUS : 0;
    summary->unknown_share = sees_cpus ? ratio(machine->unknown_ns, machine->wall_ns) : 0;
    for (size_t i = 0; i < COUNT_OF(cpu_terms); i++)
        add_term(summary, MEASURE_LEDGER, "CPUs", &cpu_terms[i], machine);
    for (size_t row = 0; row < threads->count; row++) {
        const struct thread_row *thread = table_row(threads, row);
        for (size_t i = 0; i < COUNT_OF(thread_terms); i++) {
            add_term(summary, MEASURE_LEDGER, "threads", &thread_terms[i], thread);
            add_term(summary, MEASURE_THREAD, thread->comm, &thread_terms[i], thread);
        }
    }
    for (size_t row = 0; row < irqs->count; row++) {
        const struct irq_row *irq = table_row(irqs, row);
        diff_side_add(summary,
                      (struct measure){MEASURE_INTERRUPT, irq->name, irq->kind, NEEDS_LEDGER,
                                       irq->kind[0] == 's' ? SEES_SOFTIRQS : SEES_HARDIRQS,
                                       (double)irq->total_ns});
    }
}

/* Time on a CPU is the better figure, because it holds even where samples went missing. */
static void find_time(struct diff_side *summary, const struct audit *audit,
                      const struct audit_event *event)
{
    double hz = sampled_steady_hz(event->sampled);
    summary->is_time_exact = summary->follows_time && audit->basis != BASIS_NONE &&
                             event->excluded != NO_VALUE && event->received > event->idle;
    if (summary->is_time_exact)
        summary->sampled_ns =
            (double)audit->on_cpu_ns *
            ratio(event->received, event->received - event->idle + event->excluded);
    else if (hz > 0)
        summary->sampled_ns = (double)event->received / hz * (double)SECOND;
}

static void add_profile(struct diff_side *summary, const struct profile *profile)
{
    const struct audit_event *event = profile->event;
    summary->event = keep(summary, event->name);
    summary->follows_time = sampled_follows_time(event->sampled);
    summary->soundness = event->soundness;
    summary->summary = keep(summary, event->summary);
    summary->samples = event->received;
    summary->worth = sample_sum_worth(&profile->functions.all);
    find_time(summary, audit_of(profile->audit), event);
    summary->levels = event->sampled->traits & (TRAIT_NO_USER | TRAIT_NO_KERNEL);
    vec_each (row, &profile->functions.rows) {
        const char *image = row->function.image;
        diff_side_add(summary, (struct measure){MEASURE_SYMBOL, row->function.symbol, image,
                                                NEEDS_SAMPLES, .amount = row->share});
        if (image)
            diff_side_add(summary, (struct measure){MEASURE_SYMBOL, WHOLE_IMAGE, image,
                                                    NEEDS_SAMPLES, .amount = row->share});
        if (image && row->function.flaw && strcmp(row->function.symbol, NO_SYMBOLS) == 0)
            map_put(&summary->causes, (uintptr_t)keep(summary, image))->pointer =
                (void *)frame_note(
                    &(struct frame){.kind = row->function.kernel ? FRAME_KERNEL : FRAME_NATIVE,
                                    .image = row->function.path,
                                    .flaw = row->function.flaw},
                    summary->strings);
    }
    const struct audit *audit = audit_of(profile->audit);
    const struct audit_part *threads = event->threads.rows;
    for (size_t i = 0; i < event->threads.count && audit->has_lane_time; i++)
        summary->threads_ns += (double)threads[i].on_cpu_ns;
    for (size_t i = 0; i < event->threads.count; i++)
        diff_side_add(
            summary,
            (struct measure){MEASURE_THREAD, threads[i].comm, "on-cpu", NEEDS_NO_LEDGER,
                             .amount = summary->threads_ns > 0
                                           ? (double)threads[i].on_cpu_ns / summary->threads_ns
                                           : ratio(threads[i].received, event->received)});
}

static void finish(struct report *report, const struct period *period)
{
    struct digester *digester = (struct digester *)report;
    struct diff_side *summary = digester->summary;
    for (size_t i = 0; i < PARTS; i++)
        digester->parts[i]->finish(digester->parts[i], period);
    summary->path = keep(summary, report->context.info->path);
    summary->start_ns = period->start_ns;
    summary->end_ns = period->end_ns;
    summary->sees = report->context.info->sees;
    summary->is_scoped = scope_limits_threads(report->context.scope);
    summary->has_ledger = digester->parts[CPUS]->tables[0].count > 0;
    if (summary->has_ledger)
        add_ledger(summary, digester->parts);
    if (profile_of(digester->parts[PROFILE])->event)
        add_profile(summary, profile_of(digester->parts[PROFILE]));
}

static void release(struct report *report)
{
    for (size_t i = 0; i < PARTS; i++)
        report_destroy(((struct digester *)report)->parts[i]);
}

struct report *diff_side_report_create(const struct analysis_context *context, const char *event,
                                       struct diff_side *summary)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct digester *digester = report_create(sizeof(*digester), &prototype, context);
    digester->summary = summary;
    digester->parts[CPUS] = cpus_report_create(context);
    digester->parts[THREADS] =
        threads_report_create(context, &(struct threads_options){.is_fetched = true});
    digester->parts[IRQS] = irqs_report_create(context, false);
    digester->parts[PROFILE] = profile_report_create(context, &(struct profile_options){event});
    return &digester->report;
}

void diff_side_free(struct diff_side *summary)
{
    vec_free(&summary->measures);
    map_free(&summary->numbers);
    map_free(&summary->causes);
}
