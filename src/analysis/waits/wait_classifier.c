#include "analysis/waits/wait_classifier.h"

#include "analysis/known_functions.h"
#include "base/util.h"
#include "base/words.h"

/* How far up from a futex call its purpose may show. */
#define FUTEX_CALLERS 4

/* Each is the start of a function's name. */
static const struct {
    const char *prefix;
    enum reason reason;
} signs[] = {
    {"io_schedule", REASON_IO},
    {"jbd2_log_wait", REASON_IO},
    {"vfs_fsync", REASON_IO},
    {"do_fsync", REASON_IO},
    {"xlog_wait", REASON_IO},
    {"balance_dirty_pages", REASON_IO},
    {"fuse_dev_", REASON_POLL}, /* the server's side */
    {"fuse_uring_cmd", REASON_POLL},
    {"fuse_", REASON_IO},
    {"__fuse_", REASON_IO},
    {"request_wait_answer", REASON_IO},
    {"virtio_fs_", REASON_IO},
    {"rpc_wait_bit", REASON_IO},
    {"nfs_", REASON_IO},
    {"nfs4_proc_", REASON_IO},
    {"p9_client_", REASON_IO},
    {"v9fs_", REASON_IO},
    {"cifs_send_recv", REASON_IO},
    {"compound_send_recv", REASON_IO},
    {"ceph_mdsc_do_request", REASON_IO},
    {"ceph_osdc_wait", REASON_IO},
    {"netfs_", REASON_IO},
    {"synchronize_rcu", REASON_OTHER},
    {"synchronize_srcu", REASON_OTHER},
    {"__synchronize_srcu", REASON_OTHER},
    {"synchronize_sched", REASON_OTHER},
    {"__wait_rcu_gp", REASON_OTHER},
    {"rcu_barrier", REASON_OTHER},
    {"__lru_add_drain_all", REASON_OTHER},
    {"lru_add_drain_all", REASON_OTHER},
    {"kernfs_", REASON_OTHER},
    {"futex_lock_pi", REASON_LOCK},
    {"__mutex_lock", REASON_LOCK},
    {"rwsem_down", REASON_LOCK},
    {"percpu_rwsem_wait", REASON_LOCK},
    {"rt_mutex_slowlock", REASON_LOCK},
    {"__rt_mutex_slowlock", REASON_LOCK},
    {"rwbase_", REASON_LOCK},
    {"rtlock_slowlock", REASON_LOCK},
    {"locks_lock_inode_wait", REASON_LOCK},
    {"fcntl_setlk", REASON_LOCK},
    {"futex_wait", REASON_CONDITION},
    {"do_semtimedop", REASON_CONDITION},
    {"do_nanosleep", REASON_TIMER},
    {"hrtimer_nanosleep", REASON_TIMER},
    {"msleep", REASON_TIMER},
    {"ep_poll", REASON_POLL},
    {"do_epoll_wait", REASON_POLL},
    {"do_select", REASON_POLL},
    {"do_poll", REASON_POLL},
    {"do_sys_poll", REASON_POLL},
    {"read_events", REASON_POLL},
    {"io_cqring_wait", REASON_POLL},
    {"eventfd_read", REASON_POLL},
    {"n_tty_read", REASON_POLL},
    {"pipe_", REASON_PIPE},
    {"anon_pipe_", REASON_PIPE},
    {"sk_wait_data", REASON_NET},
    {"sk_stream_wait", REASON_NET},
    {"inet_csk_accept", REASON_NET},
    {"unix_stream_", REASON_NET},
    {"sock_", REASON_NET},
    {"__skb_wait_for_more", REASON_NET},
    {"do_wait_intr", REASON_POLL},   /* of an eventfd or a timerfd */
    {"do_wait_for_common", NO_SIGN}, /* neither is to be taken for the next */
    {"do_wait", REASON_CHILD},
    {"shrink_", REASON_MEMORY},
    {"handle_mm_fault", REASON_MEMORY},
    {"worker_thread", REASON_PARKED},
    {"process_one_work", REASON_OTHER}, /* then worker_thread is not where it sleeps */
    {"smpboot_thread_fn", REASON_PARKED},
    {"rcu_gp_", REASON_PARKED},
    {"sigsuspend", REASON_PARKED},
    {"do_sigtimedwait", REASON_PARKED},
};

static enum reason reason_of_function(const char *symbol)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (after_prefix(symbol, signs[i].prefix))
            return signs[i].reason;
    return NO_SIGN;
}

static enum reason reason_of_kernel(const struct stack *stack)
{
    enum reason reason = NO_SIGN;
    stack_each (frame, stack)
        if (reason == NO_SIGN && frame->kind == FRAME_KERNEL && frame->symbol)
            reason = reason_of_function(frame->symbol);
    return reason;
}

/* At a barrier, too, threads wake each other, but nothing is held. A run time parks its threads
 * in one way for any purpose, which only its library's functions tell. */
