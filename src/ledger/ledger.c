/* Hands each event to the part that knows it, and handles what touches every CPU and thread at
 * once: gaps and the ends of intervals. */
#include "base/memory.h"
#include "base/units.h"
#include "ledger/state.h"

#define PREFETCH_AHEAD 16

struct ledger *ledger_create(const struct source_info *info)
{
    struct ledger *ledger = NEW(struct ledger);
    ledger->info = info;
    ledger->snapshot_ns = NO_VALUE;
    ledger->gap_ns = ledger->unseen_ns = NO_VALUE;
    return ledger;
}

static void detach_all(struct ledger *ledger)
{
#define DETACH(function) vec_free(&ledger->hearers.function);
    SINK_FUNCTIONS(DETACH)
    for (enum episode_kind kind = 0; kind < EPISODE_KINDS; kind++)
        vec_free(&ledger->episode_hearers[kind]);
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    saved_abandon(ledger);
    thread_table_free(ledger);
    vec_each (cpu, &ledger->cpus)
        free(*cpu);
    vec_each (irq, &ledger->irqs)
        free(*irq);
    vec_free(&ledger->cpus);
    vec_free(&ledger->waiters);
    vec_free(&ledger->irqs);
    vec_free(&ledger->sampled_cpus);
    vec_free(&ledger->marked_cpus);
    detach_all(ledger);
    map_free(&ledger->irqs_by_key);
    free(ledger);
}

static void set_overflowing(struct ledger *ledger, struct cpu *cpu, bool overflowing)
{
    ledger->overflows += overflowing - cpu->overflowing;
    cpu->overflowing = overflowing;
}

static void feed_gap(struct ledger *ledger, const struct event *event)
{
    ledger->tally.lost_events += event->value;
    if (event->flags == GAP_UNPLACED)
        return;
    if (event->flags == GAP_PARTIAL) {
        ledger->tally.is_partial = true;
        vec_each (waiter, &ledger->waiters)
            if ((*waiter)->phase != PHASE_RUNNING)
                offcpu_doubt(ledger, *waiter);
        return;
    }
    if (event->flags == GAP_SWITCH) {
        cpu_contradict(ledger, cpu_get(ledger, event->cpu));
        return;
    }
    ledger->tally.gaps += event->flags != GAP_OFFLINE;
    if (event->flags == GAP_ALL) {
        offcpu_forget_all(ledger);
        vec_each (cpu, &ledger->cpus) {
            if (*cpu) {
                cpu_lose(ledger, *cpu, ledger->now_ns);
                set_overflowing(ledger, *cpu, false);
            }
        }
        return;
    }

    struct cpu *cpu = cpu_get(ledger, event->cpu);
    if (event->flags == GAP_OVERFLOW) {
        offcpu_forget_all(ledger);
        cpu_lose(ledger, cpu, ledger->now_ns);
        set_overflowing(ledger, cpu, true);
    } else {
        cpu_lose(ledger, cpu, cpu->heard_ns);
        cpu->lost = event->flags != GAP_OFFLINE;
    }
}

static void pass_goroutines(struct ledger *ledger, const struct event *event)
{
    const struct task *task = thread_table_find(ledger, event->tid);
    if (!task || !task->thread.process)
        return;
    struct goroutine_sample sample = {ledger->now_ns, event->value,   event->stack,
                                      &task->thread,  event->current, event->flags};
    EMIT(ledger, goroutines, &sample);
}

/* What began before the window did not begin inside it. But a saved state knows when it did. */
static void open_window(struct ledger *ledger)
{
    ledger->floor_ns = ledger->now_ns;
    if (ledger->is_resumed)
        return;
    vec_each (cpu, &ledger->cpus) {
        if (*cpu) {
            (*cpu)->slice_whole = false;
            (*cpu)->busy_ns = NO_VALUE;
        }
    }
    vec_each (task, &ledger->tasks)
        if (*task)
            (*task)->off_whole = (*task)->wait_whole = false;
}

static inline struct cpu *cpu_of(struct ledger *ledger, const struct event *event)
{
    struct cpu *cpu = cpu_find(ledger, event->cpu);
    return USUALLY(cpu) ? cpu : cpu_get(ledger, event->cpu);
}

static inline struct cpu *heard_from(struct ledger *ledger, const struct event *event)
{
    struct cpu *cpu = cpu_of(ledger, event);
    cpu->heard_ns = ledger->now_ns;
    return cpu;
}

