#include "metrics/totals.h"

#include "base/memory.h"

const int64_t metrics_bounds_ns[METRICS_BOUNDS] = {
    3 * US,  10 * US, 30 * US,  100 * US, 300 * US, 1 * MS,     3 * MS,
    10 * MS, 30 * MS, 100 * MS, 300 * MS, SECOND,   10 * SECOND};

/* A thread's sums since the interval began or it changed its cgroup. They wait here because a text
 * trace may tell its process, and so whether it is in the scope, long after its first event. */
struct account {
    const char *cgroups[CGROUP_HIERARCHIES];
    struct usage usage;
    struct metrics_histogram waits, slices;
    bool is_used;
};

struct metrics {
    struct sink sink;
    struct analysis_context context;
    struct metrics_totals totals;

    /* Of the current interval. */
    struct report *cpus;
    VEC(struct account) accounts; /* by slot */
    cgroup_usages usages;
    struct map usage_numbers;
};

static void add_length(struct metrics_histogram *histogram, int64_t length_ns)
{
    size_t bucket = 0;
    while (bucket < METRICS_BOUNDS && length_ns > metrics_bounds_ns[bucket])
        bucket++;
    histogram->counts[bucket]++;
    long_time_add(&histogram->sum, 0, length_ns);
}

static void add_histogram(struct metrics_histogram *sum, const struct metrics_histogram *histogram)
{
    for (size_t bucket = 0; bucket <= METRICS_BOUNDS; bucket++)
        sum->counts[bucket] += histogram->counts[bucket];
    long_time_add(&sum->sum, histogram->sum.seconds, histogram->sum.ns);
}

static void settle(struct metrics *metrics, struct account *account, const struct thread *thread)
{
    struct thread as_it_was = *thread;
    memcpy(as_it_was.cgroups, account->cgroups, sizeof(account->cgroups));
    if (account->is_used && scope_has_thread(metrics->context.scope, &as_it_was)) {
        const char *path = thread_cgroup(&as_it_was);
        path =
            path && *path == '/' ? path : NULL; /* or a damaged file could name another's series */
        size_t index = map_index(&metrics->usage_numbers, (uintptr_t)path, metrics->usages.count);
        struct cgroup_usage *row = vec_at(&metrics->usages, index);
        row->path = path;
        usage_add(&row->usage, &account->usage);
        usage_add(&metrics->totals.threads, &account->usage);
        add_histogram(&metrics->totals.waits, &account->waits);
        add_histogram(&metrics->totals.slices, &account->slices);
    }
    *account = (struct account){0};
}

static struct account *account_of(struct metrics *metrics, const struct thread *thread)
{
    struct account *account = vec_at(&metrics->accounts, thread->slot);
    if (memcmp(account->cgroups, thread->cgroups, sizeof(account->cgroups)) != 0) {
        if (account->cgroups[CGROUP_UNIFIED] || account->cgroups[CGROUP_V1_CPU])
            settle(metrics, account, thread);
        memcpy(account->cgroups, thread->cgroups, sizeof(account->cgroups));
    }
    account->is_used = true;
    return account;
}

static void on_span(struct sink *sink, const struct span *span)
{
    static const enum thread_state states[] = {
        [TERM_RUNNING] = STATE_RUNNING,     [TERM_QUEUED] = STATE_QUEUED,
        [TERM_THROTTLED] = STATE_THROTTLED, [TERM_BLOCKED] = STATE_BLOCKED,
        [TERM_UNKNOWN] = STATE_UNKNOWN,
    };
    struct metrics *metrics = (struct metrics *)sink;
    /* A report takes all of a thread that touched the CPU, but a counter cannot depend on
     * intervals. */
    if (!scope_has_cpu(metrics->context.scope, span->cpu >= 0 ? span->cpu : span->last_cpu))
        return;
    struct usage *usage = &account_of(metrics, span->thread)->usage;
    int64_t irq_ns = span->term == TERM_RUNNING ? span->irq_ns : 0;
    long_time_add(&usage->times[states[span->term]], 0, span->end_ns - span->start_ns - irq_ns);
    long_time_add(&usage->times[STATE_INTERRUPTED], 0, irq_ns);
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct metrics *metrics = (struct metrics *)sink;
    bool is_slice = episode->kind == EPISODE_SLICE;
    if (!episode->ended || (!is_slice && episode->kind != EPISODE_WAIT) ||
        !scope_has_cpu(metrics->context.scope, episode->cpu))
        return;
    struct account *account = account_of(metrics, episode->thread);
    account->usage.slices += is_slice;
    account->usage.preemptions += is_slice && episode->wait->state == TASK_RUNNABLE;
    if (episode->whole)
        add_length(is_slice ? &account->slices : &account->waits,
                   episode->end_ns - episode->start_ns);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct metrics *metrics = (struct metrics *)sink;
    settle(metrics, vec_at(&metrics->accounts, thread->slot), thread);
}

