#include "analysis/graph/activity.h"

#include "analysis/periodic/rhythm.h"
#include "base/memory.h"

/* A healthy, busy server queues for well under this; an overloaded one for many times as long. */
#define LONG_WAIT_NS MS
/* No CPU takes this long to wake up. */
#define STALL_NS (10 * MS)
/* A client notices when an event loop stands still for this long. */
#define LONG_RUN_NS (20 * MS)

/* Past this many threads, those that ran for less than BRIEF_NS are summed by name. */
#define MOST_APART 10000
#define BRIEF_NS (50 * MS)

/* A thread's CPUs, interrupts and sites are searched one by one up to this many, and then by a map.
 */
#define MOST_SEARCHED 16

/* What few threads need, where there are very many. */
struct extras {
    struct map placements, irq_hits, visits; /* a key to its index, plus 1, past MOST_SEARCHED */
    int steal_cpu;                           /* whose steal counter `steal_mark_ns` is from */
    int64_t steal_mark_ns;
};

/* A thread_activity while it is summed. */
struct account {
    struct thread_activity sum;
    struct rhythm rhythm;
    const struct place *retried_at; /* where its latest sleeps all timed out, or NULL */
    int64_t retried_ns;
    int64_t run_ns;   /* on a CPU since its last sleep */
    size_t placement; /* the one last used */
    struct extras *extras;
};

struct activity_analysis {
    struct analysis analysis;
    struct thread_history *thread_history;
    VEC(struct account *) accounts;   /* by slot */
    VEC(struct recent_slices) recent; /* by CPU */
    struct activity activity;
    VEC(struct account) pools;
    struct map pool_numbers; /* a name, a starter and the scope to an index, plus 1 */
};

static struct account *account_of(struct sink *sink, const struct thread *thread)
{
    struct account **account = vec_at(&((struct activity_analysis *)sink)->accounts, thread->slot);
    if (!*account)
        *account = NEW(struct account);
    return *account;
}

static struct cpu_activity *cpu_of(struct sink *sink, int cpu)
{
    return vec_at(&((struct activity_analysis *)sink)->activity.cpus, cpu);
}

static struct recent_slices *recent_on(struct sink *sink, int cpu)
{
    return vec_at(&((struct activity_analysis *)sink)->recent, cpu);
}

static struct extras *extras_of(struct account *account)
{
    if (!account->extras)
        account->extras = NEW(struct extras);
    return account->extras;
}

