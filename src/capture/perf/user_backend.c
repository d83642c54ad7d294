/* The `user` back end: perf's records of a user's own threads being switched in and out, which need
 * no privilege. Each thread has an event on each CPU, and new threads and processes inherit them.
 */
#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "capture/deferred_event.h"
#include "capture/perf/mappings.h"
#include "capture/perf/perf_lane.h"
#include "capture/prerequisite.h"

/* What kernel.perf_event_mlock_kb allows on each CPU, with room left for the profiler's ring. */
#define RING_BYTES ((size_t)256 * 1024)

struct tap {
    struct perf_lane lane;
    struct user_backend *user;
    int32_t running; /* by its records; 0 for none of ours */
    bool has_execed; /* that was its last record */
};

/* An event that was opened on a thread, and not inherited. */
struct opened {
    int32_t tid;
    int cpu, fd;
};

struct user_backend {
    struct backend backend;
    struct feed *feed;
    const struct live_options *options;
    VEC(struct tap) taps; /* by CPU */
    struct map processes;

    /* Until the first task snapshot: 1 for a thread that a record has placed, 0 for any other. */
    struct map threads;
    VEC(struct opened) opened;
    bool has_answered;
};

static void add_switch(struct tap *tap, struct event event, int32_t tid, bool is_out,
                       enum task_state state)
{
    if (!tap->user->has_answered)
        map_put(&tap->user->threads, (uint64_t)tid)->number = 1;
    event.current = is_out ? tid : 0;
    event.tid = tap->running = is_out ? 0 : tid;
    event.flags = (uint8_t)state;
    perf_lane_add(&tap->lane, &event, DEFERRED_PLAIN_SWITCH);
}

/* The kernel takes the events from a program that its user may not look into, as if it had ended.
 */
static void lose_sight(struct tap *tap, struct event event, int32_t pid)
{
    AUTO_FREE char *message =
        memory_printf("process %d ran a program that is setuid or unreadable, so the rest of its "
                      "time is unknown; trace it as root",
                      pid);
    tap->user->options->warn(message);
    add_switch(tap, event, pid, true, TASK_UNSURE);
    map_remove(&tap->user->processes, (uint64_t)pid);
}

/* The kernel takes a thread's events away early in its exit, so that record stands for its end. */
static void take(void *context, const struct perf_event_header *record)
{
    struct tap *tap = context;
    struct user_backend *user = tap->user;
    const struct perf_task *task = (const void *)record;
    if (record->type == PERF_RECORD_LOST) {
        perf_lane_take(&tap->lane, record);
        return;
    }
    struct event event = perf_lane_event(&tap->lane, perf_record_time(record));
    bool had_execed = tap->has_execed;
    tap->has_execed = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (record->type == PERF_RECORD_EXIT && had_execed) {
        lose_sight(tap, event, (int32_t)task->tid);
        return;
    }
    if (record->type == PERF_RECORD_SWITCH) {
        bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
        bool sleeps = is_out && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        add_switch(tap, event, (int32_t)task->ids.other, is_out,
                   sleeps ? TASK_SLEEPING : TASK_RUNNABLE);
        return;
    }
    mappings_decode(user->feed, record);
    perf_lane_take(&tap->lane, record);
    if (record->type == PERF_RECORD_FORK) {
        map_put(&user->processes, task->ids.pid);
        if (!user->has_answered)
            map_put(&user->threads, task->tid)->number = 1;
    } else if (record->type == PERF_RECORD_EXIT) {
        add_switch(tap, event, (int32_t)task->tid, true, TASK_DEAD);
        if (task->tid == task->ids.pid && proc_has_ended((int32_t)task->tid))
            map_remove(&user->processes, task->tid);
    }
}

static bool drain(void *context, int cpu, struct chunk *chunk)
{
    struct user_backend *user = context;
    if ((size_t)cpu < user->taps.count)
        perf_lane_drain(&user->taps.items[cpu].lane, chunk);
    return true;
}

static void decode(void *context, struct piece *piece)
{
    struct tap *tap = &((struct user_backend *)context)->taps.items[piece->cpu];
    perf_lane_decode(&tap->lane, piece, take, tap);
}

static bool follow(struct backend *backend, const proc_cpu_list *online, bool *resumed,
                   struct error *error)
{
    vec_each (tap, &((struct user_backend *)backend)->taps) {
        *resumed |= tap->lane.has_resumed;
        tap->lane.has_resumed = false;
    }
    return true;
}

/* A thread that was running when its event was opened has no record of that. But the event's time
 * passes only while the thread is on the event's CPU. */
static void find_running(struct user_backend *user)
{
    VEC(struct opened) ran = {0};
    vec_each (opened, &user->opened) {
        uint64_t totals[2] = {0}; /* the count, and the time running */
        if (read(opened->fd, totals, sizeof(totals)) > 0 && totals[1])
            vec_push(&ran, *opened);
    }
    feed_catch_up(user->feed);
    vec_each (opened, &ran) {
        struct tap *tap = &user->taps.items[opened->cpu];
        int64_t *is_placed = &map_put(&user->threads, (uint64_t)opened->tid)->number;
        if (!*is_placed && !tap->running)
            tap->running = opened->tid;
        *is_placed |= tap->running == opened->tid;
    }
    vec_free(&ran);
    vec_each (tap, &user->taps)
        if (tap->lane.ring.page)
            perf_lane_add(&tap->lane,
                          &(struct event){max64(tap->lane.last_ns, user->feed->floor_ns),
                                          .tid = tap->running, .cpu = tap->lane.cpu},
                          EVENT_RUNNING);
}

