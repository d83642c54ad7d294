#include "report/idle.h"

#include "base/memory.h"

/* Some thread is nearly always queued for a few microseconds. Longer than this, it is stuck. */
#define STUCK_NS (500 * US)
#define LIMIT_WAIT_NS (10 * MS)
/* Claims are settled in rounds of about this many waits and idle times, and a round behind. */
#define ROUND_ITEMS 4096

#define ROW struct cause_row

const struct column idle_columns[] = {
    COLUMN(cause, NULL, COLUMN_TEXT,
           "quota, queued-elsewhere, lock, io, memory, wake-latency or no-work"),
    COLUMN(idle_ns, NULL, COLUMN_MS, "the rows add up to the CPUs' idle time"),
    COLUMN(share, NULL, COLUMN_REAL, "of that"),
    COLUMN(cpus, NULL, COLUMN_REAL, "how many CPUs it kept idle, on average"),
    COLUMN(forbidden_ns, NULL, COLUMN_MS,
           "of queued-elsewhere, the part in which affinity forbade the move"),
    NESTED(chain, link_columns, "the largest: the waiting thread, its waker meanwhile, and so on"),
    {0},
};

struct idle_cpu {
    int64_t mark_ns; /* its idle times are listed up to here */
    int64_t elsewhere_ns;
};

/* What a sleep has claimed so far. Its chain has to wait for its waker. */
struct owed {
    struct idle_waiter idle_waiter;
    int64_t start_ns, end_ns, ns;
};

struct idle {
    struct report report;
    struct thread_history *thread_history, *own_thread_history;
    struct idle_attribution attribution;
    size_t items; /* since the last round */
    int64_t round_ns;
    VEC(struct idle_cpu) cpus;
    struct map owed; /* by slot */

    int64_t idle_ns, forbidden_ns;
    bool affinity_unknown;
    struct link *roots[CAUSES];
    link_rows chains[CAUSES];
    struct cause_row causes[CAUSES];
    VEC(struct cause_row) rows;
};

static void follow(struct idle *idle, const struct idle_waiter *idle_waiter, enum cause cause,
                   int64_t start_ns, int64_t end_ns, int64_t ns)
{
    thread_history_follow(
        idle->thread_history,
        &(struct step){idle_waiter->past.place, idle_waiter->serial, &idle_waiter->who},
        &idle_waiter->past, start_ns, end_ns, ns, idle->roots[cause]);
}

static void grant(void *user, const struct idle_waiter *idle_waiter,
                  const struct idle_candidate *candidate)
{
    struct idle *idle = user;
    int64_t ns = candidate->end_ns - candidate->start_ns;
    if (!scope_has_cpu(idle->report.context.scope, candidate->cpu))
        return;
    if (candidate->cause == CAUSE_ELSEWHERE) {
        vec_at(&idle->cpus, candidate->cpu)->elsewhere_ns += ns;
        idle->forbidden_ns += candidate->forbidden ? ns : 0;
        idle->affinity_unknown |= !idle_waiter->affinity;
    }
    if (!idle_waiter->open || !place_is_site(idle_waiter->past.place)) {
        follow(idle, idle_waiter, candidate->cause, candidate->start_ns, candidate->end_ns, ns);
        return;
    }
    struct map_entry *entry = map_put(&idle->owed, idle_waiter->slot);
    if (!entry->pointer) {
        entry->pointer = NEW(struct owed);
        *(struct owed *)entry->pointer = (struct owed){*idle_waiter, candidate->start_ns};
    }
    struct owed *owed = entry->pointer;
    owed->end_ns = candidate->end_ns;
    owed->ns += ns;
}

static void pay(struct idle *idle, const struct span *span)
{
    struct owed *owed = map_get(&idle->owed, span->thread->slot);
    if (!owed)
        return;
    if (span->term == TERM_BLOCKED)
        owed->idle_waiter.past = *thread_history_latest(idle->thread_history);
    follow(idle, &owed->idle_waiter, owed->idle_waiter.cause, owed->start_ns, owed->end_ns,
           owed->ns);
    map_remove(&idle->owed, span->thread->slot);
    free(owed);
}

/* Where a source cannot see throttling, a real-time thread's long wait is most likely that. */
static bool may_be_throttled(const struct span *span, const struct source_info *info)
{
    return span_may_be_paced(span, info) ||
           (span->term == TERM_QUEUED && span->wait_ns >= LIMIT_WAIT_NS &&
            priority_is_realtime(span->thread->priority) && !(info->sees & SEES_THROTTLING));
}

