#include "report/profile/digest.h"

#include "report/cpus.h"
#include "report/irqs.h"
#include "report/profile/profile.h"
#include "report/threads.h"

/* Beside a source's own sights. */
#define SEES_WHOLE_CPUS (1U << SIGHT_COUNT)

enum part { CPUS, THREADS, IRQS, PROFILE, PARTS };

struct digester {
    struct report report;
    struct digest *digest;
    struct report *parts[PARTS];
};

/* A time in the rows of one of the ledger's reports. */
struct ledger_term {
    const char *name;
    size_t offset;
    unsigned sights;
};

#define CPU_TERM(name, sights) \
    { \
#name, offsetof(struct cpu_row, name##_ns), sights \
    }
#define THREAD_TERM(name, sights) \
    { \
#name, offsetof(struct thread_row, name##_ns), sights \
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

const struct measure *digest_find(const struct digest *digest, const struct measure *like)
{
    const struct map_entry *entry = map_find(&digest->numbers, key_of(like));
    return entry ? &digest->measures.items[entry->number - 1] : NULL;
}

static const char *keep(struct digest *digest, const char *text)
{
    return text ? strpool_add_text(digest->strings, text) : NULL;
}

void digest_add(struct digest *digest, struct measure measure)
{
    if (measure.amount <= 0)
        return;
    measure.name = keep(digest, measure.name ? measure.name : "[unknown]");
    measure.detail = keep(digest, measure.detail);
    size_t index = map_index(&digest->numbers, key_of(&measure), digest->measures.count);
    struct measure *sum = vec_at(&digest->measures, index);
    measure.amount += sum->amount;
    *sum = measure;
}

static void add_term(struct digest *digest, enum measure_kind kind, const char *name,
                     const struct ledger_term *term, const void *row)
{
    digest_add(digest, (struct measure){kind, name, term->name, FOOTING_LEDGER, term->sights,
                                        (double)or_zero(CELL(int64_t, row, term->offset))});
}

static void add_ledger(struct digest *digest, struct report *const *parts)
{
    const struct cpu_row *machine = parts[CPUS]->tables[0].total;
    const struct table *threads = &parts[THREADS]->tables[0], *irqs = &parts[IRQS]->tables[0];
    bool sees_cpus = !parts[CPUS]->context.info->per_task;
    digest->sees |= sees_cpus ? SEES_WHOLE_CPUS : 0;
    digest->unknown_share = sees_cpus ? ratio(machine->unknown_ns, machine->wall_ns) : 0;
    for (size_t i = 0; i < COUNT_OF(cpu_terms); i++)
        add_term(digest, MEASURE_LEDGER, "CPUs", &cpu_terms[i], machine);
    for (size_t row = 0; row < threads->count; row++) {
        const struct thread_row *thread = table_row(threads, row);
        for (size_t i = 0; i < COUNT_OF(thread_terms); i++) {
            add_term(digest, MEASURE_LEDGER, "threads", &thread_terms[i], thread);
            add_term(digest, MEASURE_THREAD, thread->comm, &thread_terms[i], thread);
        }
    }
    for (size_t row = 0; row < irqs->count; row++) {
        const struct irq_row *irq = table_row(irqs, row);
        digest_add(digest, (struct measure){MEASURE_INTERRUPT, irq->name, irq->kind, FOOTING_LEDGER,
                                            irq->kind[0] == 's' ? SEES_SOFTIRQS : SEES_HARDIRQS,
                                            (double)irq->total_ns});
    }
}

/* Time on a CPU is the better figure, because it holds even where samples went missing. */
static void find_time(struct digest *digest, const struct audit *audit,
                      const struct audit_event *event)
{
    double hz = sampled_steady_hz(event->sampled);
    digest->is_time_exact = digest->follows_time && audit->basis != BASIS_NONE &&
                            event->excluded != NO_VALUE && event->received > event->idle;
    if (digest->is_time_exact)
        digest->sampled_ns =
            (double)audit->on_cpu_ns *
            ratio(event->received, event->received - event->idle + event->excluded);
    else if (hz > 0)
        digest->sampled_ns = (double)event->received / hz * (double)SECOND;
}

static void add_profile(struct digest *digest, const struct profile *profile)
{
    const struct audit_event *event = profile->event;
    digest->event = keep(digest, event->name);
    digest->follows_time = sampled_follows_time(event->sampled);
    digest->soundness = event->soundness;
    digest->summary = keep(digest, event->summary);
    digest->samples = event->received;
    digest->worth = sample_sum_worth(&profile->functions.all);
    find_time(digest, audit_of(profile->audit), event);
    digest->levels = event->sampled->traits & (TRAIT_NO_USER | TRAIT_NO_KERNEL);
    vec_each (row, &profile->functions.rows) {
        const char *image = row->function.image;
        digest_add(digest, (struct measure){MEASURE_SYMBOL, row->function.symbol, image,
                                            FOOTING_SAMPLES, .amount = row->share});
        if (image)
            digest_add(digest, (struct measure){MEASURE_SYMBOL, WHOLE_IMAGE, image, FOOTING_SAMPLES,
                                                .amount = row->share});
        if (image && row->function.flaw && strcmp(row->function.symbol, NO_SYMBOLS) == 0)
            map_put(&digest->causes, (uintptr_t)keep(digest, image))->pointer = (void *)frame_note(
                &(struct frame){.kind = row->function.kernel ? FRAME_KERNEL : FRAME_NATIVE,
                                .image = row->function.path,
                                .flaw = row->function.flaw},
                digest->strings);
    }
    const struct audit *audit = audit_of(profile->audit);
    const struct audit_part *threads = event->threads.rows;
    for (size_t i = 0; i < event->threads.count && audit->has_lane_time; i++)
        digest->threads_ns += (double)threads[i].on_cpu_ns;
    for (size_t i = 0; i < event->threads.count; i++)
        digest_add(digest, (struct measure){
                               MEASURE_THREAD, threads[i].comm, "on-cpu", FOOTING_NO_LEDGER,
                               .amount = digest->threads_ns > 0
                                             ? (double)threads[i].on_cpu_ns / digest->threads_ns
                                             : ratio(threads[i].received, event->received)});
}

static void finish(struct report *report, const struct period *period)
{
    struct digester *digester = (struct digester *)report;
    struct digest *digest = digester->digest;
    for (size_t i = 0; i < PARTS; i++)
        digester->parts[i]->finish(digester->parts[i], period);
    digest->path = keep(digest, report->context.info->path);
    digest->start_ns = period->start_ns;
    digest->end_ns = period->end_ns;
    digest->sees = report->context.info->sees;
    digest->is_scoped = scope_limits_threads(report->context.scope);
    digest->has_ledger = digester->parts[CPUS]->tables[0].count > 0;
    if (digest->has_ledger)
        add_ledger(digest, digester->parts);
    if (profile_of(digester->parts[PROFILE])->event)
        add_profile(digest, profile_of(digester->parts[PROFILE]));
}

static void release(struct report *report)
{
    for (size_t i = 0; i < PARTS; i++)
        report_destroy(((struct digester *)report)->parts[i]);
}

struct report *digest_report_create(const struct analysis_context *context, const char *event,
                                    struct digest *digest)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct digester *digester = report_create(sizeof(*digester), &prototype, context);
    digester->digest = digest;
    digester->parts[CPUS] = cpus_report_create(context);
    digester->parts[THREADS] = threads_report_create(context, &(struct threads_options){0});
    digester->parts[IRQS] = irqs_report_create(context, false);
    digester->parts[PROFILE] = profile_report_create(context, &(struct profile_options){event});
    return &digester->report;
}

void digest_free(struct digest *digest)
{
    vec_free(&digest->measures);
    map_free(&digest->numbers);
    map_free(&digest->causes);
}
