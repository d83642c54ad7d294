/* A profiler's marks. The ledger books nothing by them: it adds what it knows, and passes them on.
 */
#include "ledger/state.h"

static bool is_in_softirq(const struct cpu *cpu)
{
    return cpu && cpu->depth && cpu->frames[0].irq->class == IRQ_SOFT;
}

/* perf gives a task outside our pid namespace the idle task's id. */
static struct task *find_task(const struct ledger *ledger, const struct event *event)
{
    const struct cpu *cpu =
        event->tid || event->flags & MARK_NO_CPU ? NULL : cpu_find(ledger, event->cpu);
    return cpu && cpu->task && cpu->task->thread.tid > TID_OUTSIDE
               ? cpu->task
               : thread_table_find(ledger, event->tid);
}

/* In a trace without interrupts, it is a sample that shows who is on the CPU. A counter's can come
 * in the middle of a switch, so it may only agree. */
static void witness(struct ledger *ledger, const struct event *event)
{
    const struct source_info *info = ledger->info;
    struct cpu *cpu = cpu_find(ledger, event->cpu);
    if (event->flags != MARK_SAMPLE || !cpu || !info->strict || info->sees & SEES_HARDIRQS ||
        !info->sampled_count || cpu->overflowing || cpu->depth)
        return;
    if (info->sampled->kind == SAMPLED_CLOCK && thread_table_find(ledger, event->tid))
        cpu_witness(ledger, cpu, event->tid);
    if (cpu_is_running(cpu, event->tid))
        cpu->edge_ns = ledger->now_ns;
}

/* Only so that an interval can start with what came before it. */
static void follow_records(struct ledger *ledger, struct task *task, const struct mark *mark)
{
    bool is_switch = mark->kind == MARK_IN || mark->kind == MARK_OUT;
    if (is_switch && mark->time_ns && (!mark->value || mark->cpu >= 0)) {
        ledger->marked.has_switches = true;
        ledger->marked.by_cpu |= mark->value == 1;
    }
    ledger->marked.has_samples |= mark->kind == MARK_SAMPLE;
    if (mark->cpu >= 0 && (mark->kind == MARK_THROTTLE || mark->kind == MARK_UNTHROTTLE))
        vec_at(&ledger->marked_cpus, mark->cpu)->is_throttled = mark->kind == MARK_THROTTLE;
    if (mark->cpu >= 0 && (mark->kind == MARK_FULL || mark->kind == MARK_ROOM))
        *vec_at(&ledger->marked_cpus, mark->cpu) =
            (struct marked_cpu){.is_full = mark->kind == MARK_FULL};
    if (mark->kind == MARK_LOST)
        ledger->marked_loss_ns = ledger->now_ns;
    if (task && (is_switch || mark->kind == MARK_SAMPLE || mark->kind == MARK_EXEC ||
                 mark->kind == MARK_EXIT)) {
        struct annex *annex = thread_table_extras(task);
        annex->marked_ns = mark->kind == MARK_OUT || mark->kind == MARK_EXIT ? 0 : mark->time_ns;
        annex->marked_cpu = mark->cpu;
    }
}

void mark_feed(struct ledger *ledger, const struct event *event)
{
    unsigned kind = event->flags & MARK_KIND_MASK;
    if (kind >= MARK_KINDS)
        return;
    witness(ledger, event);
    struct task *task = event->flags & MARK_NO_TID ? NULL : find_task(ledger, event);
    struct mark mark = {
        .time_ns = event->flags & MARK_NO_TIME ? 0 : ledger->now_ns,
        .value = event->value,
        .stack = event->stack,
        .thread = task ? &task->thread : NULL,
        .kind = kind,
        .tid = event->flags & MARK_NO_TID ? -1
               : task                     ? task->thread.tid
                                          : event->tid,
        .cpu = event->flags & MARK_NO_CPU ? -1 : event->cpu,
        .event = (size_t)event->current <= ledger->info->sampled_count ? event->current - 1 : -1,
        .was_running = task && task->phase == PHASE_RUNNING,
    };
    mark.in_softirq = is_in_softirq(cpu_find(ledger, mark.cpu));
    follow_records(ledger, task, &mark);
    if (kind == MARK_RATE)
        ledger->marked.rate = event->value;
    if (kind == MARK_SAMPLE && mark.cpu >= 0)
        *vec_at(&ledger->sampled_cpus, mark.cpu) = true;
    /* A member's samples are its leader's over again. */
    if (mark.event < 0 || !(ledger->info->sampled[mark.event].traits & TRAIT_MEMBER))
        ledger->tally.marks[kind]++;
    if (kind != MARK_SAMPLE || mark.event >= 0)
        EMIT(ledger, mark, &mark);
}

struct marked ledger_marked(const struct ledger *ledger)
{
    return ledger->marked;
}

struct marked_cpu ledger_marked_cpu(const struct ledger *ledger, int cpu)
{
    return (size_t)cpu < ledger->marked_cpus.count ? ledger->marked_cpus.items[cpu]
                                                   : (struct marked_cpu){0};
}

bool ledger_is_marked_in(const struct ledger *ledger, const struct thread *thread, int32_t *cpu)
{
    const struct task *task = (const struct task *)thread;
    *cpu = task->annex ? task->annex->marked_cpu : -1;
    return task->annex && task->annex->marked_ns > ledger->marked_loss_ns;
}

bool ledger_has_sampled_cpu(const struct ledger *ledger, int cpu)
{
    return (size_t)cpu < ledger->sampled_cpus.count && ledger->sampled_cpus.items[cpu];
}
