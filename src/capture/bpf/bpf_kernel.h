/* The few kernel types that the BPF programs read, and the differences between kernels.
 *
 * Only the names matter: libbpf finds each field's place in the running kernel's BTF. Declare no
 * __ksym, and prefer types that every kernel has: bpf_targets.h says why. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/bpf/bpf_record.h"

#define RELOCATED __attribute__((preserve_access_index))

/* They keep the usual path of a switch in one piece, which makes it cheaper. */
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* include/linux/sched.h. Modifier bits are common, so these are masks. */
#define KERNEL_TASK_UNINTERRUPTIBLE 0x1002 /* or TASK_RTLOCK_WAIT */
#define KERNEL_TASK_STOPPED_OR_TRACED 0xc
#define KERNEL_TASK_PARKED 0x40
#define KERNEL_TASK_DEAD 0x80
#define KERNEL_TASK_WAKING 0x200
#define KERNEL_TASK_NOLOAD 0x400
#define KERNEL_SIGKILL_BIT 0x100
#define KERNEL_PID_LEVELS 33

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct rt_rq {
    int rt_throttled;
} RELOCATED;

struct sched_rt_entity {
    struct rt_rq *rt_rq;
} RELOCATED;

struct hrtimer_clock_base {
    struct hrtimer *running;
    __s64 offset; /* of its clock from CLOCK_MONOTONIC */
} RELOCATED;

struct timerqueue_node {
    __s64 expires;
} RELOCATED;

struct hrtimer {
    struct timerqueue_node node;
    __s64 _softexpires;
    struct hrtimer_clock_base *base;
    __u8 is_soft;
} RELOCATED;

struct sched_dl_entity {
    unsigned int dl_throttled : 1, dl_yielded : 1;
    struct hrtimer dl_timer;
} RELOCATED;

struct rq {
    struct rt_rq rt;
    struct task_struct *curr;
    __u64 clock, clock_task, clock_pelt;
    unsigned long lost_idle_time;
} RELOCATED;

/* Each kernel has one of these three pairs of clocks, or two; bpf_quota.h tells them apart. */
struct cfs_rq {
    struct rq *rq;
    int throttle_count;
    __u64 throttled_clock_task, throttled_clock_task_time;
    __u64 throttled_clock_pelt, throttled_clock_pelt_time;
    __u64 throttled_clock_self, throttled_clock_self_time;
} RELOCATED;

struct task_group {
    struct cfs_rq **cfs_rq;
} RELOCATED;

struct sched_entity {
    __u64 sum_exec_runtime;
    struct cfs_rq *cfs_rq;
} RELOCATED;

struct mm_struct {
    unsigned long start_code, end_code, start_stack;
} RELOCATED;

struct signal_struct {
    struct {
        int counter;
    } live;
} RELOCATED;

struct sigpending {
    struct {
        unsigned long sig[1];
    } signal;
} RELOCATED;

struct backing_dev_info {
    void *dev;
} RELOCATED;

struct super_block {
    struct backing_dev_info *s_bdi;
    unsigned long s_magic;
} RELOCATED;

struct inode {
    struct super_block *i_sb;
    unsigned short i_mode;
} RELOCATED;

struct qstr {
    const unsigned char *name;
} RELOCATED;

struct dentry {
    struct qstr d_name;
    struct inode *d_inode;
    struct dentry *d_parent;
} RELOCATED;

struct vfsmount {
    struct dentry *mnt_root;
} RELOCATED;

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
} RELOCATED;

struct path {
    struct dentry *dentry;
    struct vfsmount *mnt;
} RELOCATED;

struct nameidata {
    struct path path;
} RELOCATED;

struct file {
    struct path f_path;
    struct inode *f_inode;
} RELOCATED;

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct thread_struct {
    unsigned long fsbase; /* x86-64 */
    struct {
        unsigned long tp_value; /* arm64 */
    } uw;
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
    struct sched_rt_entity rt;
    struct sched_dl_entity dl, *dl_server;
    struct raw_spinlock pi_lock;
    struct pid *thread_pid;
    struct css_set *cgroups;
    int prio, nr_cpus_allowed, on_cpu;
    unsigned int in_memstall : 1;
    bool throttled; /* since commit e1fad12dcb66, which throttles tasks, not queues */
    struct task_group *sched_task_group;
    void *stack;
    struct mm_struct *mm;
    struct files_struct *files;
    struct nameidata *nameidata;
    int *clear_child_tid;
    struct signal_struct *signal;
    struct sigpending pending;
    struct thread_struct thread;
} RELOCATED;

/* Before commit 2f064a59a11f (5.14). */
struct task_struct___old {
    long state;
} RELOCATED;

struct work_struct {
    void *func;
} RELOCATED;

struct bpf_iter_meta {
    void *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

struct irqaction {
    const char *name;
} RELOCATED;

struct callback_head {
    struct callback_head *next;
} RELOCATED;

/* Since commit a35b9af4ec2c (6.2). It costs no instruction, and gives a pointer that can be read
 * directly; a bad one reads as zeros. The verifier allows an unknown helper in dead code. */
static void *(*const bpf_rdonly_cast)(const void *address, __u32 type) = (void *)CAST_PLACEHOLDER;
const volatile bool kernel_can_cast = false;
#define KERNEL_CAST(address, type) ((type *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(type)))

/* Any type that starts with a pointer would do. */
static __always_inline void *kernel_word(const void *address)
{
    return KERNEL_CAST(address, struct callback_head)->next;
}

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

/* Probe reads give plain numbers. The verifier of 6.1 allows no such sums on a typed pointer. */
static __always_inline struct upid *pid_at_level(struct pid *pid, __u64 level)
{
    return (struct upid *)((char *)pid + bpf_core_field_offset(pid->numbers) +
                           level * bpf_core_type_size(struct upid));
}

static __always_inline unsigned int task_pid_namespace(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));
    return BPF_CORE_READ(innermost, ns, ns.inum);
}

/* As pid_nr_ns() does: 0 for a task outside the namespace that has this inode. */
static __always_inline __u32 task_local_tid(struct task_struct *task, unsigned int inode)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u64 levels = BPF_CORE_READ(pid, level);
    for (__u64 level = 1; level < KERNEL_PID_LEVELS && level <= levels; level++) {
        struct upid *number = pid_at_level(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == inode)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}
