#include "report/cpus.h"

#define ROW struct cpu_row

const struct column cpus_columns[] = {
    COLUMN(cpu, "CPU", COLUMN_NUMBER, "the CPU's number"),
    COLUMN(wall_ns, NULL, COLUMN_MS, "the sum of the next five"),
    SHARE("task_ns", task_ns, "TASK", wall_ns, "running threads, interrupts aside"),
    SHARE("hardirq_ns", hardirq_ns, "HARDIRQ", wall_ns,
          "in device, timer and inter-processor interrupts"),
    SHARE("softirq_ns", softirq_ns, "SOFTIRQ", wall_ns, "in softirqs, those in ksoftirqd included"),
    SHARE("idle_ns", idle_ns, "IDLE", wall_ns, "with nothing to run"),
    SHARE("unknown_ns", unknown_ns, "UNKNOWN", wall_ns, "time that the trace cannot vouch for"),
    SHARE("busy_ns", busy_ns, "BUSY", wall_ns, "task + hardirq + softirq"),
    SHARE("procstat_busy_ns", procstat_busy_ns, "TOP-SAYS", procstat_total_ns,
          "busy time according to /proc/stat"),
    COLUMN(procstat_irq_ns, NULL, COLUMN_MS, "of that, its irq and softirq columns"),
    COLUMN(procstat_total_ns, NULL, COLUMN_MS, "all its columns, by which top divides"),
    COLUMN(procstat_span_ns, NULL, COLUMN_MS, "the time between the readings behind those three"),
    SHARE("steal_ns", steal_ns, "STEAL", wall_ns,
          "taken by the hypervisor; it overlaps the other terms"),
    COLUMN(switches, "SWITCHES", COLUMN_NUMBER, "context switches"),
    COLUMN(frequency_khz, NULL, COLUMN_NUMBER, "the mean of the readings of its clock rate"),
    {0},
};

struct account {
    struct cpu_row row;
    int64_t frequency_readings;
    int64_t read_until_ns;
    bool present;
};

struct cpus {
    struct report report;
    VEC(struct account) accounts;
    VEC(struct cpu_row) rows;
    struct cpu_row total;
};

static struct account *account_of(struct sink *sink, int cpu)
{
    return vec_at(&((struct cpus *)sink)->accounts, cpu);
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct account *account = account_of(sink, span->cpu);
    struct cpu_row *row = &account->row;
    int64_t length_ns = span->end_ns - span->start_ns - span->irq_ns;
    account->present = true;
    row->wall_ns += span->end_ns - span->start_ns;
    if (span->term == TERM_RUNNING) {
        row->task_ns += length_ns;
    } else if (span->term == TERM_IDLE) {
        row->idle_ns += length_ns;
    } else {
        row->unknown_ns += length_ns;
        row->lost_ns += span->lost ? length_ns : 0;
    }
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    struct cpu_row *row = &account_of(sink, span->cpu)->row;
    *(span->irq->class == IRQ_SOFT ? &row->softirq_ns : &row->hardirq_ns) +=
        span->end_ns - span->start_ns;
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    if (episode->ended)
        account_of(sink, episode->cpu)->row.switches++;
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    if (reading->thread)
        return;
    struct account *account = account_of(sink, reading->cpu);
    account->read_until_ns = reading->end_ns;
    account->row.procstat_busy_ns += reading->claimed_ns;
    account->row.procstat_irq_ns += reading->irq_ns;
    account->row.procstat_total_ns += reading->columns_ns;
    account->row.procstat_span_ns += reading->span_ns;
    account->row.steal_ns += reading->steal_ns;
    account->row.frequency_khz += reading->frequency_khz;
    account->frequency_readings += reading->frequency_khz > 0;
}

static struct cpu_row finished_row(const struct report *report, const struct account *account,
                                   int64_t cpu)
{
    struct cpu_row row = account->row;
    row.cpu = cpu;
    row.busy_ns = row.task_ns + row.hardirq_ns + row.softirq_ns;
    row.hardirq_ns = report_if_seen(report, SEES_HARDIRQS, row.hardirq_ns);
    row.softirq_ns = report_if_seen(report, SEES_SOFTIRQS, row.softirq_ns);
    row.idle_ns = report->context.info->per_task ? NO_VALUE : row.idle_ns;
    row.steal_ns = report_if_seen(report, SEES_STEAL, row.steal_ns);
    row.frequency_khz =
        account->frequency_readings ? row.frequency_khz / account->frequency_readings : NO_VALUE;
    /* Readings that cover a different stretch of time say nothing about this one. */
    int64_t early_ns = report->context.start_ns - (account->read_until_ns - row.procstat_span_ns);
    int64_t short_ns = report->context.start_ns + row.wall_ns - account->read_until_ns;
    if (!row.procstat_span_ns || max64(llabs(early_ns), short_ns) > row.wall_ns / 8)
        row.procstat_busy_ns = row.procstat_irq_ns = row.procstat_total_ns = row.procstat_span_ns =
            row.steal_ns = NO_VALUE;
    return row;
}

/* Every member is a number, and one null makes its sum null. */
static void add_to_total(struct cpu_row *total, const struct cpu_row *row)
{
    for (size_t offset = 0; offset < sizeof(*row); offset += sizeof(int64_t)) {
        int64_t *sum = (int64_t *)((char *)total + offset);
        int64_t value = CELL(int64_t, row, offset);
        if (*sum == NO_VALUE || value == NO_VALUE || __builtin_add_overflow(*sum, value, sum))
            *sum = NO_VALUE;
    }
}

static void finish(struct report *report, const struct period *period)
{
    struct cpus *cpus = (struct cpus *)report;
    for (size_t cpu = 0; cpu < cpus->accounts.count; cpu++) {
        if (cpus->accounts.items[cpu].present && scope_has_cpu(report->context.scope, (int)cpu)) {
            struct cpu_row row = finished_row(report, &cpus->accounts.items[cpu], (int64_t)cpu);
            vec_push(&cpus->rows, row);
            add_to_total(&cpus->total, &row);
        }
    }
    report->tables[0] = TABLE("cpus", cpus_columns, &cpus->rows);
    report->tables[0].total = &cpus->total;
}

static void release(struct report *report)
{
    struct cpus *cpus = (struct cpus *)report;
    vec_free(&cpus->accounts);
    vec_free(&cpus->rows);
}

struct report *cpus_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {
        .sink = {.cpu_span = on_span,
                 .irq_span = on_irq,
                 .episode = on_episode,
                 .unwanted_episodes = ~(1U << EPISODE_SLICE | 1U << EPISODE_IDLE),
                 .reading = on_reading},
        .finish = finish,
        .release = release,
    };
    return report_create(sizeof(struct cpus), &prototype, context);
}
