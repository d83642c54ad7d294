#include "report/irqs.h"

#define ROW struct irq_row

const struct column irqs_columns[] = {
    COLUMN(kind, "KIND", COLUMN_TEXT, "hardirq or softirq"),
    COLUMN(source, NULL, COLUMN_TEXT, "device, vector (x86 timer, IPI and the like) or softirq"),
    COLUMN(number, "NUMBER", COLUMN_NUMBER, "the line, as in /proc/interrupts, or the vector"),
    COLUMN(name, "NAME", COLUMN_TEXT, "the handler's name"),
    COLUMN(cpu, "CPU", COLUMN_NUMBER, "where it ran; null if on several"),
    COLUMN(count, "COUNT", COLUMN_NUMBER, "calls that ended in the interval"),
    COLUMN(total_ns, "TOTAL", COLUMN_MS, "time in the handler, without what nested inside it"),
    SHARE(NULL, total_ns, "OF-A-CPU", interval_ns, "that, as a share of the interval"),
    COLUMN(on_threads_ns, "ON-THREADS", COLUMN_MS, "the part that interrupted a thread"),
    COLUMN(mean_ns, "MEAN-NS", COLUMN_NUMBER, "the mean length of those calls"),
    COLUMN(max_ns, "MAX-NS", COLUMN_NUMBER, "the longest of them"),
    {0},
};

struct cost {
    const struct irq *irq;
    int cpu;
    int64_t count, total_ns, on_threads_ns, max_ns, calls_ns;
};

/* Costs by interrupt and CPU. */
struct costs {
    VEC(struct cost) list;
    struct map numbers;
};

struct irqs {
    struct report report;
    bool per_cpu;
    struct costs all;
    VEC(struct costs) by_slot; /* until a thread's end settles whether it is in the scope */
    VEC(struct irq_row) rows;
};

const char *irqs_kind_name(const struct irq *irq)
{
    return irq->class == IRQ_SOFT ? "softirq" : "hardirq";
}

static void add_cost(struct costs *costs, const struct cost *cost, bool per_cpu)
{
    struct map_entry *entry = map_put(&costs->numbers, (uint64_t)cost->irq->index << 16 |
                                                           (uint64_t)(per_cpu ? cost->cpu : 0));
    if (!entry->number) {
        vec_push(&costs->list, *cost);
        entry->number = (int64_t)costs->list.count;
        return;
    }
    struct cost *sum = &costs->list.items[entry->number - 1];
    sum->cpu = sum->cpu == cost->cpu ? sum->cpu : -1;
    sum->count += cost->count;
    sum->total_ns += cost->total_ns;
    sum->on_threads_ns += cost->on_threads_ns;
    sum->calls_ns += cost->calls_ns;
    sum->max_ns = max64(sum->max_ns, cost->max_ns);
}

static void free_costs(struct costs *costs)
{
    vec_free(&costs->list);
    map_free(&costs->numbers);
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    struct irqs *irqs = (struct irqs *)sink;
    const struct scope *scope = irqs->report.context.scope;
    if (!scope_has_cpu(scope, span->cpu))
        return;
    int64_t length_ns = span->end_ns - span->start_ns;
    struct cost cost = {
        .irq = span->irq,
        .cpu = span->cpu,
        .count = span->whole_ns >= 0,
        .total_ns = length_ns,
        .on_threads_ns = span->victim ? length_ns : 0,
        .max_ns = span->whole_ns,
        .calls_ns = max64(0, span->whole_ns),
    };
    if (!scope_limits_threads(scope))
        add_cost(&irqs->all, &cost, irqs->per_cpu);
    else if (span->victim)
        add_cost(vec_at(&irqs->by_slot, span->victim->slot), &cost, irqs->per_cpu);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct irqs *irqs = (struct irqs *)sink;
    if (thread->slot >= irqs->by_slot.count)
        return;
    struct costs *costs = &irqs->by_slot.items[thread->slot];
    if (scope_has_thread(irqs->report.context.scope, thread))
        vec_each (cost, &costs->list)
            add_cost(&irqs->all, cost, irqs->per_cpu);
    free_costs(costs);
}

static int compare_rows(const void *left, const void *right)
{
    const struct irq_row *a = left;
    const struct irq_row *b = right;
    if (a->total_ns != b->total_ns)
        return compare64(b->total_ns, a->total_ns);
    return a->index != b->index ? compare64(a->index, b->index) : compare64(a->cpu, b->cpu);
}

static void finish(struct report *report, const struct period *period)
{
    struct irqs *irqs = (struct irqs *)report;
    vec_each (cost, &irqs->all.list) {
        struct irq_row row = {
            .kind = irqs_kind_name(cost->irq),
            .source = cost->irq->class == IRQ_DEVICE ? "device"
                      : cost->irq->class == IRQ_SOFT ? "softirq"
                                                     : "vector",
            .name = cost->irq->name,
            .number = cost->irq->number,
            .cpu = cost->cpu >= 0 ? cost->cpu : NO_VALUE,
            .count = cost->count,
            .total_ns = cost->total_ns,
            .on_threads_ns = cost->on_threads_ns,
            .max_ns = cost->count ? cost->max_ns : NO_VALUE,
            .mean_ns = cost->count ? cost->calls_ns / cost->count : NO_VALUE,
            .interval_ns = period->end_ns - period->start_ns,
            .index = cost->irq->index,
        };
        vec_push(&irqs->rows, row);
    }
    vec_sort(&irqs->rows, compare_rows);
    report->tables[0] = TABLE("irqs", irqs_columns, &irqs->rows);
}

static void release(struct report *report)
{
    struct irqs *irqs = (struct irqs *)report;
    free_costs(&irqs->all);
    vec_each (costs, &irqs->by_slot)
        free_costs(costs);
    vec_free(&irqs->by_slot);
    vec_free(&irqs->rows);
}

struct report *irqs_report_create(const struct analysis_context *context, bool per_cpu)
{
    static const struct report prototype = {
        .sink = {.irq_span = on_irq, .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct irqs *irqs = report_create(sizeof(*irqs), &prototype, context);
    irqs->per_cpu = per_cpu;
    return &irqs->report;
}
