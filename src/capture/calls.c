#include "capture/calls.h"

#include <dirent.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "base/util.h"

#ifndef SYS_sync_file_range /* 32-bit ARM's takes its arguments in another order */
#define SYS_sync_file_range SYS_sync_file_range2
#endif

struct call {
    const char *name;
    enum reason asleep;          /* the reason if a signal could wake it */
    enum reason uninterruptible; /* and if not */
    enum call_argument argument;
};

#define CALL(name, asleep, uninterruptible, argument) \
    [SYS_##name] = {#name, REASON_##asleep, REASON_##uninterruptible, ARGUMENT_##argument}
#define WAITS(name, reason) CALL(name, reason, reason, OTHER)
/* For these three, the kind of file has the last word where it is known. */
#define ON_FILE(name) CALL(name, IO, IO, FILE)
#define ON_PATH(name) CALL(name, IO, IO, PATH)
#define OPENS(name) CALL(name, OTHER, OTHER, PATH)
#define ON_MEMORY(name) CALL(name, OTHER, MEMORY, OTHER)

/* clang-format off */
static const struct call calls[CALL_LIMIT] = {
    ON_FILE(read), ON_FILE(write), ON_FILE(readv), ON_FILE(writev), ON_FILE(pread64),
    ON_FILE(pwrite64), ON_FILE(preadv), ON_FILE(pwritev), ON_FILE(preadv2), ON_FILE(pwritev2),
    /* These have two files, and nothing tells which of them is the slow one. */
    CALL(sendfile, NET, IO, OTHER), CALL(splice, PIPE, IO, OTHER), WAITS(tee, PIPE),
    WAITS(vmsplice, PIPE), WAITS(copy_file_range, IO),
    ON_FILE(getdents64), ON_FILE(ftruncate), ON_FILE(fallocate), ON_FILE(readahead),
    ON_FILE(fstat), ON_FILE(fstatfs), ON_FILE(lseek), ON_FILE(fchmod), ON_FILE(fchown),
    ON_FILE(fgetxattr), ON_FILE(fsetxattr), ON_FILE(flistxattr), ON_FILE(fremovexattr),
    ON_FILE(fchdir), ON_FILE(fsync), ON_FILE(fdatasync), ON_FILE(sync_file_range), ON_FILE(syncfs),
    WAITS(sync, IO), WAITS(msync, IO), WAITS(io_submit, IO),
    CALL(ioctl, OTHER, OTHER, FILE), CALL(flock, LOCK, LOCK, FILE), CALL(fcntl, LOCK, OTHER, FILE),
    OPENS(openat), OPENS(openat2), OPENS(execve), ON_PATH(statx), ON_PATH(unlinkat), ON_PATH(mkdirat),
    ON_PATH(renameat2), ON_PATH(linkat), ON_PATH(readlinkat), ON_PATH(faccessat), ON_PATH(truncate),
    ON_PATH(faccessat2), ON_PATH(symlinkat), ON_PATH(mknodat), ON_PATH(fchmodat), ON_PATH(fchownat),
    ON_PATH(utimensat), ON_PATH(statfs), ON_PATH(chdir), ON_PATH(getxattr), ON_PATH(lgetxattr),
    ON_PATH(setxattr), ON_PATH(lsetxattr), ON_PATH(listxattr), ON_PATH(llistxattr),
    ON_PATH(removexattr), ON_PATH(lremovexattr),
    /* Its descriptor is gone before it sleeps, and may have been any kind's. */
    WAITS(close, OTHER),
    ON_MEMORY(munmap), ON_MEMORY(mremap), ON_MEMORY(mprotect), ON_MEMORY(madvise), ON_MEMORY(brk),
    ON_MEMORY(mlock), ON_MEMORY(mlockall),
    WAITS(connect, NET), WAITS(accept, NET), WAITS(accept4, NET), WAITS(recvfrom, NET),
    WAITS(recvmsg, NET), WAITS(recvmmsg, NET), WAITS(sendto, NET), WAITS(sendmsg, NET),
    WAITS(sendmmsg, NET),
    WAITS(msgrcv, PIPE), WAITS(msgsnd, PIPE), WAITS(mq_timedreceive, PIPE), WAITS(mq_timedsend, PIPE),
    WAITS(ppoll, POLL), CALL(pselect6, POLL, POLL, SETS), WAITS(epoll_pwait, POLL), WAITS(epoll_pwait2, POLL),
    WAITS(io_getevents, POLL), WAITS(io_pgetevents, POLL), WAITS(io_uring_enter, POLL),
    WAITS(nanosleep, TIMER), WAITS(clock_nanosleep, TIMER), WAITS(sched_yield, TIMER),
    WAITS(wait4, CHILD), WAITS(waitid, CHILD), WAITS(clone, CHILD), WAITS(clone3, CHILD),
    WAITS(rt_sigsuspend, PARKED), WAITS(rt_sigtimedwait, PARKED),
    CALL(futex, CONDITION, MEMORY, FUTEX), WAITS(semop, CONDITION), WAITS(semtimedop, CONDITION),
    WAITS(restart_syscall, OTHER), WAITS(exit, OTHER), WAITS(exit_group, OTHER),
    WAITS(sched_setaffinity, OTHER), WAITS(membarrier, OTHER),
#ifdef SYS_futex_waitv
    WAITS(futex_waitv, CONDITION),
#endif
#ifdef SYS_newfstatat /* 64-bit architectures */
    ON_PATH(newfstatat), ON_FILE(fadvise64), ON_MEMORY(mmap),
#endif
#ifdef SYS_poll /* the calls that newer architectures leave out */
    OPENS(open), ON_PATH(stat), ON_PATH(lstat), ON_PATH(access), ON_PATH(unlink), ON_PATH(rename),
    ON_PATH(renameat), ON_PATH(mkdir), ON_PATH(rmdir), ON_PATH(readlink), OPENS(creat),
    ON_PATH(link), ON_PATH(symlink), ON_PATH(mknod), ON_PATH(chmod), ON_PATH(chown), ON_PATH(lchown),
    ON_FILE(getdents), WAITS(poll, POLL),
    WAITS(epoll_wait, POLL), WAITS(vfork, CHILD), WAITS(pause, PARKED),
#endif
#ifdef SYS_select
    CALL(select, POLL, POLL, SETS),
#endif
};
/* clang-format on */

void calls_describe_arguments(uint8_t arguments[CALL_LIMIT])
{
    for (int number = 0; number < CALL_LIMIT; number++)
        arguments[number] = (uint8_t)calls[number].argument;
}

static const char *futex_name(unsigned operation)
{
    switch (operation) {
    case FUTEX_WAIT:
        return "futex:wait";
    case FUTEX_WAIT_BITSET:
        return "futex:wait_bitset";
    case FUTEX_WAIT_REQUEUE_PI:
        return "futex:wait_requeue_pi";
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return "futex:lock_pi";
    default:
        return "futex";
    }
}

const char *calls_name(const struct site *site, enum task_state state, struct strpool *strings)
{
    if (state == TASK_STOPPED)
        return "stopped";
    if (site->call < 0)
        return site->call == CALL_NONE && state != TASK_SLEEPING ? "fault" : NULL;
    const struct call *call = &calls[site->call];
    if (call->argument == ARGUMENT_FUTEX)
        return site->detail & FUTEX_IS_SHARED ? SHARED_FUTEX_CALL
                                              : futex_name(site->detail & FUTEX_OPERATION_MASK);
    if (call->name)
        return call->name;
    AUTO_FREE char *name = memory_printf("syscall:%d", site->call);
    return strpool_add_text(strings, name);
}

/* An eventfd, a timerfd and their like have no type. They and terminals are read to await events.
 */
static enum reason reason_of_file(const struct call *call, unsigned detail, enum reason otherwise)
{
    unsigned type = detail & FILE_TYPE_MASK;
    bool is_path = call->argument == ARGUMENT_PATH;
    if (call->asleep == REASON_LOCK || (is_path && type == DT_UNKNOWN))
        return otherwise;
    if (type == DT_FIFO || type == DT_SOCK)
        return type == DT_FIFO ? REASON_PIPE : REASON_NET;
    if (type == DT_UNKNOWN || type == DT_CHR)
        return otherwise == REASON_IO && !is_path ? REASON_POLL : REASON_OTHER;
    return detail & FILE_IS_VIRTUAL ? REASON_OTHER : is_path ? REASON_IO : otherwise;
}

enum reason calls_reason(const struct site *site, enum task_state state)
{
    if (state == TASK_STOPPED)
        return REASON_OTHER;
    if (site->short_of_memory)
        return REASON_MEMORY;
    /* io_uring marks a wait for any request as I/O, were it a socket's. */
    if (state == TASK_IOWAIT)
        return site->call == SYS_io_uring_enter ? REASON_POLL : REASON_IO;
    if (site->call == CALL_KERNEL)
        return state == TASK_PARKED ? REASON_PARKED : REASON_OTHER;
    if (site->call < 0)
        return site->call == CALL_NONE && state != TASK_SLEEPING ? REASON_MEMORY : REASON_OTHER;

    const struct call *call = &calls[site->call];
    enum reason reason = state == TASK_SLEEPING ? call->asleep : call->uninterruptible;
    if (call->argument == ARGUMENT_FILE || call->argument == ARGUMENT_PATH)
        return reason_of_file(call, site->detail, reason);
    if (call->argument == ARGUMENT_SETS && site->detail == SETS_ARE_EMPTY)
        return REASON_TIMER; /* as Python sleeps before 3.11 */
    if (call->argument == ARGUMENT_FUTEX && reason == REASON_CONDITION)
        return site->detail & FUTEX_IS_JOIN    ? REASON_CHILD
               : site->detail & FUTEX_IS_MUTEX ? REASON_LOCK
                                               : reason;
    return reason;
}
