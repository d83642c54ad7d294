#include "report/activity.h"

#include "report/rhythm.h"

/* A healthy, busy server queues for well under this; an overloaded one for many times as long. */
#define LONG_WAIT_NS MS
/* No CPU takes this long to wake up. */
#define STALL_NS (10 * MS)

/* Past this many threads, those that ran for less than BRIEF_NS are summed by name. */
#define MOST_APART 10000
#define BRIEF_NS (50 * MS)

struct account {
    struct thread_activity activity;
    struct rhythm rhythm;
    size_t placement; /* the one last used */
    int steal_cpu;    /* whose steal counter `steal_mark_ns` is from */
    int64_t steal_mark_ns;
};

struct activity_report {
    struct report report;
    VEC(struct account) accounts; /* by slot */
    struct activity activity;
    struct map pools; /* name and scope to an index in `activity.threads`, plus 1 */
};

static struct account *account_of(struct sink *sink, const struct thread *thread)
{
    return vec_at(&((struct activity_report *)sink)->accounts, thread->slot);
}

static struct cpu_activity *cpu_of(struct sink *sink, int cpu)
{
    return vec_at(&((struct activity_report *)sink)->activity.cpus, cpu);
}

/* `*hint` is the index of the last one found, which is nearly always the next one too. */
static struct placement *placement_on(struct thread_activity *thread, size_t *hint, int cpu)
{
    __auto_type placements = &thread->placements;
    if (*hint >= placements->count || placements->items[*hint].cpu != cpu) {
        *hint = 0;
        while (*hint < placements->count && placements->items[*hint].cpu != cpu)
            ++*hint;
        vec_at(placements, *hint)->cpu = cpu;
    }
    return &placements->items[*hint];
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct account *account = account_of(sink, span->thread);
    struct thread_activity *activity = &account->activity;
    int64_t length_ns = span->end_ns - span->start_ns;
    activity->wall_ns += length_ns;
    if (span->term == TERM_RUNNING) {
        activity->on_cpu_ns += length_ns;
        placement_on(activity, &account->placement, span->cpu)->on_cpu_ns += length_ns;
    } else if (span->term == TERM_QUEUED && span->cpu >= 0) {
        struct placement *placement = placement_on(activity, &account->placement, span->cpu);
        activity->longest_wait_ns = max64(activity->longest_wait_ns, span->wait_ns);
        activity->stalled_ns += span->idle_ns >= STALL_NS ? span->idle_ns : 0;
        placement->starved_ns += length_ns - span->idle_ns;
        placement->long_ns += span->wait_ns >= LONG_WAIT_NS ? length_ns - span->idle_ns : 0;
        struct span open = ledger_open_span(((struct report *)sink)->context.ledger, span->cpu);
        rivals_charge(&cpu_of(sink, span->cpu)->recent, &open, span, span->wait_ns >= LONG_WAIT_NS,
                      &activity->rivals);
    } else if (span->term == TERM_THROTTLED && span->cpu >= 0) {
        placement_on(activity, &account->placement, span->cpu);
        activity->throttled_ns += length_ns;
    }
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    rivals_note(&cpu_of(sink, span->cpu)->recent, span);
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    if (!span->victim || !span->uninvited)
        return;
    __auto_type intrusions = &account_of(sink, span->victim)->activity.intrusions;
    size_t index = 0;
    while (index < intrusions->count && intrusions->items[index].irq != span->irq)
        index++;
    struct intrusion *intrusion = vec_at(intrusions, index);
    intrusion->irq = span->irq;
    intrusion->cpu = span->cpu;
    intrusion->count += span->whole_ns >= 0;
    intrusion->total_ns += span->end_ns - span->start_ns;
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    bool sees_wakeups = ((struct report *)sink)->context.info->sees & SEES_WAKEUPS;
    if (episode->kind == (sees_wakeups ? EPISODE_WAIT : EPISODE_OFF) && episode->whole &&
        episode->ending == ENDING_BLOCKED)
        rhythm_add(&account_of(sink, episode->thread)->rhythm,
                   sees_wakeups ? episode->start_ns : episode->end_ns);
    if (episode->kind == EPISODE_SLICE && episode->whole &&
        episode->end_ns - episode->start_ns < BRIEF_SLICE_NS) {
        struct account *account = account_of(sink, episode->thread);
        struct placement *placement =
            placement_on(&account->activity, &account->placement, episode->cpu);
        placement->brief_ns += episode->end_ns - episode->start_ns;
        placement->brief_slices++;
        placement->brief_preemptions += episode->ending == ENDING_PREEMPTED;
    }
}

