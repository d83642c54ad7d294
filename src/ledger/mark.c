/* A profiler's marks. The ledger books nothing by them: it adds what it knows, and passes them on.
 */
#include "ledger/state.h"

static bool is_in_softirq(const struct cpu *cpu)
{
    return cpu && cpu->depth && cpu->frames[0].irq->class == IRQ_SOFT;
}

void mark_feed(struct ledger *ledger, const struct event *event)
{
    unsigned kind = event->flags & MARK_KIND_MASK;
    if (kind >= MARK_KINDS)
        return;
    const struct task *task = event->flags & MARK_NO_TID ? NULL : roster_find(ledger, event->tid);
    struct mark mark = {
        .time_ns = event->flags & MARK_NO_TIME ? 0 : ledger->now_ns,
        .value = event->value,
        .stack = event->name,
        .thread = task ? &task->thread : NULL,
        .kind = kind,
        .tid = event->flags & MARK_NO_TID ? -1 : event->tid,
        .cpu = event->flags & MARK_NO_CPU ? -1 : event->cpu,
        .event = (size_t)event->current <= ledger->info->sampled_count ? event->current - 1 : -1,
        .was_running = task && task->phase == PHASE_RUNNING,
    };
    mark.in_softirq = is_in_softirq(cpu_find(ledger, mark.cpu));
    if (kind == MARK_RATE)
        ledger->sample_rate = event->value;
    ledger->tally.marks[kind]++;
    if (kind != MARK_SAMPLE || mark.event >= 0)
        EMIT(ledger, mark, &mark);
}

double ledger_sample_hz(const struct ledger *ledger)
{
    return ratio(ledger->sample_rate, MARK_PARTS);
}
