#include "analysis/stalls/stalls.h"

#include "analysis/stalls/turn_sites.h"
#include "base/memory.h"

#define MOST_IF_COMPLETE 4096
#define MOST_OTHERWISE 256
/* Unless a threshold is given, nobody minds less: in a periodic thread, and in any other. */
#define LEAST_PERIODIC_NS (50 * US)
#define LEAST_NS MS
#define LEAST_FOR_FINDING_NS (10 * MS)
/* A turn with more spans is a thread that has gone over to steady work. */
#define MOST_SPANS 65536
#define REVIEW_EVERY 256

/* A wake-up or a turn that has begun. */
struct timing {
    struct breakdown breakdown;
    int64_t limit_ns; /* past this length, it may be a stall */
    bool is_open;
};

struct account {
    struct timing timings[STALL_TURN + 1];
    struct thread_sites sites;
    const struct place *home;  /* that the open turn has left */
    bool is_leaving, is_cycle; /* the open wake-up is from there; a clock or a device began it */
    bool has_gap; /* in which the thread may have been home, so that its cycle says nothing */
    int64_t cycle_start_ns;
    struct stall wakeup; /* of the open turn, if it has parts */
    int64_t spans;       /* whose parts the open turn has taken */
    struct stalled_thread *thread;
};

struct stalls {
    struct analysis analysis;
    struct stalls_options options;
    struct turn_sites sites;
    struct part_finder finder;
    VEC(struct account *) accounts; /* by slot */
    struct stall_list list;
};

/* The habit may yet change, so this asks for half of what a stall takes in the end. */
static int64_t limit_of(const struct stalls *stalls, const struct stalled_thread *thread,
                        enum stall_kind kind)
{
    if (stalls->options.over_ns)
        return stalls->options.over_ns;
    bool is_complete = stalls->options.is_complete;
    int64_t usual_ns = habit_usual_ns(&thread->habits[kind]);
    int64_t period_ns = thread->cycles.period_ns;
    if (usual_ns == NO_VALUE)
        return is_complete ? LEAST_NS : INT64_MAX;
    if (!period_ns)
        return max64(STALL_FACTOR / 2 * usual_ns,
                     is_complete || thread->cycles.count ? LEAST_NS : LEAST_FOR_FINDING_NS);
    return is_complete ? min64(max64(STALL_FACTOR / 2 * usual_ns, LEAST_PERIODIC_NS), period_ns / 2)
                       : max64(period_ns / 2, LEAST_NS / 2);
}

static void review(const struct stalls *stalls, struct account *account)
{
    for (enum stall_kind kind = 0; kind <= STALL_TURN; kind++)
        account->timings[kind].limit_ns = limit_of(stalls, account->thread, kind);
}

__attribute__((noinline)) static struct account *add_account(struct stalls *stalls,
                                                             const struct thread *thread)
{
    struct account *account = *vec_at(&stalls->accounts, thread->slot) = NEW(struct account);
    account->thread = NEW(struct stalled_thread);
    account->thread->serial = thread->serial;
    review(stalls, account);
    return account;
}

/* A file may tell a thread's process only later. */
static bool may_be_in_scope(const struct stalls *stalls, const struct span *span)
{
    struct scope *scope = stalls->analysis.context.scope;
    return (!span->thread->process || scope_has_thread(scope, span->thread)) &&
           scope_has_cpu(scope, span->cpu >= 0 ? span->cpu : span->last_cpu);
}

static void begin(struct timing *timing, int64_t start_ns)
{
    timing->is_open = true;
    timing->breakdown.start_ns = timing->breakdown.told_ns = start_ns;
}

static bool is_long(const struct timing *timing, int64_t time_ns)
{
    return time_ns - timing->breakdown.start_ns > timing->limit_ns;
}

/* One that is shorter than those that have had to go would not be kept either. */
__attribute__((noinline)) static void take(struct stalls *stalls, struct timing *timing,
                                           const struct span *span, int64_t to_ns)
{
    struct breakdown *breakdown = &timing->breakdown;
    if (to_ns - breakdown->start_ns > stalls->list.floor_ns &&
        (breakdown->parts.count || may_be_in_scope(stalls, span)))
        parts_take(&stalls->finder, breakdown, span, to_ns);
}

