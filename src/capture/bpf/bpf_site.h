/* The BPF side of a wait site: the system call, what it waits on, and the user stack's depth. */
#pragma once

#include <linux/magic.h>

#include "capture/bpf/bpf_arch.h"
#include "capture/bpf/bpf_emit.h"
#include "capture/futex.h"
#include "event/codes.h"

/* A stack pointer further than this from both tops is on a stack that the program made itself. */
#define DEEPEST_BYTES (1 << 20)

/* Folders and mounts. */
#define MOST_PATH_STEPS 24

#define MODE_TYPE_SHIFT 12
#define TYPE_FIFO 1
#define TYPE_FOLDER 4
#define TYPE_REGULAR 8
#define TYPE_SOCKET 12

#define CONTROL_BLOCK_BYTES 4096
/* In glibc's pthread_mutex_t. */
#define MUTEX_KIND_OFFSET 16
#define MUTEX_KIND_SHARED 0x80

/* glibc and musl keep a thread's control block just above its stack. */
static __always_inline __u32 site_depth(struct task_struct *task, const struct user_state *user)
{
    __u64 of_thread = user->tls - user->sp;
    __u64 of_main = task->mm->start_stack - user->sp;
    __u64 depth = of_thread < of_main ? of_thread : of_main;
    return depth < DEEPEST_BYTES ? depth : 0;
}

/* The futex that pthread_join waits on for this thread, in its control block. In glibc that is the
 * word that the kernel clears at its exit; musl has the kernel clear a global lock instead. */
static __always_inline __u64 site_join_word(struct task_struct *task)
{
    __u64 cleared = (__u64)BPF_CORE_READ(task, clear_child_tid);
    __u64 block = arch_thread_pointer(task);
    bool is_in_block = cleared - block + CONTROL_BLOCK_BYTES < 2ULL * CONTROL_BLOCK_BYTES;
    return is_in_block || !cleared ? cleared : block + MUSL_DETACH_STATE;
}

/* Only the current task's memory can be read. */
static __always_inline bool site_is_shared_mutex(struct task_struct *task, __u64 address)
{
    __u32 kind = 0;
    if (task->pid == current_tid())
        bpf_probe_read_user(&kind, sizeof(kind), (void *)(address + MUTEX_KIND_OFFSET));
    return (kind & ~0x303U) == MUTEX_KIND_SHARED; /* the rest is its type, and lock elision */
}

/* A file system with a disk or a server behind it registers a backing device. An overlay has none
 * of its own. */
static __always_inline __u8 site_describe_file(struct inode *inode, __u8 type)
{
    if (type != TYPE_REGULAR && type != TYPE_FOLDER)
        return type;
    struct super_block *system = BPF_CORE_READ(inode, i_sb);
    bool is_stored = BPF_CORE_READ(system, s_bdi, dev) ||
                     BPF_CORE_READ(system, s_magic) == OVERLAYFS_SUPER_MAGIC;
    return is_stored ? type : type | FILE_IS_VIRTUAL;
}

/* The file that it opens, or the folder in which it looks; 0 outside a walk along the path. */
static __always_inline __u8 site_find_path(struct task_struct *task)
{
    struct inode *inode = BPF_CORE_READ(task, nameidata, path.dentry, d_inode);
    return site_describe_file(inode, BPF_CORE_READ(inode, i_mode) >> MODE_TYPE_SHIFT);
}

/* A slot of the table has no type that the verifier knows, so it takes a cast or a probe read;
 * those are the dearest part of a switch's hook. */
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
        struct inode *inode = file->f_inode;
        return site_describe_file(inode, inode->i_mode >> MODE_TYPE_SHIFT);
    }
    struct file *file = NULL;
    bpf_probe_read_kernel(&file, sizeof(void *), slot);
    user->file = file;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    return site_describe_file(inode, BPF_CORE_READ(inode, i_mode) >> MODE_TYPE_SHIFT);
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
    site->depth = user->depth = site_depth(task, user);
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
        if (RARELY(futex_may_be_atomic(site->detail, user->arguments[2])) &&
            !site_is_shared_mutex(task, site->address))
            site->detail &= ~FUTEX_IS_MUTEX;
    } else if (argument == ARGUMENT_FILE) {
        site->detail = site_find_file(task, user, may_cast);
    } else if (RARELY(argument == ARGUMENT_PATH)) {
        site->detail = site_find_path(task);
    } else if (RARELY(argument == ARGUMENT_SETS)) {
        site->detail = (__u32)user->arguments[0] ? 0 : SETS_ARE_EMPTY;
    }
}

static __always_inline bool site_has_named_file(const struct site *site,
                                                const struct user_state *user)
{
    return user->file && site->detail && site->detail != TYPE_FIFO && site->detail != TYPE_SOCKET;
}

/* The path from the root of its mount namespace, as d_path() gives it, which no scheduler hook may
 * call. By the time that /proc could be asked, the file may be closed. */
static __always_inline void site_read_file(const struct user_state *user,
                                           struct file_record *record)
{
    struct file *file = user->file;
    struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    struct mount *mount =
        (void *)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
    struct dentry *root = BPF_CORE_READ(mount, mnt.mnt_root);
    record->length = 0;
    record->is_cut = false;
#pragma nounroll
    for (int step = 0; step < MOST_PATH_STEPS; step++) {
        if (dentry == root) {
            struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
            if (parent == mount)
                return;
            dentry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = parent;
            root = BPF_CORE_READ(mount, mnt.mnt_root);
            continue;
        }
        /* Read anew, so that the verifier need not follow each sum. */
        __u64 at = *(volatile __u32 *)&record->length;
        if (at >= FILE_NAME_BYTES)
            break;
        long size = bpf_probe_read_kernel_str(record->names + at, FILE_NAME_BYTES,
                                              BPF_CORE_READ(dentry, d_name.name));
        if (size <= 0)
            break;
        record->length = at + size;
        struct dentry *folder = BPF_CORE_READ(dentry, d_parent);
        if (folder == dentry)
            return; /* it is in no folder, as a memfd */
        dentry = folder;
    }
    record->is_cut = true;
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
