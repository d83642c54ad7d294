// SPDX-License-Identifier: MIT OR GPL-2.0
/* The kernel side: each hook copies a few fields into its CPU's ring. It keeps no state about
 * tasks, and wakes only a reader that dozes; a wake-up is itself an interrupt to record. */
#include "capture/bpf/bpf_chain.h"
#include "capture/bpf/bpf_quota.h"
#include "capture/bpf/bpf_realtime.h"
#include "capture/bpf/bpf_shortcut.h"
#include "capture/bpf/bpf_stack.h"
#include "capture/bpf/bpf_timer.h"
#include "event/codes.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline int finish_task(struct task_record *record, struct task_struct *task,
                                       const char *comm, __u64 value)
{
    if (record) {
        record->value = value;
        record->pid = (__u32)task->tgid;
        record->is_last = task->signal->live.counter == 0;
        record->local_tid =
            settings.pid_namespace ? task_local_tid(task, settings.pid_namespace) : 0;
        bpf_probe_read_kernel_str(record->comm, sizeof(record->comm), comm);
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    }
    return 0;
}

static __always_inline enum task_state kind_of_sleep(struct task_struct *task, unsigned int state)
{
    if (state & (KERNEL_TASK_NOLOAD | KERNEL_TASK_PARKED))
        return TASK_PARKED;
    /* The analyzer does not know that the macro's switch covers every size of field. */
    if (BPF_CORE_READ_BITFIELD(task, in_iowait)) // NOLINT(clang-analyzer-core.*)
        return TASK_IOWAIT;
    if (state & KERNEL_TASK_STOPPED_OR_TRACED)
        return TASK_STOPPED;
    return state & KERNEL_TASK_UNINTERRUPTIBLE ? TASK_UNINTERRUPTIBLE : TASK_SLEEPING;
}

/* Returns whether it came with a stack. */
static __always_inline bool depart(void *context, struct task_struct *prev,
                                   struct task_struct *next, __u32 detail, struct chain_place place)
{
    struct site site = {0};
    struct user_state user = {0};
    enum task_state state = detail & TASK_STATE_MASK;
    site_read(prev, state, &site, &user, true);
    if (RARELY(site_has_named_file(&site, &user)))
        site_send_file(prev, &user);
    if (RARELY(place.position) && !chain_is_lock(place.lock, site.address))
        site.depth = place.position | SITE_IS_POSITION;
    bool has_stack = settings.stacks != STACKS_NONE &&
                     stack_send(context, prev, stack_place(state, &site, next), &site, &user, true);
    if (USUALLY(shortcut_try(RECORD_DEPARTURE, next->pid, detail, prev->pid, &site)))
        return has_stack;
    struct departure_record *record =
        begin(sizeof(*record), RECORD_DEPARTURE, next->pid, detail, prev->pid);
    if (record) {
        record->site = site;
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    }
    return has_stack;
}

/* It has left the CPU in that way, and not to sleep. */
static __always_inline void start_wait_for_cpu(struct task_struct *prev, __u32 detail)
{
    if (!realtime_is(prev))
        quota_open(prev);
    else if (detail != TASK_SLEEPING)
        realtime_open(prev, detail & SWITCH_THROTTLED);
    else if (!settings.skips_wakeups)
        deadline_tell_timer(prev, RECORD_YIELD, 0);
}

/* The task's live state decides whether it blocked. The tracepoint's fourth argument is missing
 * before 5.18, and until commit 8feb053d5319 it shows a sleep that a pending signal called off. */