static enum reason reason_of_futex(const struct stack *stack)
{
    int left = FUTEX_CALLERS;
    if (stack_first_source(stack) || known_is_go(stack)) {
        enum meaning meaning = known_wait(stack, false);
        return meaning == MEANS_LOCK                               ? REASON_LOCK
               : meaning == MEANS_SLEEP                            ? REASON_TIMER
               : meaning == MEANS_JOIN                             ? REASON_CHILD
               : meaning == MEANS_BARRIER || meaning == MEANS_HOME ? REASON_PARKED
                                                                   : REASON_CONDITION;
    }
    stack_each (frame, stack) {
        if (frame->kind == FRAME_KERNEL || !frame->symbol || left <= 0)
            continue;
        left -= frame->kind != FRAME_INLINED;
        if (strstr(frame->symbol, "pthread_") && strstr(frame->symbol, "join"))
            return REASON_CHILD;
        if (strcasestr(frame->symbol, "barrier") || strstr(frame->symbol, "std::latch"))
            return REASON_PARKED;
        if (known_lock(frame->symbol))
            return REASON_LOCK;
    }
    return REASON_CONDITION;
}

enum reason classify_stack(const struct stack *stack)
{
    enum reason reason = reason_of_kernel(stack);
    if (reason == REASON_CONDITION)
        reason = reason_of_futex(stack);
    return reason;
}

enum reason classify_as_stated(const struct wait *wait)
{
    return wait->has_site               ? wait->reason
           : wait->state == TASK_IOWAIT ? REASON_IO
           : wait->state == TASK_PARKED ? REASON_PARKED
                                        : REASON_OTHER;
}

bool classify_overrules(const struct wait *wait, enum reason sign)
{
    return wait->reason == REASON_IO ? sign == REASON_LOCK || sign == REASON_OTHER
                                     : sign == REASON_IO;
}

/* In a static program only their names tell the functions in which glibc and musl wait. */
static bool is_c_librarys(const char *symbol)
{
    static const char *const families[] = {
        "__lll_",  "__futex_", "__pthread_", "___pthread_", "pthread_",
        "__libc_", "_IO_",     "__new_sem_", "__timedwait", "__syscall_cp"};
    /* clang-format off */
    static const char *const calls[] = {
        "clock_nanosleep", "nanosleep", "usleep", "sleep", "pause", "read", "write", "readv",
        "writev", "pread", "pwrite", "pread64", "pwrite64", "fsync", "fdatasync", "poll", "ppoll",
        "select", "pselect", "epoll_wait", "epoll_pwait", "accept", "accept4", "connect", "recv",
        "recvfrom", "recvmsg", "send", "sendto", "sendmsg", "wait4", "waitpid", "syscall",
        "do_futex_wait", "sem_wait", "sem_timedwait",
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (after_prefix(symbol, families[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(symbol, calls[i]) == 0)
            return true;
    return false;
}

/* A module's name need not have a dot, so only a list tells its packages from the standard ones.
 * Functions in assembly may have no package. */
static bool is_go_librarys(const struct frame *frame)
{
    static const char roots[] =
        " runtime internal sync syscall os net time context io bufio bytes strings strconv fmt log "
        "sort slices maps math reflect regexp errors unicode unique weak iter cmp path encoding "
        "compress crypto hash container database archive html image index mime text go debug "
        "expvar flag testing vendor ";
    const char *dot = frame->file ? strrchr(frame->file, '.') : NULL;
    bool is_assembly =
        dot && dot[1] == 's' && words_have("_amd64.s _arm64.s", frame->file, WORD_ANYWHERE);
    if (!is_assembly && (!dot || strcmp(dot, ".go") != 0))
        return false;
    size_t length = strcspn(frame->symbol, "./");
    const char *rest = frame->symbol + length;
    char root[16];
    snprintf(root, sizeof(root), " %.*s ", (int)length, frame->symbol);
    /* As go.uber.org and go.etcd.io do, a host may start with such a word. */
    bool is_host = *rest == '.' && strchr(rest, '/');
    return !*rest || (!is_host && strstr(roots, root)) ||
           words_have("golang.org/x/sync/ golang.org/x/sys/", frame->symbol, WORD_AT_START);
}

bool frame_is_own(const struct frame *frame)
{
    if (frame->kind == FRAME_KERNEL || !frame->symbol || frame->is_system ||
        frame_is_truncation(frame) ||
        (frame->image && (frame->image[0] == '[' || image_is_runtime(frame->image))))
        return false;
    return frame_is_source(frame) ? !known_is_library(frame)
                                  : (!is_c_librarys(frame->symbol) && !is_go_librarys(frame));
}

const struct frame *stack_own_frame(const struct stack *stack)
{
    const struct frame *own = NULL;
    stack_each (frame, stack) {
        if (frame_is_source(frame) && frame_is_own(frame))
            return known_users_frame(stack);
        own = own || !(frame_is_own(frame) || known_tells_librarys_wait(frame)) ? own : frame;
    }
    return own;
}