/* A futex may be a lock. Each round asks again. */
static enum cause cause_of(const struct span *span, const struct place *place)
{
    if (span->term == TERM_QUEUED)
        return span->wait_ns > STUCK_NS ? CAUSE_ELSEWHERE : CAUSE_WAKE_LATENCY;
    if (span->term != TERM_BLOCKED)
        return span->term == TERM_THROTTLED ? CAUSE_QUOTA : CAUSE_NO_WORK;
    if (place->reason == REASON_LOCK || place->reason == REASON_CONDITION)
        return CAUSE_LOCK;
    return place->reason == REASON_IO       ? CAUSE_IO
           : place->reason == REASON_MEMORY ? CAUSE_MEMORY
                                            : CAUSE_NO_WORK;
}

static void add_claimant(struct idle *idle, const struct span *span, const struct past_span *past,
                         bool open)
{
    const struct thread *thread = span->thread;
    enum cause cause = cause_of(span, past->place);
    if (cause == CAUSE_NO_WORK || may_be_throttled(span, idle->report.context.info) ||
        !scope_has_thread(idle->report.context.scope, thread))
        return;
    __auto_type idle_waiters = &idle->attribution.idle_waiters;
    vec_reserve(idle_waiters, idle_waiters->count + 1);
    struct idle_waiter *added = &idle_waiters->items[idle_waiters->count++];
    added->past = *past;
    added->who = thread_identity(thread);
    added->serial = thread->serial;
    added->slot = thread->slot;
    added->home_cpu = span->cpu >= 0 ? span->cpu : span->last_cpu;
    added->affinity = thread->affinity;
    added->cause = cause;
    added->open = open;
    idle->items++;
}

static void on_thread_span(struct sink *sink, const struct span *span)
{
    struct idle *idle = (struct idle *)sink;
    pay(idle, span);
    add_claimant(idle, span, thread_history_latest(idle->thread_history), false);
}

/* Lists the CPU as idle from the start of its span, or its last interrupt, until `until_ns`. */
static void add_idle_time(struct idle *idle, const struct span *span, int64_t until_ns)
{
    struct idle_cpu *cpu = vec_at(&idle->cpus, span->cpu);
    struct idle_time time = {max64(cpu->mark_ns, span->start_ns), until_ns};
    if (span->term != TERM_IDLE || time.start_ns >= time.end_ns)
        return;
    __auto_type times = &vec_at(&idle->attribution.cpus, span->cpu)->times;
    vec_push(times, time);
    cpu->mark_ns = until_ns;
    idle->items++;
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    struct idle *idle = (struct idle *)sink;
    struct span open = ledger_open_span(idle->report.context.ledger, span->cpu);
    add_idle_time(idle, &open, span->start_ns);
    struct idle_cpu *cpu = &idle->cpus.items[span->cpu];
    cpu->mark_ns = max64(cpu->mark_ns, span->end_ns);
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    struct idle *idle = (struct idle *)sink;
    add_idle_time(idle, span, span->end_ns);
    if (span->term == TERM_IDLE && scope_has_cpu(idle->report.context.scope, span->cpu))
        idle->idle_ns += span->end_ns - span->start_ns - span->irq_ns;
    /* What looked idle may have turned out unknown. */
    __auto_type times = &vec_at(&idle->attribution.cpus, span->cpu)->times;
    while (span->term == TERM_UNKNOWN && times->count &&
           times->items[times->count - 1].start_ns >= span->start_ns)
        times->count--;
}

static void add_open_spans(struct idle *idle, int64_t until_ns)
{
    const struct ledger *ledger = idle->report.context.ledger;
    for (int cpu = 0; cpu < ledger_cpu_limit(ledger); cpu++) {
        struct span open = ledger_open_span(ledger, cpu);
        add_idle_time(idle, &open, until_ns);
    }
    for (size_t slot = 0; slot < ledger_slots(ledger); slot++) {
        struct span spans[2];
        size_t count = ledger_open_waits(ledger, slot, spans);
        for (const struct span *span = spans; span < spans + count && span->start_ns < until_ns;
             span++)
            add_claimant(idle, span,
                         &(struct past_span){span->start_ns, span->end_ns,
                                             thread_history_place(idle->thread_history, span)},
                         true);
    }
}

static void settle(struct idle *idle, int64_t until_ns)
{
    struct map verdicts = {0};
    vec_each (idle_waiter, &idle->attribution.idle_waiters) {
        const struct place *place = idle_waiter->past.place;
        if (place->reason != REASON_CONDITION)
            continue;
        struct map_entry *verdict = map_put(&verdicts, place->index);
        if (!verdict->number)
            verdict->number = place_reason(place) == REASON_LOCK ? CAUSE_LOCK : CAUSE_NO_WORK;
        idle_waiter->cause = (enum cause)verdict->number;
    }
    map_free(&verdicts);
    idle_attribution_settle(&idle->attribution, until_ns);
    thread_history_hold(idle->thread_history, until_ns);
    idle->items = 0;
}