static struct placement *placement_on(struct account *account, int cpu)
{
    placement_list *placements = &account->sum.placements;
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

static struct irq_hits *irq_hits_of(struct account *account, const struct irq *irq)
{
    irq_hits_list *irq_hits = &account->sum.irq_hits;
    size_t index = 0;
    while (index < irq_hits->count && index < MOST_SEARCHED && irq_hits->items[index].irq != irq)
        index++;
    if (index == MOST_SEARCHED)
        index = map_index(&extras_of(account)->irq_hits, irq->index, irq_hits->count);
    vec_at(irq_hits, index)->irq = irq;
    return &irq_hits->items[index];
}

static struct visit *visit_to(struct account *account, const struct place *place)
{
    size_t index = 0, count = account->sum.visits.count;
    while (index < count && index < MOST_SEARCHED &&
           account->sum.visits.items[index].place != place)
        index++;
    if (index == MOST_SEARCHED)
        index = map_index(&extras_of(account)->visits, place->index, count);
    vec_at(&account->sum.visits, index)->place = place;
    return &account->sum.visits.items[index];
}

static void vote(struct visit *visit, uint64_t waker, int64_t ns)
{
    visit->waker_lead_ns += visit->waker == waker ? ns : -ns;
    if (visit->waker_lead_ns < 0 || !visit->waker)
        visit->waker = waker;
    visit->waker_lead_ns = llabs(visit->waker_lead_ns);
}

static void note_example(struct site_example *example, const struct wait *wait, int64_t ns)
{
    int fullness = stack_has_user_frames(wait->stack) - stack_has_user_frames(example->stack);
    if (wait->stack && (fullness > 0 || (fullness == 0 && ns >= example->stack_ns))) {
        example->stack = wait->stack;
        example->stack_ns = ns;
    }
    if (wait->object || wait->address) {
        example->has_many_objects |=
            (example->object || example->address) &&
            (example->object != wait->object || example->address != wait->address);
        example->object = wait->object;
        example->address = wait->address;
    }
    example->state = wait->state;
}

static inline void extend(struct peak *peak, const struct span *span)
{
    peak_add(peak, (struct window){span->start_ns, span->end_ns}, span->end_ns - span->start_ns,
             PEAK_DENSE);
}

static void add_sleep(struct activity_analysis *all, struct account *account,
                      const struct span *span)
{
    const struct place *place = thread_history_latest(all->thread_history)->place;
    struct visit *visit = visit_to(account, place);
    int64_t length_ns = span->end_ns - span->start_ns;
    visit->ns += length_ns;
    extend(&visit->peak, span);
    visit->count += span->waker != NULL;
    visit->timeouts += span->waker && irq_is_timer(span->waker->irq);
    if (account->run_ns >= LONG_RUN_NS) {
        account->sum.long_runs++;
        account->sum.long_runs_ns += account->run_ns;
        account->sum.longest_run_ns = max64(account->sum.longest_run_ns, account->run_ns);
    }
    account->run_ns = 0;
    if (span->waker && span->waker->kind == WOKEN_BY_THREAD) {
        visit->woken_ns += length_ns;
        vote(visit, span->waker->serial, length_ns);
    }
    note_example(vec_at(&all->activity.examples, place->index), span->wait,
                 span->waker ? length_ns : 0);
    int64_t retried_ns = account->retried_at == place ? account->retried_ns : 0;
    if (span->waker)
        account->sum.last_sleep.place = NULL;
    else
        account->sum.last_sleep = (struct last_sleep){place, length_ns, retried_ns, *span->wait};
    account->retried_at = span->waker && irq_is_timer(span->waker->irq) ? place : NULL;
    account->retried_ns = retried_ns + length_ns;
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct account *account = account_of(sink, span->thread);
    int64_t length_ns = span->end_ns - span->start_ns;
    account->sum.start_ns = account->sum.wall_ns ? account->sum.start_ns : span->start_ns;
    account->sum.wall_ns += length_ns;
    if (span->term == TERM_RUNNING) {
        account->sum.on_cpu_ns += length_ns;
        account->run_ns += length_ns - span->irq_ns;
        extend(&account->sum.running, span);
        placement_on(account, span->cpu)->on_cpu_ns += length_ns;
    } else if (span->term == TERM_QUEUED && span->cpu >= 0 &&
               !span_may_be_paced(span, ((struct analysis *)sink)->context.info)) {
        struct placement *placement = placement_on(account, span->cpu);
        account->sum.longest_wait_ns = max64(account->sum.longest_wait_ns, span->wait_ns);
        account->sum.stalled_ns += span->idle_ns >= STALL_NS ? span->idle_ns : 0;
        extend(&account->sum.queued, span);
        placement->starved_ns += length_ns - span->idle_ns;
        placement->long_ns += span->wait_ns >= LONG_WAIT_NS ? length_ns - span->idle_ns : 0;
        struct span open = ledger_open_span(((struct analysis *)sink)->context.ledger, span->cpu);
        preemptors_charge(recent_on(sink, span->cpu), &open, span, span->wait_ns >= LONG_WAIT_NS,
                          &account->sum.preemptors);
    } else if (span->term == TERM_THROTTLED && span->cpu >= 0) {
        placement_on(account, span->cpu);
        extend(&account->sum.throttled, span);
        account->sum.throttled_ns += span->thread->priority == DEADLINE_PRIORITY ? 0 : length_ns;
    } else if (span->term == TERM_BLOCKED) {
        add_sleep((struct activity_analysis *)sink, account, span);
    } else if (span->term == TERM_UNKNOWN) {
        account->sum.unknown_ns += length_ns;
        account->run_ns = 0;
        account->sum.last_sleep.place = NULL;
    }
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    if (activity_is_time_sample(mark, ((struct analysis *)sink)->context.info))
        samples_add(&account_of(sink, mark->thread)->sum.samples, mark->stack, mark->value);
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    struct cpu_activity *cpu = cpu_of(sink, span->cpu);
    preemptors_note(recent_on(sink, span->cpu), span);
    if (span->lost)
        extend(&cpu->lost, span);
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    if (!span->victim || !span->uninvited)
        return;
    struct account *account = account_of(sink, span->victim);
    struct irq_hits *hits = irq_hits_of(account, span->irq);
    peak_add(&account->sum.interrupted, (struct window){span->start_ns, span->end_ns},
             span->end_ns - span->start_ns, PEAK_SPARSE);
    hits->cpu = span->cpu;
    hits->count += span->whole_ns >= 0;
    hits->total_ns += span->end_ns - span->start_ns;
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
    if (!account->sum.placements.count)
        return 0;
    struct extras *extras = extras_of(account);
    int64_t steal_ns = vec_at(&activity->cpus, extras->steal_cpu)->steal_ns - extras->steal_mark_ns;
    extras->steal_cpu = account->sum.placements.items[account->placement].cpu;
    extras->steal_mark_ns = vec_at(&activity->cpus, extras->steal_cpu)->steal_ns;
    return steal_ns;
}

static void add_reading(struct misreport *misreport, struct peak *peak,
                        const struct reading *reading, int64_t tick_ns)
{
    struct window second = {reading->end_ns - reading->span_ns - misreport->pending.span_ns,
                            reading->end_ns};
    int64_t before_ns = misreport->error_ns;
    misreport_add(misreport, reading, tick_ns);
    if (misreport->error_ns > before_ns)
        peak_add(peak, second, misreport->error_ns - before_ns, PEAK_DENSE);
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    struct activity_analysis *all = (struct activity_analysis *)sink;
    int64_t tick_ns = all->analysis.context.info->tick_ns;
    if (reading->thread) {
        struct account *account = account_of(sink, reading->thread);
        struct reading with_steal = *reading;
        with_steal.steal_ns = steal_since_last_reading(&all->activity, account);
        add_reading(&account->sum.misreport, &account->sum.misreported, &with_steal, tick_ns);
    } else {
        struct cpu_activity *cpu = cpu_of(sink, reading->cpu);
        cpu->steal_ns += reading->steal_ns;
        peak_add(&cpu->stolen, (struct window){reading->end_ns - reading->span_ns, reading->end_ns},
                 reading->steal_ns, PEAK_DENSE);
        cpu->misreport.is_floor = all->analysis.context.info->per_task;
        add_reading(&cpu->misreport, &cpu->misreported, reading, tick_ns);
    }
}

static void free_thread(struct thread_activity *thread)
{
    vec_free(&thread->placements);
    vec_free(&thread->irq_hits);
    vec_free(&thread->preemptors);
    vec_free(&thread->visits);
    samples_free(&thread->samples);
}

static void free_account(struct account *account)
{
    free_thread(&account->sum);
    rhythm_free(&account->rhythm);
    if (account->extras) {
        map_free(&account->extras->placements);
        map_free(&account->extras->irq_hits);
        map_free(&account->extras->visits);
        free(account->extras);
    }
}

static void keep_thread(struct activity *activity, struct account *account)
{
    account->sum.period_ns = rhythm_period_ns(&account->rhythm);
    vec_push(&activity->threads, account->sum);
    account->sum = (struct thread_activity){0};
}

/* The first to come stands for the pool. */
static void add_to_pool(struct activity_analysis *all, struct account *account)
{
    const struct thread_activity *thread = &account->sum;
    uint64_t key =
        map_pair((uintptr_t)thread->process_name,
                 (uint64_t)thread->process.starter << 2 | thread->in_scope << 1 | thread->is_new);
    struct account *pool =
        vec_at(&all->pools, map_index(&all->pool_numbers, key, all->pools.count));
    if (!pool->sum.pooled++) {
        *pool = *account;
        pool->sum.pooled = 1;
        thread_history_keep_apart(all->thread_history, thread->serial);
        *account = (struct account){0};
        return;
    }
    pool->sum.wall_ns += thread->wall_ns;
    pool->sum.on_cpu_ns += thread->on_cpu_ns;
    pool->sum.throttled_ns += thread->throttled_ns;
    pool->sum.unknown_ns += thread->unknown_ns;
    pool->sum.longest_wait_ns = max64(pool->sum.longest_wait_ns, thread->longest_wait_ns);
    vec_each (placement, &thread->placements) {
        struct placement *sum = placement_on(pool, placement->cpu);
        sum->on_cpu_ns += placement->on_cpu_ns;
        sum->starved_ns += placement->starved_ns;
        sum->long_ns += placement->long_ns;
    }
    vec_each (visit, &thread->visits) {
        struct visit *sum = visit_to(pool, visit->place);
        sum->ns += visit->ns;
        sum->count += visit->count;
        sum->timeouts += visit->timeouts;
        sum->woken_ns += visit->woken_ns;
    }
    samples_merge(&pool->sum.samples, &thread->samples);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct activity_analysis *all = (struct activity_analysis *)sink;
    const struct analysis_context *context = &all->analysis.context;
    struct account *account = account_of(sink, thread);
    struct thread_activity *sum = &account->sum;
    sum->who = thread_identity(thread);
    sum->process_name = thread_program(thread);
    sum->process = thread->process ? *thread->process : (struct process){.birth_ns = NO_VALUE};
    sum->serial = thread->serial;
    sum->cgroup = thread_cgroup(thread);
    sum->affinity = thread->affinity;
    memcpy(sum->limits, thread->limits, sizeof(sum->limits));
    sum->priority = thread->priority;
    sum->in_scope = scope_has_thread(context->scope, thread);
    sum->kernel = thread->kernel;
    sum->is_new = thread->birth_ns != NO_VALUE;
    sum->has_ended = !ledger_is_cutting(context->ledger);
    /* Brief threads that have ended get only half of the room, so that there is some for the rest.
     */
    if (all->activity.threads.count >= (sum->has_ended ? MOST_APART / 2 : MOST_APART) &&
        sum->on_cpu_ns < BRIEF_NS) {
        add_to_pool(all, account);
    } else {
        keep_thread(&all->activity, account);
        thread_history_keep_apart(all->thread_history, thread->serial);
    }
    free_account(account);
    free(account);
    all->accounts.items[thread->slot] = NULL;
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
        keep_thread(&all->activity, pool);
    vec_sort(&all->activity.threads, compare_threads);
    vec_free(&all->recent);
}

static void release(struct analysis *base)
{
    struct activity_analysis *all = (struct activity_analysis *)base;
    vec_each (account, &all->accounts) {
        if (*account)
            free_account(*account);
        free(*account);
    }
    vec_each (pool, &all->pools)
        free_account(pool);
    vec_each (thread, &all->activity.threads)
        free_thread(thread);
    vec_free(&all->activity.examples);
    vec_free(&all->accounts);
    vec_free(&all->pools);
    vec_free(&all->recent);
    map_free(&all->pool_numbers);
    vec_free(&all->activity.threads);
    vec_free(&all->activity.cpus);
}

struct analysis *activity_create(const struct analysis_context *context,
                                 struct thread_history *thread_history)
{
    static const struct analysis prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_span,
                 .irq_span = on_irq,
                 .episode = on_episode,
                 .unwanted_episodes =
                     ~(1U << EPISODE_SLICE | 1U << EPISODE_OFF | 1U << EPISODE_WAIT),
                 .reading = on_reading,
                 .mark = on_mark,
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct activity_analysis *all = analysis_create(sizeof(*all), &prototype, context);
    all->thread_history = thread_history;
    return &all->analysis;
}

struct activity *activity_of(struct analysis *analysis)
{
    return &((struct activity_analysis *)analysis)->activity;
}

bool activity_had_room(const struct analysis *analysis, const struct thread *thread)
{
    const struct activity *activity = &((const struct activity_analysis *)analysis)->activity;
    size_t count = activity->threads.count;
    return count && activity->threads.items[count - 1].serial == thread->serial;
}

int activity_main_cpu(const struct thread_activity *thread)
{
    const struct placement *most = thread->placements.items;
    vec_each (placement, &thread->placements)
        if (placement->on_cpu_ns > most->on_cpu_ns)
            most = placement;
    return most ? most->cpu : -1;
}

const struct visit *activity_visit(const struct thread_activity *thread, const struct place *place)
{
    vec_each (visit, &thread->visits)
        if (visit->place == place)
            return visit;
    return NULL;
}

int64_t activity_starved_ns(const struct thread_activity *thread)
{
    int64_t starved_ns = 0;
    vec_each (placement, &thread->placements)
        starved_ns += placement->starved_ns;
    return starved_ns;
}

bool activity_is_servant(const struct thread_activity *thread)
{
    const char *name = thread->process_name;
    return thread->kernel ||
           (name && (after_prefix(name, "kworker/") || strcmp(name, "cpuwhy") == 0));
}
