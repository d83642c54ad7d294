#include "metrics/meter.h"

#include "base/memory.h"

const int64_t meter_bounds_ns[METER_BOUNDS] = {3 * US,   10 * US, 30 * US,    100 * US, 300 * US,
                                               1 * MS,   3 * MS,  10 * MS,    30 * MS,  100 * MS,
                                               300 * MS, SECOND,  10 * SECOND};

/* A thread's sums since the interval began or it changed its cgroup. They wait here because a text
 * trace may tell its process, and so whether it is in the scope, long after its first event. */
struct account {
    const char *cgroups[CGROUP_HIERARCHIES];
    struct usage usage;
    struct meter_histogram waits, slices;
    bool is_used;
};

struct meter {
    struct sink sink;
    struct analysis_context context;
    struct meter_totals totals;

    /* Of the current interval. */
    struct report *cpus;
    VEC(struct account) accounts; /* by slot */
    cgroup_usages usages;
    struct map usage_numbers;
};

static void add_length(struct meter_histogram *histogram, int64_t length_ns)
{
    size_t bucket = 0;
    while (bucket < METER_BOUNDS && length_ns > meter_bounds_ns[bucket])
        bucket++;
    histogram->counts[bucket]++;
    long_time_add(&histogram->sum, 0, length_ns);
}

static void add_histogram(struct meter_histogram *sum, const struct meter_histogram *histogram)
{
    for (size_t bucket = 0; bucket <= METER_BOUNDS; bucket++)
        sum->counts[bucket] += histogram->counts[bucket];
    long_time_add(&sum->sum, histogram->sum.seconds, histogram->sum.ns);
}

static void settle(struct meter *meter, struct account *account, const struct thread *thread)
{
    struct thread as_it_was = *thread;
    memcpy(as_it_was.cgroups, account->cgroups, sizeof(account->cgroups));
    if (account->is_used && scope_has_thread(meter->context.scope, &as_it_was)) {
        const char *path = thread_cgroup(&as_it_was);
        path =
            path && *path == '/' ? path : NULL; /* or a damaged file could name another's series */
        size_t index = map_index(&meter->usage_numbers, (uintptr_t)path, meter->usages.count);
        struct cgroup_usage *row = vec_at(&meter->usages, index);
        row->path = path;
        usage_add(&row->usage, &account->usage);
        usage_add(&meter->totals.threads, &account->usage);
        add_histogram(&meter->totals.waits, &account->waits);
        add_histogram(&meter->totals.slices, &account->slices);
    }
    *account = (struct account){0};
}