/* At a slice's end the ledger has booked all that it has told, so its open spans are the rest. */
static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct idle *idle = (struct idle *)sink;
    if (idle->items < ROUND_ITEMS + ledger_slots(idle->report.context.ledger) || !episode->ended)
        return;
    add_open_spans(idle, idle->round_ns);
    settle(idle, idle->round_ns);
    idle->round_ns = episode->end_ns;
}

/* A site that looked like a lock for a while, and was not. */
static void dismiss_false_locks(struct link *root)
{
    for (struct link *link = root->children; link; link = link->sibling) {
        if (place_reason(link->place) != REASON_LOCK) {
            root->ns -= link->ns;
            link->ns = 0;
        }
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct cause_row *a = left;
    const struct cause_row *b = right;
    return a->idle_ns != b->idle_ns ? compare64(b->idle_ns, a->idle_ns)
                                    : compare64(a->code, b->code);
}

static void finish(struct report *report, const struct period *period)
{
    static const char *const names[CAUSES] = {"quota",  "queued-elsewhere", "lock",   "io",
                                              "memory", "wake-latency",     "no-work"};
    struct idle *idle = (struct idle *)report;
    settle(idle, period->end_ns);
    idle_attribution_free(&idle->attribution);
    dismiss_false_locks(idle->roots[CAUSE_LOCK]);

    int64_t left_ns = idle->idle_ns;
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        const struct link *root = idle->roots[cause];
        int64_t idle_ns = cause == CAUSE_NO_WORK ? left_ns : min64(left_ns, root->ns);
        link_list_largest(link_largest_child(root), root->ns, &idle->chains[cause]);
        idle->causes[cause] = (struct cause_row){
            .cause = names[cause],
            .idle_ns = idle_ns,
            .forbidden_ns =
                cause == CAUSE_ELSEWHERE && (idle->forbidden_ns || !idle->affinity_unknown)
                    ? min64(idle_ns, idle->forbidden_ns)
                    : NO_VALUE,
            .share = ratio(idle_ns, idle->idle_ns),
            .cpus = ratio(idle_ns, period->end_ns - period->start_ns),
            .chain = TABLE("chain", link_columns, &idle->chains[cause]),
            .code = cause,
            .root = root,
        };
        left_ns -= idle_ns;
        if (idle_ns)
            vec_push(&idle->rows, idle->causes[cause]);
    }
    vec_sort(&idle->rows, compare_rows);
    report->tables[0] = TABLE("causes", idle_columns, &idle->rows);
    report->tables[0].has_nested = true;
}

static void release(struct report *report)
{
    struct idle *idle = (struct idle *)report;
    map_each (entry, &idle->owed)
        free(entry->pointer);
    map_free(&idle->owed);
    for (enum cause cause = 0; cause < CAUSES; cause++)
        vec_free(&idle->chains[cause]);
    idle_attribution_free(&idle->attribution);
    vec_free(&idle->cpus);
    vec_free(&idle->rows);
    thread_history_destroy(idle->own_thread_history);
}

struct report *idle_report_create(const struct analysis_context *context,
                                  struct thread_history *thread_history)
{
    static const struct report prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_thread_span,
                 .irq_span = on_irq,
                 .episode = on_episode,
                 .unwanted_episodes = ~(1U << EPISODE_SLICE)},
        .finish = finish,
        .release = release,
    };
    struct thread_history *own_thread_history =
        thread_history ? NULL : thread_history_create(context, false);
    struct idle *idle = report_create(sizeof(*idle), &prototype, context);
    idle->own_thread_history = own_thread_history;
    idle->thread_history = thread_history ? thread_history : own_thread_history;
    idle->attribution =
        (struct idle_attribution){.grant = grant, .user = idle, .done_ns = context->start_ns};
    idle->round_ns = context->start_ns;
    thread_history_hold(idle->thread_history, context->start_ns);
    for (enum cause cause = 0; cause < CAUSES; cause++)
        idle->roots[cause] = chains_add_root(thread_history_chains(idle->thread_history));
    return &idle->report;
}

const struct cause_row *idle_cause(const struct report *report, enum cause cause)
{
    return &((const struct idle *)report)->causes[cause];
}

int64_t idle_elsewhere_ns(const struct report *report, int64_t cpu)
{
    const struct idle *idle = (const struct idle *)report;
    return (size_t)cpu < idle->cpus.count ? idle->cpus.items[cpu].elsewhere_ns : 0;
}
