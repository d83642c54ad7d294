#include "analysis/activity.h"

#include "analysis/periodic/rhythm.h"
#include "base/memory.h"

/* A healthy, busy server queues for well under this; an overloaded one for many times as long. */
#define LONG_WAIT_NS MS
/* No CPU takes this long to wake up. */
#define STALL_NS (10 * MS)

/* Past this many threads, those that ran for less than BRIEF_NS are summed by name. */
#define MOST_APART 10000
#define BRIEF_NS (50 * MS)

/* A thread's CPUs and interrupts are searched one by one up to this many, and then by a map. */
#define MOST_SEARCHED 16

/* What few threads need, where there are very many. */
struct extras {
    struct map placements, intrusions; /* a key to its index, plus 1, past MOST_SEARCHED */
    struct misreport misreport;
    int steal_cpu; /* whose steal counter `steal_mark_ns` is from */
    int64_t steal_mark_ns;
};

/* The part of a thread_activity that is summed while the thread lives. */
struct account {
    int64_t start_ns, wall_ns, on_cpu_ns, throttled_ns, limited_ns, stalled_ns, longest_wait_ns;
    placement_list placements;
    intrusion_list intrusions;
    rival_list rivals;
    struct rhythm rhythm;
    size_t placement; /* the one last used */
    struct extras *extras;
};

/* The brief threads of one name. */
struct pool {
    struct account account;
    struct thread_activity first;
};

struct activity_analysis {
    struct analysis analysis;
    VEC(struct account) accounts; /* by slot */
    struct activity activity;
    VEC(struct pool) pools;
    struct map pool_numbers; /* name and scope to an index, plus 1 */
};

static struct account *account_of(struct sink *sink, const struct thread *thread)
{
    return vec_at(&((struct activity_analysis *)sink)->accounts, thread->slot);
}

static struct cpu_activity *cpu_of(struct sink *sink, int cpu)
{
    return vec_at(&((struct activity_analysis *)sink)->activity.cpus, cpu);
}

static struct extras *extras_of(struct account *account)
{
    if (!account->extras)
        account->extras = NEW(struct extras);
    return account->extras;
}

static struct placement *placement_on(struct account *account, int cpu)
{
    placement_list *placements = &account->placements;
    size_t index = account->placement;
    if (index < placements->count && placements->items[index].cpu == cpu)
        return &placements->items[index];
    index = 0;
    while (index < placements->count && index < MOST_SEARCHED &&
           placements->items[index].cpu != cpu)
        index++;
    if (index == MOST_SEARCHED)
        index = map_index(&extras_of(account)->placements, (uint64_t)cpu, placements->count);
    account->placement = index;
    vec_at(placements, index)->cpu = cpu;
    return &placements->items[index];
}

