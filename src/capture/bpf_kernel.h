/* The few kernel types that the BPF programs read, and the differences between kernels.
 *
 * Only the names matter: libbpf finds each field's place in the running kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

/* include/linux/sched.h. Modifier bits are common, so these are masks. */
#define KERNEL_TASK_UNINTERRUPTIBLE 0x1002 /* or TASK_RTLOCK_WAIT */
#define KERNEL_TASK_STOPPED_OR_TRACED 0xc
#define KERNEL_TASK_PARKED 0x40
#define KERNEL_TASK_DEAD 0x80
#define KERNEL_TASK_WAKING 0x200
#define KERNEL_TASK_NOLOAD 0x400

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct sched_entity {
    __u64 sum_exec_runtime;
} RELOCATED;

struct css_set {
    int nr_tasks;
} RELOCATED;

struct qspinlock {
    __u8 locked;
} RELOCATED;

struct raw_spinlock {
    struct qspinlock raw_lock;
} RELOCATED;

struct task_struct {
    unsigned int __state;
    int pid, tgid;
    char comm[16];
    unsigned int in_iowait : 1;
    struct sched_entity se;
    struct raw_spinlock pi_lock;
    struct pid *thread_pid;
    struct css_set *cgroups;
} RELOCATED;

/* Before commit 2f064a59a11f (5.14). */
struct task_struct___old {
    long state;
} RELOCATED;

struct irqaction {
    const char *name;
} RELOCATED;

static __always_inline unsigned int task_state(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return task->__state;
    return (unsigned int)((struct task_struct___old *)task)->state;
}

/* try_to_wake_up() holds pi_lock from before sched_waking until it has set TASK_WAKING or is done,
 * so the lock is read first. A kernel for one CPU has no such lock, and no such race. */
static __always_inline bool task_is_being_woken(struct task_struct *task)
{
    if (bpf_core_field_exists(task->pi_lock.raw_lock.locked) && task->pi_lock.raw_lock.locked)
        return true;
    asm volatile("" ::: "memory");
    return task_state(task) & KERNEL_TASK_WAKING;
}

static __always_inline unsigned int task_pid_namespace(struct task_struct *task)
{
    /* Probe reads give plain numbers. The verifier of 6.1 allows no such sums on a typed pointer.
     */
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u64 level = BPF_CORE_READ(pid, level);
    struct upid *innermost = (struct upid *)((char *)pid + bpf_core_field_offset(pid->numbers) +
                                             level * bpf_core_type_size(struct upid));
    return BPF_CORE_READ(innermost, ns, ns.inum);
}