/* It has no parts if it is none. */
__attribute__((noinline)) static struct stall
make_stall(struct stalls *stalls, struct account *account, struct timing *timing,
           enum stall_kind kind, const struct span *span, int64_t end_ns)
{
    struct breakdown *breakdown = &timing->breakdown;
    struct stall stall = {account->thread,
                          kind,
                          breakdown->start_ns,
                          end_ns - breakdown->start_ns,
                          kind == STALL_TURN || account->is_leaving ? account->home : NULL,
                          account->thread->habits[STALL_TURN].count};
    if (breakdown->parts.count)
        parts_take(&stalls->finder, breakdown, span, end_ns);
    else
        take(stalls, timing, span, end_ns);
    stall.is_in_cycle = stall.home && account->is_cycle;
    stall.parts = breakdown->parts;
    breakdown->parts = (part_list){0};
    return stall;
}

static void keep(struct stalls *stalls, struct stall *stall)
{
    if (stall->parts.count)
        stall_list_add(&stalls->list, *stall);
    stall->parts = (part_list){0};
}

static void end_wakeup(struct stalls *stalls, struct account *account, const struct span *span)
{
    struct timing *timing = &account->timings[STALL_WAKEUP];
    struct stalled_thread *thread = account->thread;
    int64_t ns = span->start_ns - timing->breakdown.start_ns;
    timing->is_open = false;
    habit_add(&thread->habits[STALL_WAKEUP], ns);
    if (ns > timing->limit_ns || timing->breakdown.parts.count) {
        struct stall stall =
            make_stall(stalls, account, timing, STALL_WAKEUP, span, span->start_ns);
        if (account->is_leaving)
            account->wakeup = stall;
        else
            keep(stalls, &stall);
    }
    if (account->is_leaving) {
        thread->worst_wakeup_ns = max64(thread->worst_wakeup_ns, account->has_gap ? 0 : ns);
        begin(&account->timings[STALL_TURN], span->start_ns);
        account->spans = 0;
    }
}

static void end_turn(struct stalls *stalls, struct account *account, const struct span *span)
{
    struct timing *timing = &account->timings[STALL_TURN];
    struct stalled_thread *thread = account->thread;
    int64_t ns = span->start_ns - timing->breakdown.start_ns;
    int64_t response_ns = account->has_gap ? 0 : span->start_ns - account->cycle_start_ns;
    timing->is_open = false;
    if (ns > timing->limit_ns || timing->breakdown.parts.count) {
        struct stall stall = make_stall(stalls, account, timing, STALL_TURN, span, span->start_ns);
        stall.response_ns = 2 * ns >= response_ns ? response_ns : 0;
        keep(stalls, &stall);
    }
    if (account->wakeup.parts.count) {
        account->wakeup.response_ns = 2 * ns < response_ns ? response_ns : 0;
        keep(stalls, &account->wakeup);
    }
    if (account->is_cycle)
        cycles_add(&thread->cycles, account->cycle_start_ns, response_ns);
    habit_add(&thread->habits[STALL_TURN], ns);
    thread->turns_ns += ns;
    thread->home_ns += span->end_ns - span->start_ns;
    uint64_t count = thread->habits[STALL_TURN].count;
    if (count % (count < REVIEW_EVERY ? LEAST_FOR_HABIT : REVIEW_EVERY) == 0)
        review(stalls, account);
}

static void begin_wakeup(struct account *account, const struct span *span, const struct place *home)
{
    const struct waker *waker = span->waker;
    struct timing *timing = &account->timings[STALL_WAKEUP];
    int64_t start_ns =
        waker->due_ns ? min64(max64(waker->due_ns, span->start_ns), span->end_ns) : span->end_ns;
    begin(timing, start_ns);
    timing->breakdown.woken_ns = span->end_ns;
    timing->breakdown.timer_cpu = span->last_cpu;
    timing->breakdown.waker = *waker;
    account->is_leaving = home;
    if (!home)
        return;
    account->home = home;
    account->cycle_start_ns = start_ns;
    account->has_gap = false;
    account->is_cycle = waker->due_ns || home->reason == REASON_TIMER || irq_is_timer(waker->irq) ||
                        priority_is_realtime(span->thread->priority);
}

/* With a threshold, a thread that never gets home has its long waits shown too. */
static void take_wait(struct stalls *stalls, struct account *account, const struct span *span)
{
    struct timing timing = {0};
    begin(&timing, span->start_ns);
    take(stalls, &timing, span, span->end_ns);
    if (timing.breakdown.parts.count)
        stall_list_add(&stalls->list, (struct stall){account->thread, STALL_WAIT, span->start_ns,
                                                     span->end_ns - span->start_ns,
                                                     .parts = timing.breakdown.parts});
}