static struct intrusion *intrusion_by(struct account *account, const struct irq *irq)
{
    intrusion_list *intrusions = &account->intrusions;
    size_t index = 0;
    while (index < intrusions->count && index < MOST_SEARCHED &&
           intrusions->items[index].irq != irq)
        index++;
    if (index == MOST_SEARCHED)
        index = map_index(&extras_of(account)->intrusions, irq->index, intrusions->count);
    vec_at(intrusions, index)->irq = irq;
    return &intrusions->items[index];
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct account *account = account_of(sink, span->thread);
    int64_t length_ns = span->end_ns - span->start_ns;
    account->start_ns = account->wall_ns ? account->start_ns : span->start_ns;
    account->wall_ns += length_ns;
    if (span->term == TERM_RUNNING) {
        account->on_cpu_ns += length_ns;
        placement_on(account, span->cpu)->on_cpu_ns += length_ns;
    } else if (span->term == TERM_QUEUED && span->cpu >= 0 &&
               !span_may_be_paced(span, ((struct analysis *)sink)->context.info)) {
        struct placement *placement = placement_on(account, span->cpu);
        account->longest_wait_ns = max64(account->longest_wait_ns, span->wait_ns);
        account->stalled_ns += span->idle_ns >= STALL_NS ? span->idle_ns : 0;
        placement->starved_ns += length_ns - span->idle_ns;
        placement->long_ns += span->wait_ns >= LONG_WAIT_NS ? length_ns - span->idle_ns : 0;
        struct span open = ledger_open_span(((struct analysis *)sink)->context.ledger, span->cpu);
        rivals_charge(&cpu_of(sink, span->cpu)->recent, &open, span, span->wait_ns >= LONG_WAIT_NS,
                      &account->rivals);
    } else if (span->term == TERM_THROTTLED && span->cpu >= 0) {
        placement_on(account, span->cpu);
        if (!priority_is_realtime(span->thread->priority))
            account->throttled_ns += length_ns;
        else if (span->thread->priority != DEADLINE_PRIORITY)
            account->limited_ns += length_ns;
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
    struct intrusion *intrusion = intrusion_by(account_of(sink, span->victim), span->irq);
    intrusion->cpu = span->cpu;
    intrusion->count += span->whole_ns >= 0;
    intrusion->total_ns += span->end_ns - span->start_ns;
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    bool sees_wakeups = ((struct analysis *)sink)->context.info->sees & SEES_WAKEUPS;
    if (episode->kind == (sees_wakeups ? EPISODE_WAIT : EPISODE_OFF) && episode->whole &&
        episode->ending == ENDING_BLOCKED)
        rhythm_add(&account_of(sink, episode->thread)->rhythm,
                   sees_wakeups ? episode->start_ns : episode->end_ns);
    if (episode->kind == EPISODE_SLICE && episode->whole &&
        episode->end_ns - episode->start_ns < BRIEF_SLICE_NS) {
        struct account *account = account_of(sink, episode->thread);
        struct placement *placement = placement_on(account, episode->cpu);
        placement->brief_ns += episode->end_ns - episode->start_ns;
        placement->brief_slices++;
        placement->brief_preemptions += episode->ending == ENDING_PREEMPTED;
    }
}

/* A thread's clock leaves steal out, and only the CPU's counter knows how much that was. */
static int64_t steal_since_last_reading(struct activity *activity, struct account *account)
{
    if (!account->placements.count)
        return 0;
    struct extras *extras = extras_of(account);
    int64_t steal_ns = vec_at(&activity->cpus, extras->steal_cpu)->steal_ns - extras->steal_mark_ns;
    extras->steal_cpu = account->placements.items[account->placement].cpu;
    extras->steal_mark_ns = vec_at(&activity->cpus, extras->steal_cpu)->steal_ns;
    return steal_ns;
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    struct activity_analysis *all = (struct activity_analysis *)sink;
    int64_t tick_ns = all->analysis.context.info->tick_ns;
    if (reading->thread) {
        struct account *account = account_of(sink, reading->thread);
        struct reading with_steal = *reading;
        with_steal.steal_ns = steal_since_last_reading(&all->activity, account);
        misreport_add(&extras_of(account)->misreport, &with_steal, tick_ns);
    } else {
        struct cpu_activity *cpu = cpu_of(sink, reading->cpu);
        cpu->steal_ns += reading->steal_ns;
        cpu->misreport.is_floor = all->analysis.context.info->per_task;
        misreport_add(&cpu->misreport, reading, tick_ns);
    }
}

static void free_account(struct account *account)
{
    vec_free(&account->placements);
    vec_free(&account->intrusions);
    vec_free(&account->rivals);
    rhythm_free(&account->rhythm);
    if (account->extras) {
        map_free(&account->extras->placements);
        map_free(&account->extras->intrusions);
        free(account->extras);
    }
    *account = (struct account){0};
}

/* `thread` says who it is, and takes over the account's lists. */
static void add_thread(struct activity *activity, struct thread_activity thread,
                       struct account *account)
{
    thread.start_ns = account->start_ns;
    thread.wall_ns = account->wall_ns;
    thread.on_cpu_ns = account->on_cpu_ns;
    thread.throttled_ns = account->throttled_ns;
    thread.limited_ns = account->limited_ns;
    thread.stalled_ns = account->stalled_ns;
    thread.longest_wait_ns = account->longest_wait_ns;
    thread.placements = account->placements;
    thread.intrusions = account->intrusions;
    thread.rivals = account->rivals;
    thread.period_ns = rhythm_period_ns(&account->rhythm);
    if (account->extras)
        thread.misreport = account->extras->misreport;
    vec_push(&activity->threads, thread);
    *account = (struct account){.rhythm = account->rhythm, .extras = account->extras};
}

static void add_to_pool(struct activity_analysis *all, const struct thread_activity *thread,
                        const struct account *account)
{
    size_t index = map_index(&all->pool_numbers, activity_program_key(thread), all->pools.count);
    struct pool *pool = vec_at(&all->pools, index);
    if (!pool->first.pooled)
        pool->first = (struct thread_activity){.who = thread->who,
                                               .process_name = thread->process_name,
                                               .cgroup = thread->cgroup,
                                               .in_scope = thread->in_scope};
    pool->first.pooled++;
    pool->account.wall_ns += account->wall_ns;
    pool->account.on_cpu_ns += account->on_cpu_ns;
    pool->account.throttled_ns += account->throttled_ns;
    pool->account.longest_wait_ns = max64(pool->account.longest_wait_ns, account->longest_wait_ns);
    vec_each (placement, &account->placements) {
        struct placement *sum = placement_on(&pool->account, placement->cpu);
        sum->on_cpu_ns += placement->on_cpu_ns;
        sum->starved_ns += placement->starved_ns;
        sum->long_ns += placement->long_ns;
    }
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct activity_analysis *all = (struct activity_analysis *)sink;
    struct account *account = account_of(sink, thread);
    struct thread_activity activity = {
        .who = thread_identity(thread),
        .process_name = thread_program(thread),
        .serial = thread->serial,
        .cgroup = thread_cgroup(thread),
        .affinity = thread->affinity,
        .priority = thread->priority,
        .in_scope = scope_has_thread(all->analysis.context.scope, thread),
    };
    bool is_crowded = all->activity.threads.count >= MOST_APART;
    if (account->placements.count && is_crowded && account->on_cpu_ns < BRIEF_NS)
        add_to_pool(all, &activity, account);
    else if (account->placements.count)
        add_thread(&all->activity, activity, account);
    free_account(account);
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_activity *a = left;
    const struct thread_activity *b = right;
    return a->on_cpu_ns != b->on_cpu_ns ? compare64(b->on_cpu_ns, a->on_cpu_ns)
                                        : compare64(a->who.tid, b->who.tid);
}

static void finish(struct analysis *base, const struct period *period)
{
    struct activity_analysis *all = (struct activity_analysis *)base;
    vec_each (pool, &all->pools)
        add_thread(&all->activity, pool->first, &pool->account);
    vec_sort(&all->activity.threads, compare_threads);
}

static void release(struct analysis *base)
{
    struct activity_analysis *all = (struct activity_analysis *)base;
    vec_each (account, &all->accounts)
        free_account(account);
    vec_each (pool, &all->pools)
        free_account(&pool->account);
    vec_each (thread, &all->activity.threads) {
        vec_free(&thread->placements);
        vec_free(&thread->intrusions);
        vec_free(&thread->rivals);
    }
    vec_free(&all->accounts);
    vec_free(&all->pools);
    map_free(&all->pool_numbers);
    vec_free(&all->activity.threads);
    vec_free(&all->activity.cpus);
}

struct analysis *activity_create(const struct analysis_context *context)
{
    static const struct analysis prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_span,
                 .irq_span = on_irq,
                 .episode = on_episode,
                 .reading = on_reading,
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    return analysis_create(sizeof(struct activity_analysis), &prototype, context);
}

const struct activity *activity_of(const struct analysis *analysis)
{
    return &((const struct activity_analysis *)analysis)->activity;
}

bool activity_had_room(const struct analysis *analysis, const struct thread *thread)
{
    const struct activity *activity = activity_of(analysis);
    size_t count = activity->threads.count;
    return count < MOST_APART || activity->threads.items[count - 1].serial == thread->serial;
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