/* /proc does not tell running from queued, so after a loss a runnable thread is unknown until it
 * switches.  */
static void answer(struct backend *backend, event_list *answers)
{
    struct user_backend *user = (struct user_backend *)backend;
    if (!user->has_answered)
        find_running(user);
    vec_each (each, answers)
        if (user->has_answered && each->kind == EVENT_THREAD && each->flags == TASK_RUNNABLE)
            each->flags = TASK_UNSURE;
    user->has_answered = true;
    map_free(&user->threads);
    vec_free(&user->opened);
}

static void destroy(struct backend *backend)
{
    struct user_backend *user = (struct user_backend *)backend;
    vec_each (tap, &user->taps)
        perf_lane_close(&tap->lane);
    vec_free(&user->taps);
    vec_free(&user->opened);
    map_free(&user->threads);
    map_free(&user->processes);
}

/* A thread's event can be opened for a CPU that is offline, and works once that is back. */
static bool attach_thread(struct user_backend *user, int32_t tid, struct error *error)
{
    struct perf_event_attr attribute = perf_lane_attribute(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attribute.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    attribute.inherit = attribute.context_switch = attribute.mmap = attribute.mmap2 = 1;
    attribute.exclude_kernel = attribute.exclude_hv = 1;
    map_put(&user->threads, (uint64_t)tid);
    vec_each (tap, &user->taps) {
        int fd = perf_features_open(&user->feed->perf, attribute, tid, tap->lane.cpu);
        if (fd < 0 && (errno == ESRCH || errno == ENODEV))
            continue;
        if (fd < 0 && (errno == EACCES || errno == EPERM) && tid != user->options->program)
            return error_set(error,
                             "thread %d is not this user's to trace; run it as that thread's "
                             "owner, or with sudo",
                             tid);
        if (!perf_lane_attach(&tap->lane, fd, user->backend.ring_bytes))
            return prerequisite_perf_denied("follow a thread", PERF_OF_THREADS, error);
        vec_push(&user->opened, (struct opened){tid, tap->lane.cpu, fd});
    }
    return true;
}

/* A thread that starts meanwhile has either inherited the events, which a record then tells, or is
 * found in the next round. */
static bool attach_process(struct user_backend *user, int32_t pid, struct error *error)
{
    id_list tids = {0};
    bool attached = true;
    map_put(&user->processes, (uint64_t)pid);
    for (bool found = true; found && attached;) {
        found = false;
        proc_list(pid, &tids);
        feed_catch_up(user->feed);
        vec_each (tid, &tids) {
            if (attached && !map_find(&user->threads, (uint64_t)*tid)) {
                attached = attach_thread(user, *tid, error);
                found = true;
            }
        }
    }
    vec_free(&tids);
    return attached;
}

static bool is_wanted(const struct live_options *options, int32_t pid, id_list *tids)
{
    struct proc_thread leader;
    if (pid == options->program)
        return true;
    if (!options->wants_thread || pid == getpid() || !proc_read_thread(pid, pid, &leader))
        return false;
    proc_list(pid, tids);
    vec_each (tid, tids)
        if (options->wants_thread(options->context, pid, *tid, leader.comm))
            return true;
    return false;
}

static bool attach(struct user_backend *user, struct error *error)
{
    id_list pids = {0}, tids = {0};
    bool attached = true;
    proc_raise_file_limit();
    proc_list(0, &pids);
    vec_each (pid, &pids)
        if (attached && is_wanted(user->options, *pid, &tids))
            attached = attach_process(user, *pid, error);
    vec_free(&pids);
    vec_free(&tids);
    return attached;
}

struct backend *user_backend_create(struct feed *feed, const proc_cpu_list *online,
                                    const struct live_options *options, struct error *error)
{
    if (!prerequisite_check_perf(feed, PERF_OF_THREADS, -1, error))
        return NULL;
    if (!feed->perf.has_switches || !feed->perf.tells_preemptions) {
        error_set(error, "this kernel has no records of switches that tell a preemption from a "
                         "sleep; boot Linux 4.17 or later");
        return NULL;
    }
    if (!options->is_for_some) {
        error_set(error, "without privilege, only a user's own processes can be traced; give -p, "
                         "-t or a program, and no --system-wide");
        return NULL;
    }
    struct user_backend *user = NEW(struct user_backend);
    *user = (struct user_backend){
        .backend = {.name = "user",
                    .processes = &user->processes,
                    .ring_bytes = options->ring_bytes ? options->ring_bytes : RING_BYTES,
                    .rings = {drain, decode, user},
                    .follow = follow,
                    .destroy = destroy,
                    .answer = answer},
        .feed = feed,
        .options = options,
    };
    /* Its records are a fraction of the others' size. */
    user->backend.patience_ns = backend_patience_ns(options, 4 * user->backend.ring_bytes);
    for (int cpu = 0; cpu < max64(proc_cpu_limit(online), sysconf(_SC_NPROCESSORS_CONF)); cpu++)
        vec_push(&user->taps, (struct tap){{feed, (uint16_t)cpu, .last_ns = units_now_ns()}, user});
    vec_each (tap, &user->taps)
        readers_cover(feed->readers, tap->lane.cpu);
    readers_attach(feed->readers, RINGS_OF_BACKEND, user->backend.rings);
    if (attach(user, error))
        return &user->backend;
    backend_destroy(&user->backend);
    return NULL;
}
