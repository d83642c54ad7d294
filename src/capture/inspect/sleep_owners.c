#include "capture/inspect/sleep_owners.h"

#include <sys/syscall.h>

#include "capture/calls.h"
#include "capture/futex.h"
#include "capture/inspect/file_owner.h"
#include "capture/inspect/futex_owner.h"
#include "capture/perf/stack_memo.h"

/* Reading /proc/locks waits for a grace period, and finding a pipe's other end reads every
 * process's files. So a file's owner is believed for this long. */
#define FILE_OWNER_NS SECOND
/* Where there are this many processes, that is done only for a sleep that looks stuck. */
#define MANY_PROCESSES 200
#define STUCK_ON_STREAM_NS (3 * SECOND)

static bool is_write(long call)
{
    return call == SYS_write || call == SYS_writev || call == SYS_sendto || call == SYS_sendmsg;
}

static bool is_read(long call)
{
    return call == SYS_read || call == SYS_readv || call == SYS_recvfrom || call == SYS_recvmsg;
}

/* A machine has many idle readers, so those count only in a scope. */
static int32_t owner_of_file(struct file_owners *owners, const struct thread_view *thread,
                             const struct system_call *call)
{
    struct open_file file;
    bool is_lock = call->number == SYS_flock || call->number == SYS_fcntl;
    bool is_stream =
        thread->in_scope &&
        (is_write(call->number) || (is_read(call->number) && owners->inspection->is_narrowed));
    if (!(is_lock || is_stream) || !open_file_read(thread->pid, (int)call->arguments[0], &file))
        return 0;
    return is_lock ? file_owners_of_lock(owners, &file, thread->sleep.owner)
                   : file_owners_of_other_end(owners, &file);
}

/* For a back end without sites: what the call's arguments say, and its stack could not. */
static void tell_site(const struct inspection *inspection, const struct thread_view *thread,
                      const struct system_call *call, int64_t time_ns)
{
    const uint64_t *arguments = call->arguments;
    bool is_futex = call->number == SYS_futex;
    struct site site = {.call = (int16_t)call->number,
                        .depth = stack_memo_depth(thread->sleep.stack),
                        .detail = is_futex ? futex_detail(arguments[0], (uint32_t)arguments[1],
                                                          (uint32_t)arguments[2], call->sp)
                                           : 0};
    struct event about = {.time_ns = time_ns,
                          .kind = EVENT_WAIT,
                          .flags = ABOUT_TASK_SNAPSHOT | calls_reason(&site, thread->sleep.state),
                          .current = (int32_t)site.depth,
                          .name =
                              calls_name(&site, thread->sleep.state, inspection->feed->strings)};
    if (!thread->sleep.has_site)
        inspection_tell(inspection, thread, about);
    if (!is_futex)
        return;
    about = (struct event){.time_ns = time_ns,
                           .kind = EVENT_OBJECT,
                           .flags = ABOUT_TASK_SNAPSHOT,
                           .value = (int64_t)(arguments[0] & ADDRESS_MASK)};
    about.name = inspection->symbols
                     ? symbols_variable(inspection->symbols, thread->pid, (uint64_t)about.value)
                     : NULL;
    inspection_tell(inspection, thread, about);
}

static void look_at(struct file_owners *owners, struct thread_view *thread)
{
    struct sleep_view *sleep = &thread->sleep;
    struct system_call call;
    if (!system_call_read(thread, &call))
        return;
    bool is_futex = call.number == SYS_futex;
    int32_t owner = is_futex ? futex_owner(thread, &call) : owner_of_file(owners, thread, &call);
    bool is_untimed = is_futex && futex_is_untimed(&call);
    if (owner == sleep->owner && is_untimed == sleep->is_untimed)
        return;
    sleep->owner = owner;
    sleep->is_untimed = is_untimed;
    int64_t time_ns = inspection_tell_sleep(owners->inspection, thread);
    if (!(owners->inspection->backend->sees & SEES_SITES) && !sleep->address &&
        (is_futex || call.number == SYS_flock || call.number == SYS_fcntl))
        tell_site(owners->inspection, thread, &call, time_ns);
}

static bool may_have_owner(const struct sleep_view *sleep)
{
    return sleep->state == TASK_SLEEPING &&
           (sleep->reason == REASON_LOCK || sleep->reason == REASON_CONDITION ||
            sleep->reason == REASON_PIPE || sleep->reason == REASON_NET ||
            sleep->reason == REASON_OTHER);
}

static bool has_many_processes(const struct inspection *inspection)
{
    size_t count = 0;
    vec_each (thread, &inspection->threads)
        count += thread->tid == thread->pid;
    return count >= MANY_PROCESSES;
}

static bool is_worth_a_look(const struct inspection *inspection, const struct thread_view *thread,
                            bool is_crowded)
{
    enum reason reason = thread->sleep.reason;
    if (is_crowded && (reason == REASON_PIPE || reason == REASON_NET) &&
        !inspection_has_slept(inspection, thread, STUCK_ON_STREAM_NS))
        return false;
    return inspection_sleeps_long(inspection, thread) && may_have_owner(&thread->sleep);
}

/* A lock can pass to another waiter while this one sleeps on, and an old owner beside a new one
 * could make a cycle that never was. So the owners that are known are read again first. */
void sleep_owners_inspect(struct inspection *inspection, struct map *done)
{
    struct file_owners owners = {inspection};
    bool is_crowded = has_many_processes(inspection);
    inspection_forget_ended(inspection, done);
    for (int is_known = 1; is_known >= 0; is_known--) {
        vec_each (thread, &inspection->threads) {
            if (!is_worth_a_look(inspection, thread, is_crowded))
                continue;
            const struct map_entry *seen = map_find(done, view_sleep_key(thread));
            bool is_due = !is_known ? !seen
                                    : seen && thread->sleep.owner &&
                                          (thread->sleep.address ||
                                           inspection->now_ns - seen->number >= FILE_OWNER_NS);
            if (!is_due)
                continue;
            if (!inspection_may_go_on(inspection))
                break;
            map_put(done, view_sleep_key(thread))->number = inspection->now_ns;
            look_at(&owners, thread);
        }
    }
    file_owners_free(&owners);
}
