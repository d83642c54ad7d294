/* Which threads exist, and who they are: births, names, processes, task snapshots and deaths. */
#include "base/memory.h"
#include "ledger/state.h"

/* A process of this age is taken to stay. */
#define SETTLED_NS (250 * MS)

void thread_table_index(struct ledger *ledger, struct task *task)
{
    map_put(&ledger->by_tid, (uint64_t)task->thread.tid)->pointer = task;
    ledger->recent[(uint64_t)task->thread.tid % RECENT_TASKS] = task;
}

void thread_table_unindex(struct ledger *ledger, const struct task *task)
{
    map_remove(&ledger->by_tid, (uint64_t)task->thread.tid);
    ledger->recent[(uint64_t)task->thread.tid % RECENT_TASKS] = NULL;
}

__attribute__((noinline)) struct task *thread_table_search(const struct ledger *ledger, int64_t tid)
{
    return map_get(&ledger->by_tid, (uint64_t)tid);
}

static struct task *create(struct ledger *ledger, int32_t tid, int64_t since_ns)
{
    struct task *task = NEW(struct task);
    *task = (struct task){
        .thread = {.tid = tid,
                   .serial = ++ledger->serials,
                   .priority = NO_VALUE,
                   .birth_ns = NO_VALUE},
        .cpu = -1,
        .left_cpu = -1,
        .queue_cpu = -1,
        .fresh = true,
        .since_ns = since_ns,
        .named_ns = NO_VALUE,
        .heard_ns = ledger->now_ns,
    };
    task->thread.slot = ledger->free_slots.count
                            ? ledger->free_slots.items[--ledger->free_slots.count]
                            : (uint32_t)ledger->tasks.count;
    *vec_at(&ledger->tasks, task->thread.slot) = task;
    thread_table_index(ledger, task);
    map_remove(&ledger->ended_tids, (uint64_t)tid);
    return task;
}

/* Of a tid that is not on the thread table: false if its thread may have been there all along. */
static bool is_newcomer(const struct ledger *ledger, int32_t tid)
{
    return ledger->info->strict || ledger->info->per_task ||
           map_has_bit(&ledger->used_tids, (uint64_t)tid);
}

/* A thread that we have not met was there from the start, unless a task snapshot would have shown
 * it or its tid belonged to another. */
__attribute__((noinline)) static struct task *recall(struct ledger *ledger, int32_t tid)
{
    struct task *task = thread_table_search(ledger, tid);
    if (!task)
        return create(ledger, tid, is_newcomer(ledger, tid) ? ledger->now_ns : ledger->floor_ns);
    ledger->recent[(uint64_t)tid % RECENT_TASKS] = task;
    return task;
}

struct task *thread_table_get(struct ledger *ledger, int32_t tid)
{
    struct task *task = thread_table_recent(ledger, tid);
    return USUALLY(task) ? task : recall(ledger, tid);
}

struct annex *thread_table_extras(struct task *task)
{
    if (!task->annex) {
        task->annex = NEW(struct annex);
        /* Its counters were 0 at its birth, which is as good as a reading. */
        if (task->thread.birth_ns != NO_VALUE)
            task->annex->mark = (struct stand){.time_ns = task->thread.birth_ns, .set = true};
    }
    return task->annex;
}

static void destroy(struct task *task)
{
    if (task)
        free(task->annex);
    free(task);
}

static void leave_process(struct ledger *ledger, struct thread *thread)
{
    if (thread->process && --thread->process->threads == 0) {
        map_remove(&ledger->processes, (uint64_t)thread->process->pid);
        free(thread->process);
    }
    thread->process = NULL;
}

/* Either of `name` and `pid` may be unset. */
static void identify(struct ledger *ledger, struct task *task, const char *name, int64_t pid)
{
    struct thread *thread = &task->thread;
    if (pid > 0 && pid <= INT32_MAX && (!thread->process || thread->process->pid != pid)) {
        leave_process(ledger, thread);
        struct map_entry *entry = map_put(&ledger->processes, (uint64_t)pid);
        if (!entry->pointer) {
            entry->pointer = NEW(struct process);
            *(struct process *)entry->pointer = (struct process){
                .pid = (int32_t)pid, .serial = ++ledger->serials, .birth_ns = NO_VALUE};
        }
        thread->process = entry->pointer;
        thread->process->threads++;
    }
    if (name) {
        thread->name = name;
        task->is_ksoftirqd = after_prefix(name, "ksoftirqd/") != NULL;
        task->is_stopper = after_prefix(name, "migration/") != NULL;
    }
    if (thread->process && thread->process->pid == thread->tid && thread->name)
        thread->process->name = thread->name;
}