SEC("tp_btf/sched_switch")
int on_switch(__u64 *args)
{
    bool preempt = args[0];
    struct task_struct *prev = (void *)args[1];
    struct task_struct *next = (void *)args[2];
    unsigned int state = preempt ? 0 : task_state(prev);
    struct chain_place place =
        settings.stacks != STACKS_NONE ? chain_locate(args, prev, state) : (struct chain_place){0};
    quota_close(next);
    realtime_close(next);
    if (RARELY(state & KERNEL_TASK_DEAD))
        return finish_task(
            begin(sizeof(struct task_record), RECORD_LAST_SWITCH, next->pid, TASK_DEAD, prev->pid),
            prev, prev->comm, prev->se.sum_exec_runtime);
    if (prev->pid == 0)
        return shortcut_emit(RECORD_SWITCH, next->pid, TASK_RUNNABLE, 0);

    /* The reader's /proc has no name for a task outside its pid namespace. */
    if (settings.pid_namespace && !task_local_tid(prev, settings.pid_namespace))
        finish_task(begin(sizeof(struct task_record), RECORD_RENAME, prev->pid, 0, 0), prev,
                    prev->comm, 0);
    if (settings.skips_states)
        return shortcut_emit(RECORD_SWITCH, next->pid, state ? TASK_SLEEPING : TASK_RUNNABLE,
                             prev->pid);

    __u32 detail = TASK_RUNNABLE;
    if (state)
        detail = kind_of_sleep(prev, state) |
                 (!settings.skips_wakeups && task_is_being_woken(prev) ? SWITCH_WAKE_UNDER_WAY : 0);
    else if (realtime_is(prev) && deadline_has_yielded(prev))
        detail = TASK_SLEEPING;
    else if (realtime_is(prev) ? realtime_is_stopped(prev, next) : quota_holds(prev))
        detail |= SWITCH_THROTTLED;
    bool has_stack = false;
    /* A real-time thread's site has its priority, on which the meaning of its waits depends. */
    if (settings.skips_sites && !realtime_is(prev))
        shortcut_emit(RECORD_SWITCH, next->pid, detail, prev->pid);
    else
        has_stack = depart(args, prev, next, detail, place);
    if (!state)
        start_wait_for_cpu(prev, detail);
    if (RARELY(has_stack))
        chain_follow_switch(args, prev);
    return 0;
}

/* These two are attached to nothing: the hook above goes on in them. */
SEC("tp_btf/sched_switch")
int locate_chain(__u64 *args)
{
    chain_find_place(args, (void *)args[1]);
    return 0;
}

SEC("tp_btf/sched_switch")
int copy_chain(__u64 *args)
{
    chain_send_for_switch();
    return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *args)
{
    struct task_struct *task = (void *)args[0];
    __u32 tid = task->pid;
    __u32 waker = current_tid();
    /* Woken on the CPU where it runs, it never went to sleep. Only then can interrupts be on. */
    if (tid != waker) {
        bool is_killed = task->pending.signal.sig[0] & KERNEL_SIGKILL_BIT;
        if (is_killed || settings.skips_timers || !timer_send_waking(args, task, waker))
            shortcut_emit(RECORD_WAKING, tid, is_killed ? WAKER_KILL : 0, waker);
        if (realtime_is(task))
            realtime_open(task, realtime_holds(task));
        else
            quota_open(task);
    }
    return 0;
}

SEC("tp_btf/hrtimer_expire_entry")
int on_timer(__u64 *args)
{
    timer_note_expiry((void *)args[0]);
    return 0;
}

SEC("tp_btf/sched_wakeup_new")
int on_wakeup_new(__u64 *args)
{
    struct task_struct *task = (void *)args[0];
    emit(RECORD_WAKEUP_NEW, task->pid, 0, current_tid());
    quota_open(task);
    return 0;
}

SEC("tp_btf/sched_migrate_task")
int on_migrate(__u64 *args)
{
    struct task_struct *task = (void *)args[0];
    if (!quota_is_by_task())
        quota_close(task);
    emit(RECORD_MIGRATE, task->pid, 0, (__u32)args[1]);
    quota_move(task, (__u32)args[1]);
    return 0;
}

/* Unlike sched_process_fork, this also fires for io_uring's and vhost's workers. */
SEC("tp_btf/task_newtask")
int on_fork(__u64 *args)
{
    struct task_struct *child = (void *)args[0];
    struct task_struct *parent = (void *)bpf_get_current_task();
    __u32 pidns = task_pid_namespace(child);
    bool regrouped = bpf_core_field_exists(child->cgroups) &&
                     BPF_CORE_READ(child, cgroups) != BPF_CORE_READ(parent, cgroups);
    struct task_record *record =
        begin(sizeof(*record), RECORD_FORK, child->pid, regrouped, current_tid());
    if (record)
        record->join_word = child->pid == child->tgid ? 0 : site_join_word(child);
    return finish_task(record, child, child->comm, pidns);
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *args)
{
    struct task_struct *task = (void *)args[0];
    return emit(RECORD_EXEC, task->pid, 0, (__u32)args[1]);
}

SEC("tp_btf/sched_process_exit")
int on_task_exit(__u64 *args)
{
    struct task_struct *task = (void *)args[0];
    return emit(RECORD_EXIT, task->pid, 0, 0);
}

SEC("tp_btf/task_rename")
int on_rename(__u64 *args)
{
    struct task_struct *task = (void *)args[0];
    return finish_task(begin(sizeof(struct task_record), RECORD_RENAME, task->pid, 0, 0), task,
                       (const char *)args[1], 0);
}