__attribute__((noinline)) static void feed_other(struct ledger *ledger, const struct event *event)
{
    ledger->tally.events[event->kind]++;
    switch (event->kind) {
    case EVENT_WINDOW:
        open_window(ledger);
        break;
    case EVENT_WAKEUP:
    case EVENT_WAKEUP_NEW:
        offcpu_wake(ledger, cpu_of(ledger, event), event);
        break;
    case EVENT_MIGRATE:
        heard_from(ledger, event);
        offcpu_migrate(ledger, event);
        break;
    case EVENT_IRQ_ENTRY:
        irq_enter(ledger, heard_from(ledger, event), event);
        break;
    case EVENT_IRQ_EXIT:
        irq_exit(ledger, heard_from(ledger, event), event);
        break;
    case EVENT_RUNNING:
        cpu_witness(ledger, heard_from(ledger, event), event->tid);
        break;
    case EVENT_GAP:
        feed_gap(ledger, event);
        break;
    case EVENT_RESUME:
        set_overflowing(ledger, heard_from(ledger, event), false);
        break;
    case EVENT_COUNTER:
        reading_feed(ledger, event);
        break;
    case EVENT_GOROUTINES:
        pass_goroutines(ledger, event);
        break;
    case EVENT_MARK:
        mark_feed(ledger, event);
        break;
    case EVENT_SAVED:
    case EVENT_SAVED_STACK:
        saved_feed(ledger, event);
        break;
    default:
        thread_table_feed(ledger, event);
        break;
    }
}

static inline void feed(struct ledger *ledger, const struct event *event)
{
    enum event_kind kind = event->kind;
    if (RARELY(event->time_ns < ledger->now_ns))
        ledger->tally.oddities[ODDITY_LATE_EVENTS]++;
    else
        ledger->now_ns = event->time_ns;

    if (kind == EVENT_SWITCH) {
        ledger->tally.events[EVENT_SWITCH]++;
        cpu_switch(ledger, cpu_of(ledger, event), event);
    } else if (kind == EVENT_WAKING) {
        ledger->tally.events[EVENT_WAKING]++;
        offcpu_wake(ledger, cpu_of(ledger, event), event);
    } else {
        feed_other(ledger, event);
    }
}

void ledger_feed(struct ledger *ledger, const struct event *event)
{
    feed(ledger, event);
}

/* Flat, so that no registers are saved and restored between events. */
__attribute__((flatten)) size_t
ledger_feed_before(struct ledger *ledger, const struct event *events, size_t count, int64_t edge_ns)
{
    const struct event *event = events;
    for (; event < events + count && event->time_ns < edge_ns && event->kind != EVENT_WINDOW;
         event++) {
        /* Another CPU has just written them. */
        if (events + count - event > PREFETCH_AHEAD)
            __builtin_prefetch(event + PREFETCH_AHEAD);
        feed(ledger, event);
    }
    return (size_t)(event - events);
}

/* Slots are reused, so their number is the most threads that were ever alive at once. */
bool ledger_check_limits(const struct ledger *ledger, struct error *error)
{
    return ledger->tasks.count <= EVENT_MAX_THREADS ||
           error_set(error,
                     "this trace has more than %s threads alive at once, which is cpuwhy's limit",
                     units_count(EVENT_MAX_THREADS).text);
}

void ledger_advance(struct ledger *ledger, int64_t time_ns)
{
    ledger->now_ns = max64(ledger->now_ns, time_ns);
}

void ledger_attach(struct ledger *ledger, struct sink *sink)
{
#define ENLIST(function) \
    if (sink->function) \
        vec_push(&ledger->hearers.function, sink);
    SINK_FUNCTIONS(ENLIST)
    for (enum episode_kind kind = 0; sink->episode && kind < EPISODE_KINDS; kind++)
        if (!(sink->unwanted_episodes >> kind & 1))
            vec_push(&ledger->episode_hearers[kind], sink);
}

struct tally ledger_cut(struct ledger *ledger, int64_t time_ns)
{
    ledger->now_ns = max64(ledger->now_ns, time_ns);
    vec_each (cpu, &ledger->cpus)
        if (*cpu)
            cpu_cut(ledger, *cpu);
    vec_each (task, &ledger->tasks)
        if (*task && (*task)->phase != PHASE_RUNNING)
            offcpu_cut(ledger, *task);
    ledger->cutting = true;
    vec_each (task, &ledger->tasks)
        if (*task)
            EMIT(ledger, thread_done, &(*task)->thread);
    ledger->cutting = false;

    struct tally tally = ledger->tally;
    ledger->tally = (struct tally){0};
    detach_all(ledger);
    ledger->floor_ns = ledger->now_ns;
    return tally;
}

bool ledger_is_cutting(const struct ledger *ledger)
{
    return ledger->cutting;
}

const char *ledger_oddity_name(enum oddity oddity)
{
    static const char *const names[ODDITIES] = {
        [ODDITY_MISSED_SWITCHES] = "missed_switches", [ODDITY_MISSED_WAKEUPS] = "missed_wakeups",
        [ODDITY_STALE_WAKEUPS] = "stale_wakeups",     [ODDITY_MISSED_EXITS] = "missed_exits",
        [ODDITY_UNPAIRED_IRQS] = "unpaired_irqs",     [ODDITY_LATE_EVENTS] = "late_events",
    };
    return names[oddity];
}
