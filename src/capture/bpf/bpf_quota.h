/* The BPF side of cgroup quotas. No tracepoint tells of throttling, but each group's run queue
 * keeps the time that it has been throttled. That is read where a thread starts to wait and where
 * it stops, and the reader takes the difference. A queue that was never throttled costs no record.
 */
#pragma once

#include "capture/bpf/bpf_emit.h"
#include "event/codes.h"

#define QUEUE_HAS(field) bpf_core_field_exists(((struct cfs_rq *)0)->field)

/* Then a thread runs on in a throttled queue until it returns to user space, and is marked. */
static __always_inline bool quota_is_by_task(void)
{
    return bpf_core_field_exists(((struct task_struct *)0)->throttled);
}

/* A real-time task points to a queue too, and is not subject to it. */
static __always_inline bool quota_has_history(struct task_struct *task)
{
    if (!QUEUE_HAS(throttle_count) || task->prio < FIRST_FAIR_PRIORITY)
        return false;
    struct cfs_rq *queue = task->se.cfs_rq;
    if (QUEUE_HAS(throttled_clock_self_time))
        return queue->throttle_count || queue->throttled_clock_self_time;
    if (QUEUE_HAS(throttled_clock_pelt_time))
        return queue->throttle_count || queue->throttled_clock_pelt_time;
    return queue->throttle_count || queue->throttled_clock_task_time;
}

static __always_inline bool quota_holds(struct task_struct *task)
{
    if (quota_is_by_task())
        return task->throttled;
    return quota_has_history(task) && task->se.cfs_rq->throttle_count;
}

/* Whether a wait that starts now can be throttled. */
static __always_inline bool quota_is_due(struct task_struct *task)
{
    return quota_is_by_task() ? task->throttled : quota_has_history(task);
}

/* With the episode that is open. The clocks are the run queue's own, so only differences count. */
static __always_inline __u64 quota_total_ns(struct cfs_rq *queue)
{
    if (!QUEUE_HAS(throttle_count))
        return 0;
    struct rq *rq = BPF_CORE_READ(queue, rq);
    if (QUEUE_HAS(throttled_clock_self_time)) {
        __u64 start = BPF_CORE_READ(queue, throttled_clock_self);
        return BPF_CORE_READ(queue, throttled_clock_self_time) +
               (start ? BPF_CORE_READ(rq, clock) - start : 0);
    }
    bool open = BPF_CORE_READ(queue, throttle_count);
    if (QUEUE_HAS(throttled_clock_pelt_time))
        return BPF_CORE_READ(queue, throttled_clock_pelt_time) +
               (open ? BPF_CORE_READ(rq, clock_pelt) - BPF_CORE_READ(rq, lost_idle_time) -
                           BPF_CORE_READ(queue, throttled_clock_pelt)
                     : 0);
    return BPF_CORE_READ(queue, throttled_clock_task_time) +
           (open ? BPF_CORE_READ(rq, clock_task) - BPF_CORE_READ(queue, throttled_clock_task) : 0);
}

static __always_inline void quota_open(struct task_struct *task)
{
    if (!settings.skips_clocks && RARELY(quota_is_due(task)))
        emit_value(RECORD_QUOTA, task->pid, quota_holds(task) ? QUOTA_OPEN_HELD : QUOTA_OPEN,
                   quota_total_ns(task->se.cfs_rq));
}

static __always_inline void quota_close(struct task_struct *task)
{
    if (!settings.skips_clocks && RARELY(quota_has_history(task)))
        emit_value(RECORD_QUOTA, task->pid, quota_is_by_task() ? QUOTA_CLOSE_IF_OPEN : QUOTA_CLOSE,
                   quota_total_ns(task->se.cfs_rq));
}

/* The task still points to its old queue. A marked task is not moved, so this is for older kernels.
 */
static __always_inline void quota_move(struct task_struct *task, __u32 cpu)
{
    struct cfs_rq *queue = NULL;
    if (settings.skips_clocks || quota_is_by_task() || !QUEUE_HAS(throttle_count) ||
        task->prio < FIRST_FAIR_PRIORITY)
        return;
    bpf_probe_read_kernel(&queue, sizeof(void *),
                          BPF_CORE_READ(task, sched_task_group, cfs_rq) + cpu);
    __u64 total_ns = quota_total_ns(queue);
    bool held = BPF_CORE_READ(queue, throttle_count);
    if (total_ns || held)
        emit_value(RECORD_QUOTA, task->pid, held ? QUOTA_OPEN_HELD : QUOTA_OPEN, total_ns);
}
