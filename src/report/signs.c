#include "report/signs.h"

#include "base/util.h"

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
    {"futex_lock_pi", REASON_LOCK},
    {"__mutex_lock", REASON_LOCK},
    {"rwsem_down", REASON_LOCK},
    {"rt_mutex_slowlock", REASON_LOCK},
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
    {"do_wait_for_common", REASON_OTHER}, /* not to be taken for the next */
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

const char *signs_user_part(const char *stack)
{
    const char *line = !stack || *stack == 'u' ? NULL : strstr(stack, "\nu");
    return line ? line + 1 : stack && *stack == 'u' ? stack : NULL;
}

enum reason signs_reason(const char *stack)
{
    struct strpool strings = {0};
    frame_list frames = {0};
    stack_parse(stack, &strings, &frames);
    size_t sign = COUNT_OF(signs);
    for (size_t i = 0; i < frames.count && frames.items[i].kernel && sign == COUNT_OF(signs); i++)
        for (sign = 0; sign < COUNT_OF(signs); sign++)
            if (frames.items[i].symbol && after_prefix(frames.items[i].symbol, signs[sign].prefix))
                break;
    vec_free(&frames);
    strpool_free(&strings);

    enum reason reason = sign < COUNT_OF(signs) ? signs[sign].reason : REASON_OTHER;
    if (reason == REASON_CONDITION &&
        (strstr(stack, "lll_lock_wait") || strstr(stack, "pthread_mutex_lock")))
        return REASON_LOCK;
    return reason == REASON_CONDITION && strstr(stack, "pthread_clockjoin") ? REASON_CHILD : reason;
}

bool signs_is_own(const struct frame *frame)
{
    static const char *const libraries[] = {"libc.",  "libc-",  "libpthread", "libstdc++",
                                            "libc++", "libgcc", "ld-",        "["};
    if (frame->kernel || !frame->symbol || strcmp(frame->symbol, FRAME_TRUNCATED) == 0)
        return false;
    for (size_t i = 0; frame->image && i < COUNT_OF(libraries); i++)
        if (after_prefix(basename(frame->image), libraries[i]))
            return false;
    return true;
}
