/* The queue on which a thread waits, and whether it could have left that unseen. For offcpu.c and
 * offcpu_wake.c. */
#pragma once

#include "ledger/state.h"

/* An idle CPU takes up a thread that is queued on it well within this. */
#define BRIEF_WAIT_NS MS

static inline int64_t idle_so_far_ns(const struct ledger *ledger, const struct task *task)
{
    const struct cpu *cpu = cpu_find(ledger, task->queue_cpu);
    return cpu ? cpu_idle_ns(cpu, ledger->now_ns) : 0;
}

static inline void queue_on(struct ledger *ledger, struct task *task, int cpu)
{
    task->queue_cpu = cpu;
    task->idle_mark_ns = idle_so_far_ns(ledger, task);
}

static inline bool queue_had_gap(const struct task *task, const struct cpu *queue)
{
    return queue && (queue->lost || queue->gap_ns > task->queued_ns);
}

/* Only a strict source tells of every thread when one CPU goes out of sight. */
static inline bool was_any_unseen(const struct ledger *ledger, int64_t since_ns)
{
    return !ledger->info->strict && (ledger->unseen_cpus || ledger->unseen_ns > since_ns);
}

static inline bool has_waited_long(const struct ledger *ledger, const struct task *task)
{
    return ledger->now_ns - task->queued_ns > BRIEF_WAIT_NS;
}

static inline bool is_held_with_cpu(const struct task *task)
{
    return task->throttled && task->thread.priority != DEADLINE_PRIORITY &&
           priority_is_realtime(task->thread.priority);
}