static void give_up_turn(struct stalls *stalls, struct account *account)
{
    account->timings[STALL_TURN].is_open = false;
    parts_free(&account->timings[STALL_TURN].breakdown.parts);
    keep(stalls, &account->wakeup);
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct stalls *stalls = (struct stalls *)sink;
    uint32_t slot = span->thread->slot;
    struct account *account = slot < stalls->accounts.count && stalls->accounts.items[slot]
                                  ? stalls->accounts.items[slot]
                                  : add_account(stalls, span->thread);
    struct timing *wakeup = &account->timings[STALL_WAKEUP], *turn = &account->timings[STALL_TURN];
    bool is_blocked = span->term == TERM_BLOCKED;
    account->has_gap |= span->term == TERM_UNKNOWN;
    if (wakeup->is_open && (is_blocked || span->term == TERM_RUNNING))
        end_wakeup(stalls, account, span);
    else if (wakeup->is_open && is_long(wakeup, span->end_ns))
        take(stalls, wakeup, span, span->end_ns);

    const struct place *place =
        is_blocked ? thread_history_latest(stalls->finder.history)->place : NULL;
    const struct place *home =
        place && turn_sites_is_home(&stalls->sites, &account->sites, place, span) ? place : NULL;
    if (turn->is_open && home)
        end_turn(stalls, account, span);
    else if (turn->is_open && is_long(turn, span->end_ns) && account->spans++ < MOST_SPANS)
        take(stalls, turn, span, span->end_ns);
    else if (turn->is_open && account->spans > MOST_SPANS)
        give_up_turn(stalls, account);

    if (stalls->options.over_ns && span->end_ns - span->start_ns > stalls->options.over_ns &&
        !home && !wakeup->is_open && span->term != TERM_RUNNING && span->term != TERM_UNKNOWN &&
        (!is_blocked || !turn_sites_is_idle(&stalls->sites, place)))
        take_wait(stalls, account, span);
    if (span->waker && (home || stalls->options.is_complete))
        begin_wakeup(account, span, home);
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    cpu_log_span(&((struct stalls *)sink)->finder.log, span);
}

static void on_irq(struct sink *sink, const struct irq_span *span)
{
    cpu_log_irq(&((struct stalls *)sink)->finder.log, span);
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    cpu_log_mark(&((struct stalls *)sink)->finder.log, mark);
}

static void close_account(struct stalls *stalls, struct account *account)
{
    struct breakdown *wakeup = &account->timings[STALL_WAKEUP].breakdown;
    give_up_turn(stalls, account);
    keep(stalls, &(struct stall){account->thread, STALL_WAKEUP, wakeup->start_ns,
                                 wakeup->told_ns - wakeup->start_ns, .parts = wakeup->parts});
    stall_list_add_thread(&stalls->list, account->thread);
    vec_free(&account->sites.list);
    free(account);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct stalls *stalls = (struct stalls *)sink;
    struct account *account = *vec_at(&stalls->accounts, thread->slot);
    if (!account)
        return;

    account->thread->who = thread_identity(thread);
    account->thread->priority = thread->priority;
    account->thread->cgroup = thread_quota_cgroup(thread);
    account->thread->in_scope = scope_has_thread(stalls->analysis.context.scope, thread);
    close_account(stalls, account);
    stalls->accounts.items[thread->slot] = NULL;
}

static void release(struct analysis *analysis)
{
    struct stalls *stalls = (struct stalls *)analysis;
    vec_each (account, &stalls->accounts)
        if (*account)
            close_account(stalls, *account);
    vec_free(&stalls->accounts);
    vec_free(&stalls->sites.by_place);
    cpu_log_free(&stalls->finder.log);
    stall_list_free(&stalls->list);
}

struct analysis *stalls_create(const struct analysis_context *context,
                               const struct thread_history *thread_history,
                               const struct activity *activity, struct stalls_options options)
{
    static const struct analysis prototype = {
        .sink = {.cpu_span = on_cpu_span,
                 .thread_span = on_span,
                 .irq_span = on_irq,
                 .mark = on_mark,
                 .thread_done = on_done},
        .release = release,
    };
    struct stalls *stalls = analysis_create(sizeof(*stalls), &prototype, context);
    stalls->options = options;
    stalls->sites.activity = activity;
    stalls->finder =
        (struct part_finder){&stalls->analysis.context, thread_history, options.is_complete};
    cpu_log_init(&stalls->finder.log, context, options.is_complete);
    stalls->list.parts = PAGED(struct stall_part);
    stalls->list.over_ns = options.over_ns;
    stalls->list.most = options.is_complete ? MOST_IF_COMPLETE : MOST_OTHERWISE;
    return &stalls->analysis;
}

const struct stall_list *stalls_finish(struct analysis *analysis, const struct graph *graph)
{
    struct stall_list *list = &((struct stalls *)analysis)->list;
    stall_list_finish(list, graph);
    return list;
}
