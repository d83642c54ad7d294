/* The BPF side of timers: whether a wake-up is a timer's doing, and when that was due.
 *
 * An expiry writes no record. It notes its clock base, which names the timer for as long as the
 * callback runs; so nothing need hook the callback's end, and a skipped hook leaves nothing stale.
 */
#pragma once

#include "capture/bpf/bpf_realtime.h"
#include "capture/bpf/bpf_stack.h"

/* Since Linux 5.11. */
enum bpf_func_id___current { BPF_FUNC_get_current_task_btf___current = 1 };
#define HAS_CURRENT_HELPER \
    bpf_core_enum_value_exists(enum bpf_func_id___current, BPF_FUNC_get_current_task_btf___current)

static __always_inline void timer_note_expiry(struct hrtimer *timer)
{
    struct gate *gate = gate_here();
    if (gate && timer->is_soft) {
        gate->soft_timer_tid = current_tid();
        gate->soft_timers = (__u64)timer->base;
    } else if (gate) {
        gate->hard_timers = (__u64)timer->base;
    }
}

/* It forgets a base that has none, so that the next wake-up need not ask. */
static __always_inline struct hrtimer *timer_running_on(__u64 *noted)
{
    struct hrtimer_clock_base *base = (void *)*noted;
    struct hrtimer *timer = base ? BPF_CORE_READ(base, running) : NULL;
    if (!timer)
        *noted = 0;
    return timer;
}

/* A brief burst of a real-time thread falls between two samples. But the timer of a thread that it
 * holds back lands right in it. */
static __always_inline void timer_send_interrupted(void *context, struct task_struct *woken)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct site site = {0};
    struct user_state user = {0};
    if (!realtime_is(task) || task->prio > woken->prio)
        return;
    site_read(task, TASK_RUNNABLE, &site, &user, false);
    if (site.call != CALL_KERNEL)
        stack_send(context, task, stack_place_under_timer(), &site, &user, false);
}

/* False, with nothing sent, unless a timer wakes it. On PREEMPT_RT other threads can run in the
 * middle of a softirq's timer. */
static __always_inline bool timer_send_waking(void *context, struct task_struct *woken, __u32 waker)
{
    struct gate *gate = gate_here();
    if (!gate || USUALLY(!(gate->hard_timers | gate->soft_timers)))
        return false;
    struct hrtimer *timer = timer_running_on(&gate->hard_timers);
    enum waker_context where = timer ? WAKER_HARDIRQ : WAKER_SOFTIRQ;
    if (!timer)
        timer = timer_running_on(&gate->soft_timers);
    if (!timer || (where == WAKER_SOFTIRQ && waker != gate->soft_timer_tid))
        return false;

    if (HAS_CURRENT_HELPER && settings.stacks != STACKS_NONE && where == WAKER_HARDIRQ)
        timer_send_interrupted(context, woken);
    struct timer_record *record = begin(sizeof(*record), RECORD_TIMER, woken->pid, where, waker);
    if (record) {
        __s64 due_ns = BPF_CORE_READ(timer, _softexpires);
        record->slack_ns = BPF_CORE_READ(timer, node.expires) - due_ns;
        record->due_ns = due_ns - BPF_CORE_READ(timer, base, offset);
        record->waker_pid = bpf_get_current_pid_tgid() >> 32;
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    }
    return true;
}