/* The thread is booked up to its end. */
__attribute__((noinline)) void thread_table_remove(struct ledger *ledger, struct task *task)
{
    EMIT(ledger, thread_done, &task->thread);
    leave_process(ledger, &task->thread);
    thread_table_unindex(ledger, task);
    if (!ledger->info->strict) /* which has no use for them, and may run for months */
        map_set_bit(&ledger->used_tids, (uint64_t)task->thread.tid);
    if (ledger->snapshot_ns != NO_VALUE)
        map_put(&ledger->ended_tids, (uint64_t)task->thread.tid);
    ledger->tasks.items[task->thread.slot] = NULL;
    vec_push(&ledger->free_slots, task->thread.slot);
    offcpu_unlist(ledger, task);
    destroy(task);
}

/* The thread is gone, and we did not see it go. */
void thread_table_remove_missing(struct ledger *ledger, struct task *task)
{
    ledger->tally.oddities[ODDITY_MISSED_EXITS]++;
    if (task->phase == PHASE_RUNNING)
        cpu_contradict(ledger, ledger->cpus.items[task->cpu]);
    offcpu_doubt(ledger, task);
    thread_table_remove(ledger, task);
}

__attribute__((noinline)) struct task *thread_table_add_new(struct ledger *ledger, int32_t tid)
{
    struct task *task = thread_table_find(ledger, tid);
    if (task)
        thread_table_remove_missing(ledger, task);
    task = create(ledger, tid, ledger->now_ns);
    task->thread.birth_ns = ledger->now_ns;
    offcpu_begin(ledger, task, ENDING_NEW, -1);
    task->wait = (struct wait){.state = TASK_SLEEPING, .has_site = true, .call = "birth"};
    return task;
}

/* A script's helpers count as started by whoever ran the script. */
static void set_lineage(struct process *child, const struct process *parent, int64_t now_ns)
{
    bool is_settled = parent->birth_ns == NO_VALUE || now_ns - parent->birth_ns >= SETTLED_NS;
    child->ppid = parent->pid;
    child->starter = is_settled ? parent->pid : parent->starter;
    child->birth_ns = now_ns;
}

static void feed_fork(struct ledger *ledger, const struct event *event)
{
    struct task *child = thread_table_add_new(ledger, event->tid);
    struct task *parent = thread_table_find(ledger, event->current);
    identify(ledger, child, event->name || !parent ? event->name : parent->thread.name,
             event->value);
    child->named_ns = ledger->now_ns;
    if (parent) {
        const struct process *process = parent->thread.process;
        child->thread.parent = process ? process->pid : parent->thread.tid;
        if (process && child->thread.process && child->thread.process->pid == event->tid) {
            set_lineage(child->thread.process, process, ledger->now_ns);
            parent->thread.forked_ns = ledger->now_ns;
        }
        memcpy(child->thread.limits, parent->thread.limits, sizeof(parent->thread.limits));
        memcpy(child->thread.cgroups, parent->thread.cgroups, sizeof(parent->thread.cgroups));
        child->thread.pidns = parent->thread.pidns;
        child->thread.affinity = parent->thread.affinity;
        child->thread.kernel = parent->thread.kernel;
        child->thread.in_program = parent->thread.in_program;
        child->thread.tree_root = trees_root_of(ledger, &parent->thread);
    }
}

/* The answer may be as old as the task snapshot, so whatever an event has said since then wins. */
static void feed_answer(struct ledger *ledger, const struct event *event)
{
    if (ledger->snapshot_ns == NO_VALUE || map_find(&ledger->ended_tids, (uint64_t)event->tid))
        return;
    struct task *task = thread_table_get(ledger, event->tid);
    identify(ledger, task, task->named_ns < ledger->snapshot_ns ? event->name : NULL, event->value);
    task->heard_ns = ledger->now_ns;
    task->thread.kernel = event->flags & THREAD_IS_KERNEL;
    if (!task->thread.parent)
        task->thread.parent = event->value != event->tid ? (int32_t)event->value : event->current;
    struct process *process = task->thread.process;
    if (process && event->flags & THREAD_HAS_EXECED)
        process->has_execed = true;
    if (process && !process->ppid)
        process->ppid = process->starter = event->current;

    const struct task *leader = thread_table_find(ledger, event->value);
    const struct task *parent = thread_table_find(ledger, event->current);
    if ((leader && leader->thread.in_program) || (parent && parent->thread.in_program))
        task->thread.in_program = true;

    enum task_state state = event->flags & TASK_STATE_MASK;
    if (task->phase == PHASE_UNKNOWN && state != TASK_UNSURE) {
        task->cpu = event->cpu;
        if (event->flags & THREAD_HAS_SLEPT) {
            offcpu_presume_asleep(ledger, task);
        } else {
            offcpu_settle(ledger, task);
            offcpu_begin(ledger, task, state == TASK_RUNNABLE ? ENDING_PREEMPTED : ENDING_BLOCKED,
                         event->cpu);
        }
        task->wait.state = state;
        task->rolled = true;
    }
}

