/* The kernel's own counters: each step between two readings, set beside what the ledger saw. */
#include "ledger/state.h"

/* Fills in the ledger's side of a reading and moves the mark. False for a first reading. */
static bool step(struct stand *mark, struct stand now, struct reading *reading)
{
    bool had_mark = mark->set;
    reading->end_ns = now.time_ns;
    reading->span_ns = now.time_ns - mark->time_ns;
    reading->true_ns = now.true_ns - mark->true_ns;
    reading->unknown_ns = now.unknown_ns - mark->unknown_ns;
    *mark = now;
    mark->set = true;
    return had_mark;
}

static void read_cpu(struct ledger *ledger, struct cpu *cpu)
{
    int64_t now_ns = ledger->now_ns;
    int64_t unknown_ns = cpu->unknown_ns +
                         (cpu_term(cpu) == TERM_UNKNOWN ? now_ns - cpu->since_ns - cpu->irq_ns : 0);
    struct stand now = {.time_ns = now_ns,
                        .true_ns = now_ns - cpu_idle_ns(cpu, now_ns) - unknown_ns,
                        .unknown_ns = unknown_ns};
    struct reading reading = {.cpu = cpu->id, .frequency_khz = cpu->frequency_khz};
    for (int i = 0; i < PROCSTAT_COUNTERS; i++) {
        int64_t step_ns = cpu->counters[i] - cpu->marked_counters[i];
        cpu->marked_counters[i] = cpu->counters[i];
        reading.columns_ns += step_ns;
        reading.claimed_ns += i <= COUNTER_SOFTIRQ ? step_ns : 0;
        reading.irq_ns += i == COUNTER_IRQ || i == COUNTER_SOFTIRQ ? step_ns : 0;
        reading.steal_ns += i == COUNTER_STEAL ? step_ns : 0;
    }
    if (step(&cpu->mark, now, &reading))
        EMIT(ledger, reading, &reading);
}

static struct stand task_totals(const struct ledger *ledger, const struct task *task)
{
    int64_t open_ns = ledger->now_ns - task->since_ns;
    return (struct stand){
        .time_ns = ledger->now_ns,
        .true_ns = task->on_cpu_ns + (task->phase == PHASE_RUNNING ? open_ns : 0),
        .unknown_ns = task->unknown_ns + (task->phase == PHASE_UNKNOWN ? open_ns : 0),
    };
}

static void read_thread(struct ledger *ledger, struct task *task, int64_t counter_ns)
{
    struct annex *annex = thread_table_extras(task);
    struct reading reading = {
        .cpu = -1, .thread = &task->thread, .claimed_ns = counter_ns - annex->counter_ns};
    /* A reading from /proc can be stamped before the thread's own last one, taken at its exit. */
    if (annex->mark.set && reading.claimed_ns < 0)
        return;
    annex->counter_ns = counter_ns;
    if (step(&annex->mark, task_totals(ledger, task), &reading))
        EMIT(ledger, reading, &reading);
}

void reading_feed(struct ledger *ledger, const struct event *event)
{
    if (event->flags == COUNTER_THREAD_CPU) {
        struct task *task = thread_table_find(ledger, event->tid);
        if (task)
            read_thread(ledger, task, event->value);
    } else if (event->flags == COUNTER_FREQUENCY_KHZ) {
        cpu_get(ledger, event->cpu)->frequency_khz = event->value;
    } else if (event->flags < PROCSTAT_COUNTERS) {
        struct cpu *cpu = cpu_get(ledger, event->cpu);
        cpu->counters[event->flags] = event->value;
        if (event->flags == COUNTER_STEAL)
            read_cpu(ledger, cpu);
    }
}

int64_t ledger_unread_ns(const struct ledger *ledger, const struct thread *thread)
{
    const struct task *task = (const struct task *)thread;
    struct stand now = task_totals(ledger, task);
    struct stand mark = task->annex ? task->annex->mark : (struct stand){0};
    bool may_have_run = task->phase == PHASE_RUNNING || now.unknown_ns != mark.unknown_ns;
    return max64(now.true_ns - mark.true_ns, may_have_run);
}