static void add_if_seen(int64_t *sum, int64_t value)
{
    if (value != NO_VALUE)
        *sum = or_zero(*sum) + value;
}

static struct cpu_row *total_of(struct metrics *metrics, int64_t id)
{
    struct metrics_cpu *cpu = vec_at(&metrics->totals.cpus, id);
    if (!cpu->present)
        cpu->row = (struct cpu_row){.cpu = id,
                                    .hardirq_ns = NO_VALUE,
                                    .softirq_ns = NO_VALUE,
                                    .idle_ns = NO_VALUE,
                                    .steal_ns = NO_VALUE};
    cpu->present = true;
    return &cpu->row;
}

/* A total can take the readings that straddle an interval's edge, which a report must leave out. */
static void on_reading(struct sink *sink, const struct reading *reading)
{
    struct metrics *metrics = (struct metrics *)sink;
    const struct analysis_context *context = &metrics->context;
    if (reading->thread || !(context->info->sees & SEES_STEAL) ||
        !scope_has_cpu(context->scope, reading->cpu))
        return;
    bool is_before =
        reading->end_ns - reading->span_ns < context->start_ns - metrics->totals.traced_ns;
    if (!is_before)
        add_if_seen(&total_of(metrics, reading->cpu)->steal_ns, max64(0, reading->steal_ns));
}

struct metrics *metrics_create(size_t most_cgroups)
{
    struct metrics *metrics = NEW(struct metrics);
    metrics->sink = (struct sink){
        .thread_span = on_span,
        .episode = on_episode,
        .reading = on_reading,
        .thread_done = on_done,
        .unwanted_episodes = ~(1U << EPISODE_SLICE | 1U << EPISODE_WAIT),
    };
    metrics->totals.cgroups.most = most_cgroups;
    return metrics;
}

void metrics_expect_finding(struct metrics *metrics, const char *id)
{
    vec_push(&metrics->totals.findings, (struct metrics_finding){id});
}

void metrics_destroy(struct metrics *metrics)
{
    report_destroy(metrics->cpus);
    vec_free(&metrics->accounts);
    vec_free(&metrics->usages);
    map_free(&metrics->usage_numbers);
    vec_free(&metrics->totals.cpus);
    vec_free(&metrics->totals.findings);
    cgroup_totals_free(&metrics->totals.cgroups);
    free(metrics);
}

void metrics_begin(struct metrics *metrics, const struct analysis_context *context)
{
    metrics->context = *context;
    metrics->cpus = cpus_report_create(context);
    ledger_attach(context->ledger, &metrics->sink);
}

static void add_cpus(struct metrics *metrics, const struct table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct cpu_row *row = table_row(table, i);
        struct cpu_row *total = total_of(metrics, row->cpu);
        total->task_ns += row->task_ns;
        add_if_seen(&total->hardirq_ns, row->hardirq_ns);
        add_if_seen(&total->softirq_ns, row->softirq_ns);
        add_if_seen(&total->idle_ns, row->idle_ns);
        total->unknown_ns += row->unknown_ns;
        total->switches += row->switches;
    }
}

static void add_tally(struct metrics_totals *totals, const struct tally *tally)
{
    for (size_t kind = 0; kind < EVENT_KINDS; kind++)
        totals->events += tally->events[kind];
    for (size_t oddity = 0; oddity < ODDITIES; oddity++)
        totals->oddities[oddity] += tally->oddities[oddity];
    totals->lost_events += tally->lost_events;
    totals->gaps += tally->gaps;
}

void metrics_end(struct metrics *metrics, const struct period *period)
{
    struct metrics_totals *totals = &metrics->totals;
    totals->sees = metrics->context.info->sees;
    totals->traced_ns += period->end_ns - period->start_ns;
    add_tally(totals, &period->tally);

    metrics->cpus->finish(metrics->cpus, period);
    add_cpus(metrics, &metrics->cpus->tables[0]);
    report_destroy(metrics->cpus);
    metrics->cpus = NULL;

    cgroup_totals_add(&totals->cgroups, &metrics->usages, period->start_ns, period->end_ns);
    map_free(&metrics->usage_numbers);
}

void metrics_add_diagnosed(struct metrics *metrics, int64_t length_ns)
{
    metrics->totals.diagnosed_ns += length_ns;
}

void metrics_add_finding(struct metrics *metrics, const char *id, unsigned severity,
                         int64_t impact_ns)
{
    size_t index = 0;
    vec_each (known, &metrics->totals.findings) {
        if (strcmp(known->id, id) == 0)
            break;
        index++;
    }
    struct metrics_finding *finding = vec_at(&metrics->totals.findings, index);
    finding->id = id;
    finding->active |= 1U << severity;
    long_time_add(&finding->impact, 0, max64(0, impact_ns));
}

void metrics_clear_findings(struct metrics *metrics)
{
    vec_each (finding, &metrics->totals.findings)
        finding->active = 0;
}

const struct metrics_totals *metrics_totals(const struct metrics *metrics)
{
    return &metrics->totals;
}
