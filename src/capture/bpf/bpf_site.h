/* The BPF side of a wait site: the system call, what it waits on, and the user stack's depth. */
#pragma once

#include "capture/bpf/bpf_arch.h"
#include "capture/bpf/bpf_emit.h"
#include "capture/futex.h"
#include "event/codes.h"

/* A stack pointer further than this from both tops is on a stack that the program made itself. */
#define DEEPEST_BYTES (1 << 20)

#define MODE_TYPE_SHIFT 12
#define TYPE_FIFO 1
#define TYPE_SOCKET 12

/* glibc and musl keep a thread's control block just above its stack. */
static __always_inline __u32 site_depth(struct task_struct *task, const struct user_state *user)
{
    __u64 of_thread = user->tls - user->sp;
    __u64 of_main = task->mm->start_stack - user->sp;
    __u64 depth = of_thread < of_main ? of_thread : of_main;
    return depth < DEEPEST_BYTES ? depth : 0;
}

/* Returns the type bits of its mode. A slot of the table has no type that the verifier knows, so it
 * takes a cast or a probe read; those are the dearest part of a switch's hook. */
static __always_inline __u8 site_find_file(struct task_struct *task, struct user_state *user,
                                           bool may_cast)
{
    struct fdtable *table = task->files->fdt;
    __u32 fd = user->arguments[0];
    if (fd >= table->max_fds)
        return 0;
    void *slot = table->fd + fd;
    if (may_cast && kernel_can_cast) {
        struct file *file = user->file = KERNEL_CAST(kernel_word(slot), struct file);
        return file->f_inode->i_mode >> MODE_TYPE_SHIFT;
    }
    struct file *file = NULL;
    bpf_probe_read_kernel(&file, sizeof(void *), slot);
    user->file = file;
    return BPF_CORE_READ(file, f_inode, i_mode) >> MODE_TYPE_SHIFT;
}

static __always_inline void site_read(struct task_struct *task, enum task_state state,
                                      struct site *site, struct user_state *user, bool may_cast)
{
    site->pid = task->tgid;
    site->priority = task->prio + 1;
    site->cpus_allowed = task->nr_cpus_allowed;
    site->call = CALL_KERNEL;
    if (!task->mm || (state == TASK_RUNNABLE && settings.stacks == STACKS_NONE))
        return;
    user->regs = arch_registers(task);
    arch_read_call(task, user->regs, user);
    if (!user->sp)
        return; /* as for io_uring's workers */
    site->depth = site_depth(task, user);
    site->call = user->call == CALL_FOREIGN || user->call >= CALL_LIMIT ? CALL_FOREIGN
                 : user->call < 0                                       ? CALL_NONE
                                                                        : user->call;
    if (state == TASK_RUNNABLE)
        return;
    if (bpf_core_field_exists(task->in_memstall))
        site->short_of_memory = BPF_CORE_READ_BITFIELD(task, in_memstall); // NOLINT(*-core.*)

    __u8 argument =
        site->call < 0 ? ARGUMENT_OTHER : settings.call_arguments[(__u64)user->call % CALL_LIMIT];
    if (argument == ARGUMENT_FUTEX) {
        site->address = user->arguments[0];
        site->detail =
            futex_detail(user->arguments[0], user->arguments[1], user->arguments[2], user->sp);
    } else if (argument == ARGUMENT_FILE) {
        site->detail = site_find_file(task, user, may_cast);
    }
}

static __always_inline bool site_has_named_file(const struct site *site, enum task_state state)
{
    return state != TASK_RUNNABLE && !site->address && site->detail && site->detail != TYPE_FIFO &&
           site->detail != TYPE_SOCKET;
}

static __always_inline void site_read_file(const struct user_state *user,
                                           struct file_record *record)
{
    struct file *file = user->file;
    record->fd = (__s32)user->arguments[0];
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    record->inode = BPF_CORE_READ(inode, i_ino);
    record->generation = BPF_CORE_READ(inode, i_generation);
    record->device = BPF_CORE_READ(inode, i_sb, s_dev);
    bpf_probe_read_kernel_str(record->name, sizeof(record->name),
                              BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

static __always_inline void site_send_file(struct task_struct *task, const struct user_state *user)
{
    void *ring = ring_for_extras(sizeof(struct file_record));
    struct file_record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;
    if (record) {
        label(&record->head, RECORD_FILE, task->pid, 0, 0);
        site_read_file(user, record);
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    }
}