static struct account *account_of(struct meter *meter, const struct thread *thread)
{
    struct account *account = vec_at(&meter->accounts, thread->slot);
    if (memcmp(account->cgroups, thread->cgroups, sizeof(account->cgroups)) != 0) {
        if (account->cgroups[CGROUP_UNIFIED] || account->cgroups[CGROUP_V1_CPU])
            settle(meter, account, thread);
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
    struct meter *meter = (struct meter *)sink;
    /* A report takes all of a thread that touched the CPU, but a counter cannot depend on
     * intervals. */
    if (!scope_has_cpu(meter->context.scope, span->cpu >= 0 ? span->cpu : span->last_cpu))
        return;
    struct usage *usage = &account_of(meter, span->thread)->usage;
    int64_t irq_ns = span->term == TERM_RUNNING ? span->irq_ns : 0;
    long_time_add(&usage->times[states[span->term]], 0, span->end_ns - span->start_ns - irq_ns);
    long_time_add(&usage->times[STATE_INTERRUPTED], 0, irq_ns);
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct meter *meter = (struct meter *)sink;
    bool is_slice = episode->kind == EPISODE_SLICE;
    if (!episode->ended || (!is_slice && episode->kind != EPISODE_WAIT) ||
        !scope_has_cpu(meter->context.scope, episode->cpu))
        return;
    struct account *account = account_of(meter, episode->thread);
    account->usage.slices += is_slice;
    account->usage.preemptions += is_slice && episode->wait->state == TASK_RUNNABLE;
    if (episode->whole)
        add_length(is_slice ? &account->slices : &account->waits,
                   episode->end_ns - episode->start_ns);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct meter *meter = (struct meter *)sink;
    settle(meter, vec_at(&meter->accounts, thread->slot), thread);
}

static void add_if_seen(int64_t *sum, int64_t value)
{
    if (value != NO_VALUE)
        *sum = or_zero(*sum) + value;
}

static struct cpu_row *total_of(struct meter *meter, int64_t id)
{
    struct meter_cpu *cpu = vec_at(&meter->totals.cpus, id);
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
    struct meter *meter = (struct meter *)sink;
    const struct analysis_context *context = &meter->context;
    if (reading->thread || !(context->info->sees & SEES_STEAL) ||
        !scope_has_cpu(context->scope, reading->cpu))
        return;
    bool is_before =
        reading->end_ns - reading->span_ns < context->start_ns - meter->totals.traced_ns;
    if (!is_before)
        add_if_seen(&total_of(meter, reading->cpu)->steal_ns, max64(0, reading->steal_ns));
}

struct meter *meter_create(size_t most_cgroups)
{
    struct meter *meter = NEW(struct meter);
    meter->sink = (struct sink){
        .thread_span = on_span,
        .episode = on_episode,
        .reading = on_reading,
        .thread_done = on_done,
        .unwanted_episodes = ~(1U << EPISODE_SLICE | 1U << EPISODE_WAIT),
    };
    meter->totals.cgroups.most = most_cgroups;
    return meter;
}

void meter_expect_finding(struct meter *meter, const char *id)
{
    vec_push(&meter->totals.findings, (struct meter_finding){id});
}

void meter_destroy(struct meter *meter)
{
    report_destroy(meter->cpus);
    vec_free(&meter->accounts);
    vec_free(&meter->usages);
    map_free(&meter->usage_numbers);
    vec_free(&meter->totals.cpus);
    vec_free(&meter->totals.findings);
    cgroup_totals_free(&meter->totals.cgroups);
    free(meter);
}

void meter_begin(struct meter *meter, const struct analysis_context *context)
{
    meter->context = *context;
    meter->cpus = cpus_report_create(context);
    ledger_attach(context->ledger, &meter->sink);
}

static void add_cpus(struct meter *meter, const struct table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct cpu_row *row = table_row(table, i);
        struct cpu_row *total = total_of(meter, row->cpu);
        total->task_ns += row->task_ns;
        add_if_seen(&total->hardirq_ns, row->hardirq_ns);
        add_if_seen(&total->softirq_ns, row->softirq_ns);
        add_if_seen(&total->idle_ns, row->idle_ns);
        total->unknown_ns += row->unknown_ns;
        total->switches += row->switches;
    }
}

static void add_tally(struct meter_totals *totals, const struct tally *tally)
{
    for (size_t kind = 0; kind < EVENT_KINDS; kind++)
        totals->events += tally->events[kind];
    for (size_t oddity = 0; oddity < ODDITIES; oddity++)
        totals->oddities[oddity] += tally->oddities[oddity];
    totals->lost_events += tally->lost_events;
    totals->gaps += tally->gaps;
}

void meter_end(struct meter *meter, const struct period *period)
{
    struct meter_totals *totals = &meter->totals;
    totals->sees = meter->context.info->sees;
    totals->traced_ns += period->end_ns - period->start_ns;
    add_tally(totals, &period->tally);

    meter->cpus->finish(meter->cpus, period);
    add_cpus(meter, &meter->cpus->tables[0]);
    report_destroy(meter->cpus);
    meter->cpus = NULL;

    cgroup_totals_add(&totals->cgroups, &meter->usages, period->start_ns, period->end_ns);
    map_free(&meter->usage_numbers);
}

void meter_add_diagnosed(struct meter *meter, int64_t length_ns)
{
    meter->totals.diagnosed_ns += length_ns;
}

void meter_add_finding(struct meter *meter, const char *id, unsigned severity, int64_t impact_ns)
{
    size_t index = 0;
    vec_each (known, &meter->totals.findings) {
        if (strcmp(known->id, id) == 0)
            break;
        index++;
    }
    struct meter_finding *finding = vec_at(&meter->totals.findings, index);
    finding->id = id;
    finding->active |= 1U << severity;
    long_time_add(&finding->impact, 0, max64(0, impact_ns));
}

void meter_clear_findings(struct meter *meter)
{
    vec_each (finding, &meter->totals.findings)
        finding->active = 0;
}

const struct meter_totals *meter_totals(const struct meter *meter)
{
    return &meter->totals;
}
