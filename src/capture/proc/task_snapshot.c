#include "capture/proc/task_snapshot.h"

#include "base/units.h"
#include "base/util.h"
#include "capture/proc/proc.h"
#include "capture/proc/task_reading.h"
#include "event/stack.h"

static void list_cgroups(struct strpool *strings, int32_t pid, int32_t tid, event_list *out)
{
    char text[PROC_CGROUPS_BYTES];
    if (proc_read_cgroups(pid, tid, text))
        task_reading_list_cgroups(strings, (struct event){.tid = tid}, text, out);
}

static void deliver(struct feed *feed, size_t lane, int64_t time_ns, event_list *events)
{
    vec_each (event, events) {
        event->time_ns = time_ns;
        merge_add(&feed->merge, lane, event);
    }
    vec_free(events);
}

void task_snapshot_cgroups(struct feed *feed, int cpu, int64_t time_ns, int32_t pid)
{
    id_list tids = {0};
    event_list events = {0}, blanks = {0};
    proc_list(pid, &tids);
    vec_each (tid, &tids)
        list_cgroups(feed->strings, pid, *tid, &events);
    vec_free(&tids);
    if (!feed->is_late) {
        deliver(feed, feed_lane(cpu, RING_OF_EVENTS), time_ns, &events);
        return;
    }
    for (enum cgroup_hierarchy each = 0; each < CGROUP_HIERARCHIES; each++)
        vec_push(&blanks, (struct event){.tid = pid, .kind = EVENT_CGROUP, .flags = (uint8_t)each});
    vec_each (event, &events)
        vec_push(&blanks,
                 (struct event){.tid = event->tid, .kind = EVENT_CGROUP, .flags = event->flags});
    deliver(feed, feed_lane(cpu, RING_OF_EVENTS), time_ns, &blanks);
    deliver(feed, FEED_PROC_LANE, units_now_ns(), &events);
}

/* Each line is as in "[<0>] do_nanosleep+0x69/0x170 [module]". */
void task_snapshot_kernel_stack(struct feed *feed, struct event answer, event_list *answers)
{
    char text[4096];
    frame_list frames = {0};
    if (answer.kind != EVENT_THREAD || (answer.flags & TASK_STATE_MASK) == TASK_RUNNABLE ||
        !proc_read(text, sizeof(text), "/proc/%d/task/%d/stack", (int)answer.value, answer.tid))
        return;
    for (char *rest = text, *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n")) {
        strsep(&line, " ");
        const char *symbol = strsep(&line, "+.");
        const char *module = line ? strchr(line, '[') : NULL;
        if (line)
            vec_push(&frames, (struct frame){FRAME_KERNEL, symbol, module ? module : KERNEL_IMAGE});
    }
    if (frames.count)
        vec_push(answers,
                 (struct event){.stack = stack_intern(feed->strings, frames.items, frames.count),
                                .tid = answer.tid,
                                .kind = EVENT_STACK,
                                .flags = ABOUT_TASK_SNAPSHOT});
    vec_free(&frames);
}

static enum task_state state_of(char letter)
{
    switch (letter) {
    case 'R':
        return TASK_RUNNABLE;
    case 'D':
        return TASK_UNINTERRUPTIBLE;
    case 'I':
    case 'P':
        return TASK_PARKED;
    case 'T':
    case 't':
        return TASK_STOPPED;
    case 'X':
    case 'Z':
        return TASK_DEAD;
    default:
        return TASK_SLEEPING;
    }
}

static void list_thread(struct strpool *strings, int32_t pid, int32_t tid, int64_t pidns,
                        event_list *out)
{
    struct proc_thread thread;
    if (!proc_read_thread(pid, tid, &thread) || state_of(thread.state) == TASK_DEAD)
        return;
    struct event answer = {
        .kind = EVENT_THREAD,
        .tid = tid,
        .value = pid,
        .current = thread.parent,
        .name = strpool_add_text(strings, thread.comm),
        .cpu = (uint16_t)thread.cpu,
        .flags = (uint8_t)(state_of(thread.state) | (thread.kernel ? THREAD_IS_KERNEL : 0) |
                           (thread.has_execed ? THREAD_HAS_EXECED : 0)),
    };
    vec_push(out, answer);
    vec_push(out, (struct event){.kind = EVENT_PIDNS, .tid = tid, .value = pidns});
    vec_push(out, (struct event){.kind = EVENT_COUNTER,
                                 .tid = tid,
                                 .flags = COUNTER_THREAD_CPU,
                                 .value = thread.user_ns + thread.system_ns});
    list_cgroups(strings, pid, tid, out);
}

/* Every answer is stamped with the end of the call. A thread whose state changed after it was read
 * has had an event by then, and one that has had none is still as it was. */
void task_snapshot(struct feed *feed, const struct snapshot_taker *caller)
{
    id_list pids = {0};
    id_list tids = {0};
    event_list answers = {0};
    feed_add(feed, (struct event){.time_ns = units_now_ns(), .kind = EVENT_SNAPSHOT_BEGIN});
    proc_list(0, &pids);
    vec_each (pid, &pids) {
        if (caller->processes && !map_find(caller->processes, (uint64_t)*pid))
            continue;
        int64_t pidns = proc_pid_namespace(*pid);
        proc_list(*pid, &tids);
        vec_each (tid, &tids)
            list_thread(feed->strings, *pid, *tid, pidns, &answers);
    }
    caller->add_answers(caller->context, &answers);
    vec_push(&answers, (struct event){.kind = EVENT_SNAPSHOT_END});
    deliver(feed, FEED_PROC_LANE, units_now_ns(), &answers);
    vec_free(&pids);
    vec_free(&tids);
}