SEC("tp_btf/irq_handler_entry")
int on_irq_entry(__u64 *args)
{
    struct irqaction *action = (void *)args[1];
    struct irq_record *record =
        begin(sizeof(*record), RECORD_DEVICE_IRQ, current_tid(), 0, (__u32)args[0]);
    if (record) {
        bpf_probe_read_kernel_str(record->name, sizeof(record->name), action->name);
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    }
    return 0;
}

SEC("tp_btf/irq_handler_exit")
int on_irq_exit(__u64 *args)
{
    return emit(RECORD_IRQ_EXIT, 0, IRQ_DEVICE, 0);
}

SEC("tp_btf/softirq_entry")
int on_soft_entry(__u64 *args)
{
    return emit(RECORD_SOFTIRQ, current_tid(), 0, (__u32)args[0]);
}

SEC("tp_btf/softirq_exit")
int on_soft_exit(__u64 *args)
{
    return emit(RECORD_IRQ_EXIT, 0, IRQ_SOFT, 0);
}

SEC("tp_btf/workqueue_execute_start")
int on_work(__u64 *args)
{
    struct work_struct *work = (void *)args[0];
    return emit_value(RECORD_WORK, current_tid(), 0, (__u64)BPF_CORE_READ(work, func));
}

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct sleeper_record);
} sleeper SEC(".maps");

/* Part of a task snapshot: what a switch-out would have told about a thread that has had none. */
SEC("iter/task")
int list_sleepers(struct bpf_iter__task *context)
{
    __u32 zero = 0;
    struct task_struct *task = context->task;
    struct sleeper_record *record = bpf_map_lookup_elem(&sleeper, &zero);
    if (!task || !record)
        return 0;
    unsigned int raw_state = task_state(task);
    enum task_state state = raw_state ? kind_of_sleep(task, raw_state) : TASK_RUNNABLE;
    struct site site = {0};
    struct user_state user = {0};
    site_read(task, state, &site, &user, false);
    label(&record->departure.head, RECORD_DEPARTURE, task->pid, state, 0);
    record->departure.site = site;
    record->local_tid = settings.pid_namespace ? task_local_tid(task, settings.pid_namespace) : 0;
    record->join_word = site_join_word(task);
    record->file.length = 0;
    if (site_has_named_file(&site, &user))
        site_read_file(&user, &record->file);
    if (realtime_is(task)) {
        record->is_throttled = !raw_state && realtime_holds(task);
        record->throttled_ns = record->is_throttled ? bpf_ktime_get_ns() : 0;
    } else {
        record->is_throttled = !raw_state && quota_holds(task);
        record->throttled_ns = quota_is_due(task) ? quota_total_ns(task->se.cfs_rq) : 0;
    }
    long size = raw_state && settings.stacks != STACKS_NONE
                    ? bpf_get_task_stack(task, record->frames, sizeof(record->frames), 0)
                    : 0;
    record->kernel_count = size > 0 ? size / sizeof(__u64) : 0;
    record->stack_start = user.sp / STACK_PAGE_BYTES * STACK_PAGE_BYTES;
    record->thread_pointer = user.tls;
    record->pages = stack_pages(&site, &user);
    if (record->pages && user.regs)
        arch_read_registers(user.regs, record->registers);
    bpf_seq_write(context->meta->seq, record, sizeof(*record));
    return 0;
}

/* Attached to the profiler's events, once an interpreter is known. The sample goes on as usual. */
SEC("perf_event")
int on_sample(void *context)
{
    chain_send_for_sample(context);
    return 1;
}

/* The rest are plain raw tracepoints, which load whether or not the kernel has them. */

SEC("raw_tp")
int on_regroup(__u64 *args)
{
    struct task_struct *task = (void *)args[2];
    __u32 tid = settings.pid_namespace ? task_local_tid(task, settings.pid_namespace)
                                       : BPF_CORE_READ(task, pid);
    return emit(RECORD_REGROUP, tid, (bool)args[3], 0);
}

#define VECTOR_PROGRAM(name) \
    SEC("raw_tp") \
    int name##_entry(__u64 *args) \
    { \
        return emit(RECORD_VECTOR, current_tid(), VECTOR_##name, (__u32)args[0]); \
    }
FOR_EACH_VECTOR(VECTOR_PROGRAM)

/* Vectors do not nest, so one program can serve all their exits without being skipped. */
SEC("raw_tp")
int on_vector_exit(__u64 *args)
{
    return emit(RECORD_IRQ_EXIT, 0, IRQ_VECTOR, 0);
}

/* Attached to nothing. The reader runs it on a CPU to open the gate and learn who is there. */
SEC("raw_tp")
int open_gate(__u64 *args)
{
    struct gate *gate = gate_here();
    if (gate)
        gate->closed_ns = 0;
    return emit(RECORD_RESUME, current_tid(), 0, 0);
}
