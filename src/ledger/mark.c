/* A profiler's marks. The ledger books nothing by them: it adds what it knows, and passes them on.
 */
#include "ledger/state.h"

static bool is_in_softirq(const struct cpu *cpu)
{
    return cpu && cpu->depth && cpu->frames[0].irq->class == IRQ_SOFT;
}

/* perf gives a task outside our pid namespace the idle task's id. */
static const struct task *find_task(const struct ledger *ledger, const struct event *event)
{
    const struct cpu *cpu =
        event->tid || event->flags & MARK_NO_CPU ? NULL : cpu_find(ledger, event->cpu);
    return cpu && cpu->task && cpu->task->thread.tid > TID_OUTSIDE
               ? cpu->task
               : roster_find(ledger, event->tid);
}

void mark_feed(struct ledger *ledger, const struct event *event)
{
    unsigned kind = event->flags & MARK_KIND_MASK;
    if (kind >= MARK_KINDS)
        return;
    const struct task *task = event->flags & MARK_NO_TID ? NULL : find_task(ledger, event);
    struct mark mark = {
        .time_ns = event->flags & MARK_NO_TIME ? 0 : ledger->now_ns,
        .value = event->value,
        .stack = event->name,
        .thread = task ? &task->thread : NULL,
        .kind = kind,
        .tid = event->flags & MARK_NO_TID ? -1
               : task                     ? task->thread.tid
                                          : event->tid,
        .cpu = event->flags & MARK_NO_CPU ? -1 : event->cpu,
        .event = (size_t)event->current <= ledger->info->sampled_count ? event->current - 1 : -1,
        .was_running = task && task->phase == PHASE_RUNNING,
    };
    struct cpu *cpu = cpu_find(ledger, mark.cpu);
    mark.in_softirq = is_in_softirq(cpu);
    /* In a trace without interrupts, it is a sample that vouches for the task so far. */
    if (kind == MARK_SAMPLE && cpu && ledger->info->strict &&
        !(ledger->info->sees & SEES_HARDIRQS) && !cpu->depth && cpu_is_running(cpu, mark.tid))
        cpu->edge_ns = ledger->now_ns;
    if (kind == MARK_RATE)
        ledger->sample_rate = event->value;
    if (kind == MARK_SAMPLE && mark.cpu >= 0)
        *vec_at(&ledger->sampled_cpus, mark.cpu) = true;
    ledger->tally.marks[kind]++;
    if (kind != MARK_SAMPLE || mark.event >= 0)
        EMIT(ledger, mark, &mark);
}

double ledger_sample_hz(const struct ledger *ledger)
{
    return ratio(ledger->sample_rate, MARK_PARTS);
}

bool ledger_has_sampled_cpu(const struct ledger *ledger, int cpu)
{
    return (size_t)cpu < ledger->sampled_cpus.count && ledger->sampled_cpus.items[cpu];
}