static void end_task_snapshot(struct ledger *ledger)
{
    vec_each (task, &ledger->tasks)
        if (*task && (*task)->phase == PHASE_UNKNOWN && (*task)->heard_ns < ledger->snapshot_ns)
            thread_table_remove_missing(ledger, *task);
    ledger->snapshot_ns = NO_VALUE;
    trees_mark(ledger);
}

static void feed_cgroup(struct thread *thread, const struct event *event)
{
    if (thread->cgroups[event->flags] && thread->cgroups[event->flags] != event->name)
        memset(thread->limits, 0, sizeof(thread->limits));
    thread->cgroups[event->flags] = event->name;
}

static void feed_runtime(struct process *process, const struct event *event)
{
    process->runtime = event->name;
    process->runtime_is_read = event->flags;
}

static void feed_listen(struct process *process, const struct event *event)
{
    process->listens = event->flags & 1;
    process->backlog = (int32_t)min64(event->value, INT32_MAX);
}

static void feed_attribute(struct ledger *ledger, struct task *task, const struct event *event)
{
    if (event->kind == EVENT_CGROUP && event->flags < CGROUP_HIERARCHIES)
        feed_cgroup(&task->thread, event);
    else if (event->kind == EVENT_PIDNS)
        task->thread.pidns = event->value;
    else if (event->kind == EVENT_EXIT)
        task->exiting = true;
    else if (event->kind == EVENT_PROGRAM && event->value)
        task->thread.tree_root = (int32_t)event->value;
    else if (event->kind == EVENT_PROGRAM)
        task->thread.in_program = true;
    else if (event->kind == EVENT_AFFINITY)
        task->thread.affinity = event->name;
    else if (event->kind == EVENT_PRIORITY)
        task->thread.priority = event->value - 1;
    else if (event->kind == EVENT_WORK)
        task->thread.work = event->name;
    else if (event->kind == EVENT_THROTTLE)
        offcpu_throttle(ledger, task, event);
    else if (event->kind == EVENT_WAIT || event->kind == EVENT_OBJECT || event->kind == EVENT_STACK)
        wait_feed(task, event);
    else if (event->kind == EVENT_SLEEP)
        wait_feed_sleep(ledger, task, event);
    else if (event->kind == EVENT_TIMER)
        wait_feed_timer(ledger, task, event);
    else if (event->kind == EVENT_LIMIT && event->flags < LIMIT_KINDS)
        task->thread.limits[event->flags] = (struct cgroup_limit){event->name, event->value};
    else if (event->kind == EVENT_LISTEN && task->thread.process)
        feed_listen(task->thread.process, event);
    else if (event->kind == EVENT_RUNTIME && task->thread.process)
        feed_runtime(task->thread.process, event);
}

__attribute__((noinline)) void thread_table_feed(struct ledger *ledger, const struct event *event)
{
    struct task *task = NULL;
    if (event->kind == EVENT_SNAPSHOT_BEGIN) {
        map_free(&ledger->ended_tids);
        ledger->snapshot_ns = ledger->overflows ? NO_VALUE : ledger->now_ns;
    } else if (event->kind == EVENT_SNAPSHOT_END) {
        end_task_snapshot(ledger);
    } else if (event->tid == 0) {
        return; /* the idle task is not a thread */
    } else if (event->kind == EVENT_FORK) {
        feed_fork(ledger, event);
    } else if (event->kind == EVENT_EXEC) {
        exec_feed(ledger, event);
    } else if (event->kind == EVENT_THREAD) {
        feed_answer(ledger, event);
    } else if (event->kind == EVENT_NAME) {
        /* A first thread that is only now heard of is being woken, not replaced. */
        if (thread_table_find(ledger, event->tid) || is_newcomer(ledger, event->tid))
            exec_notice(ledger, event->cpu, event->tid);
        task = thread_table_get(ledger, event->tid);
        identify(ledger, task, event->name, event->value);
        task->named_ns = ledger->now_ns;
    } else {
        task = thread_table_find(ledger, event->tid);
        if (task)
            feed_attribute(ledger, task, event);
    }
}

void thread_table_free(struct ledger *ledger)
{
    vec_each (task, &ledger->tasks)
        destroy(*task);
    map_each (entry, &ledger->processes)
        free(entry->pointer);
    vec_free(&ledger->tasks);
    vec_free(&ledger->free_slots);
    map_free(&ledger->by_tid);
    map_free(&ledger->processes);
    map_free(&ledger->tree_roots);
    map_free(&ledger->used_tids);
    map_free(&ledger->ended_tids);
}

const struct thread *ledger_find_thread(const struct ledger *ledger, int32_t tid)
{
    return (const struct thread *)thread_table_find(ledger, tid);
}

size_t ledger_slots(const struct ledger *ledger)
{
    return ledger->tasks.count;
}

const struct thread *ledger_thread(const struct ledger *ledger, size_t slot)
{
    const struct task *task = ledger->tasks.items[slot];
    return task ? &task->thread : NULL;
}