/* A thread's clock leaves steal out, and only the CPU's counter knows how much that was. */
static int64_t steal_since_last_reading(struct activity *activity, struct account *account)
{
    if (!account->activity.placements.count)
        return 0;
    int64_t before_ns = account->steal_mark_ns;
    int64_t steal_ns = vec_at(&activity->cpus, account->steal_cpu)->steal_ns - before_ns;
    account->steal_cpu = account->activity.placements.items[account->placement].cpu;
    account->steal_mark_ns = vec_at(&activity->cpus, account->steal_cpu)->steal_ns;
    return steal_ns;
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    struct activity_report *report = (struct activity_report *)sink;
    int64_t tick_ns = report->report.context.info->tick_ns;
    if (reading->thread) {
        struct account *account = account_of(sink, reading->thread);
        struct reading with_steal = *reading;
        with_steal.steal_ns = steal_since_last_reading(&report->activity, account);
        misreport_add(&account->activity.misreport, &with_steal, tick_ns);
    } else {
        struct cpu_activity *cpu = cpu_of(sink, reading->cpu);
        cpu->steal_ns += reading->steal_ns;
        cpu->misreport.is_floor = report->report.context.info->per_task;
        misreport_add(&cpu->misreport, reading, tick_ns);
    }
}

static void free_thread(struct thread_activity *thread)
{
    vec_free(&thread->placements);
    vec_free(&thread->intrusions);
    vec_free(&thread->rivals);
}

static void add_to_pool(struct activity_report *report, const struct thread_activity *thread)
{
    struct map_entry *entry = map_put(&report->pools, activity_program_key(thread));
    if (!entry->number) {
        vec_push(&report->activity.threads,
                 (struct thread_activity){.who = thread->who,
                                          .process_name = thread->process_name,
                                          .cgroup = thread->cgroup,
                                          .in_scope = thread->in_scope});
        entry->number = (int64_t)report->activity.threads.count;
    }
    struct thread_activity *pool = &report->activity.threads.items[entry->number - 1];
    size_t hint = 0;
    pool->pooled++;
    pool->wall_ns += thread->wall_ns;
    pool->on_cpu_ns += thread->on_cpu_ns;
    pool->throttled_ns += thread->throttled_ns;
    pool->longest_wait_ns = max64(pool->longest_wait_ns, thread->longest_wait_ns);
    vec_each (placement, &thread->placements) {
        struct placement *sum = placement_on(pool, &hint, placement->cpu);
        sum->on_cpu_ns += placement->on_cpu_ns;
        sum->starved_ns += placement->starved_ns;
        sum->long_ns += placement->long_ns;
    }
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct activity_report *report = (struct activity_report *)sink;
    struct account *account = account_of(sink, thread);
    struct thread_activity *activity = &account->activity;
    activity->who = report_identify(thread);
    activity->process_name = report_program(thread);
    activity->serial = thread->serial;
    activity->cgroup = report_cgroup(thread);
    activity->affinity = thread->affinity;
    activity->priority = thread->priority;
    activity->in_scope = scope_has_thread(report->report.context.scope, thread);
    if (!activity->placements.count) {
        free_thread(activity);
    } else if (report->activity.threads.count >= MOST_APART && activity->on_cpu_ns < BRIEF_NS) {
        add_to_pool(report, activity);
        free_thread(activity);
    } else {
        activity->period_ns = rhythm_period_ns(&account->rhythm);
        vec_push(&report->activity.threads, *activity);
    }
    rhythm_free(&account->rhythm);
    *account = (struct account){0};
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_activity *a = left;
    const struct thread_activity *b = right;
    return a->on_cpu_ns != b->on_cpu_ns ? compare64(b->on_cpu_ns, a->on_cpu_ns)
                                        : compare64(a->who.tid, b->who.tid);
}

static void finish(struct report *report, const struct period *period)
{
    vec_sort(&((struct activity_report *)report)->activity.threads, compare_threads);
}

static void release(struct report *base)
{
    struct activity_report *report = (struct activity_report *)base;
    vec_each (account, &report->accounts) {
        free_thread(&account->activity);
        rhythm_free(&account->rhythm);
    }
    vec_each (thread, &report->activity.threads)
        free_thread(thread);
    vec_free(&report->accounts);
    map_free(&report->pools);
    vec_free(&report->activity.threads);
    vec_free(&report->activity.cpus);
}

struct report *activity_report_create(const struct report_context *context)
{
    static const struct report prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_span,
                 .irq_span = on_irq,
                 .episode = on_episode,
                 .reading = on_reading,
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    return report_create(sizeof(struct activity_report), &prototype, context);
}

const struct activity *activity_of(const struct report *report)
{
    return &((const struct activity_report *)report)->activity;
}

const struct placement *activity_home(const struct thread_activity *thread)
{
    const struct placement *home = thread->placements.items;
    vec_each (placement, &thread->placements)
        if (placement->on_cpu_ns > home->on_cpu_ns)
            home = placement;
    return home;
}

int64_t activity_starved_ns(const struct thread_activity *thread)
{
    int64_t starved_ns = 0;
    vec_each (placement, &thread->placements)
        starved_ns += placement->starved_ns;
    return starved_ns;
}
