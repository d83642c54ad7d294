#include "tracepoint/timer_table.h"

#include "base/memory.h"
#include "base/util.h"

/* Most timers are cancelled and never heard of again, so a start takes the place of an older one.
 */
#define STARTED_SLOTS 16384
/* Where no exit tells of a callback's end: how soon it gets to its wake-up. */
#define CALLBACK_NS (50 * US)

struct started_timer {
    int64_t id, start_ns; /* the time is 0 once it has expired */
    struct timer_times times;
};

struct expiry {
    int64_t id, entry_ns;
    int64_t due_ns, slack_ns; /* the first is 0 if unknown */
    int32_t owner;
    enum waker_context context;
    bool is_open;
};

struct timer_cpu {
    struct expiry soft, other; /* a hardirq's can come in the middle of a softirq's */
    /* The kernel reads its clock once for all the timers that are due. The first of them to expire
     * is the closest to that moment. */
    int64_t reading_ns, read_at_ns;
};

static bool enter(struct timer_table *table, struct timer_cpu *cpu, const struct tracepoint *point,
                  int32_t owner)
{
    struct started_timer *timer = &table->started[point->number % STARTED_SLOTS];
    struct expiry *expiry = point->context == WAKER_SOFTIRQ ? &cpu->soft : &cpu->other;
    if (cpu->reading_ns != point->timer.at_ns) {
        cpu->reading_ns = point->timer.at_ns;
        cpu->read_at_ns = point->time_ns;
    }
    *expiry = (struct expiry){point->number, point->time_ns, .owner = owner,
                              .context = point->context, .is_open = true};
    if (timer->id != point->number)
        return false;
    if (timer->start_ns > table->loss_ns && timer->times.at_ns <= cpu->reading_ns) {
        expiry->due_ns = cpu->read_at_ns - (cpu->reading_ns - timer->times.at_ns);
        expiry->slack_ns = timer->times.slack_ns;
    }
    timer->start_ns = 0;
    return expiry->due_ns > 0;
}

bool timer_table_feed(struct timer_table *table, const struct tracepoint *point, int32_t owner)
{
    if (point->timer.at_ns < 0 || point->number < 0)
        return false;
    if (!table->started)
        table->started = memory_zeroed(STARTED_SLOTS, sizeof(*table->started));
    struct timer_cpu *cpu = vec_at(&table->cpus, point->cpu);
    if (point->kind == TRACEPOINT_TIMER_ENTRY)
        return enter(table, cpu, point, owner);
    if (point->kind == TRACEPOINT_TIMER_START) {
        table->started[point->number % STARTED_SLOTS] =
            (struct started_timer){point->number, point->time_ns, point->timer};
    } else {
        table->has_exits = true;
        cpu->other.is_open = false;
        cpu->soft.is_open &= cpu->soft.id != point->number;
    }
    return false;
}

void timer_table_lose(struct timer_table *table, int64_t time_ns)
{
    table->loss_ns = max64(table->loss_ns, time_ns);
    table->cpus.count = 0;
}

void timer_table_explain(struct timer_table *table, struct event waking, event_list *out)
{
    if (waking.cpu >= table->cpus.count)
        return;
    struct timer_cpu *cpu = &table->cpus.items[waking.cpu];
    struct expiry *expiry = waking.flags == WAKER_SOFTIRQ ? &cpu->soft : &cpu->other;
    if (!expiry->is_open || expiry->context != waking.flags || expiry->owner != waking.current)
        return;
    expiry->is_open = table->has_exits;
    if (!table->has_exits && waking.time_ns - expiry->entry_ns > CALLBACK_NS)
        return;
    struct event timer = {.time_ns = waking.time_ns,
                          .tid = waking.tid,
                          .cpu = waking.cpu,
                          .kind = EVENT_TIMER,
                          .flags = expiry == &cpu->soft ? WAKER_SOFTIRQ : WAKER_HARDIRQ};
    if (event_set_timer(&timer, expiry->due_ns, expiry->slack_ns))
        vec_push(out, timer);
}

void timer_table_free(struct timer_table *table)
{
    free(table->started);
    vec_free(&table->cpus);
    *table = (struct timer_table){0};
}
