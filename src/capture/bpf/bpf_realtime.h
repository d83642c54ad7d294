/* The BPF side of the limits on deadline and real-time tasks. As with a quota, a task that is held
 * stays runnable, and nothing wakes it. Other tasks cost only a look at their priority. */
#pragma once

#include "capture/bpf/bpf_emit.h"
#include "event/codes.h"

// NOLINTBEGIN(clang-analyzer-core.*): it does not know that the macro covers every size of field
static __always_inline bool deadline_holds(struct task_struct *task)
{
    struct sched_dl_entity *entity = &task->dl;
    return BPF_CORE_READ_BITFIELD(entity, dl_throttled);
}

/* It has given up the rest of its period, which is how such a task waits for the next. */
static __always_inline bool deadline_has_yielded(struct task_struct *task)
{
    struct sched_dl_entity *entity = &task->dl;
    return task->prio < 0 && deadline_holds(task) && BPF_CORE_READ_BITFIELD(entity, dl_yielded);
}
// NOLINTEND(clang-analyzer-core.*)

/* The timer that gives it new runtime keeps its time after it has fired. */
static __always_inline void deadline_tell_timer(struct task_struct *task, enum record_type type,
                                                __u32 detail)
{
    emit_value(type, task->pid, detail, task->dl.dl_timer._softexpires);
}

/* Linux 6.12 replaced the limit on all real-time tasks with a deadline server that runs the others
 * for a while. A CPU's stopper has the highest priority, and is subject to neither. */
static __always_inline bool realtime_queue_is_held(struct task_struct *task)
{
    if (!bpf_core_field_exists(task->se.cfs_rq->rq) || (task->prio == 0 && !task->mm))
        return false;
    struct rq *rq = task->se.cfs_rq->rq;
    if (bpf_core_field_exists(rq->rt.rt_throttled) && rq->rt.rt_throttled)
        return true;
    if (bpf_core_field_exists(task->rt.rt_rq) && task->rt.rt_rq->rt_throttled)
        return true;
    return bpf_core_field_exists(task->dl_server) && BPF_CORE_READ(rq, curr, dl_server);
}

static __always_inline bool realtime_is(struct task_struct *task)
{
    return RARELY(task->prio < FIRST_FAIR_PRIORITY);
}

static __always_inline bool realtime_holds(struct task_struct *task)
{
    return task->prio < 0 ? deadline_holds(task) : realtime_queue_is_held(task);
}

/* Whatever the kernel's means, only a limit makes a real-time task give way to an ordinary one. */
static __always_inline bool realtime_is_stopped(struct task_struct *prev, struct task_struct *next)
{
    return prev->prio < 0 ? deadline_holds(prev) : !realtime_is(next);
}

/* A deadline task is held from here until its timer, which a wake-up may be about to set. A
 * real-time one is held until the ledger sees one of its CPU's run again. */
static __always_inline void realtime_open(struct task_struct *task, bool is_held)
{
    if (!settings.skips_clocks && (is_held || task->prio < 0))
        emit_value(RECORD_QUOTA, task->pid, is_held ? QUOTA_OPEN_HELD : QUOTA_OPEN,
                   bpf_ktime_get_ns());
}

static __always_inline void realtime_close(struct task_struct *task)
{
    if (!settings.skips_clocks && RARELY(task->prio < 0))
        deadline_tell_timer(task, RECORD_QUOTA, QUOTA_CLOSE_IF_OPEN);
}
