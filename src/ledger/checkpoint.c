/* The ledger's present state as a task snapshot, from which a reader can start afresh. */
#include "ledger/state.h"

static enum task_state state_of(const struct task *task)
{
    if (task->phase == PHASE_QUEUED && task->queue_cpu >= 0)
        return TASK_RUNNABLE;
    if (task->phase == PHASE_BLOCKED && task->wake != WAKE_EARLY && task->cpu >= 0)
        return task->wait.state;
    return TASK_UNSURE; /* a running thread has its CPU's EVENT_RUNNING */
}

static void add(event_list *out, struct event about, enum event_kind kind, int flags, int64_t value,
                const char *name)
{
    about.kind = (uint8_t)kind;
    about.flags = (uint8_t)flags;
    about.value = value;
    about.name = name;
    vec_push(out, about);
}

static void describe_task(const struct task *task, int64_t time_ns, event_list *out)
{
    const struct thread *thread = &task->thread;
    struct event about = {.time_ns = time_ns, .tid = thread->tid};

    struct event event = about;
    event.kind = EVENT_THREAD;
    event.value = thread->process ? thread->process->pid : 0;
    event.current = thread->process ? thread->process->ppid : 0;
    event.name = thread->name;
    event.cpu = (uint16_t)max64(0, task->phase == PHASE_QUEUED ? task->queue_cpu : task->cpu);
    event.flags =
        (uint8_t)(state_of(task) | (thread->kernel ? THREAD_IS_KERNEL : 0) |
                  (thread->process && thread->process->has_execed ? THREAD_HAS_EXECED : 0));
    vec_push(out, event);

    for (int hierarchy = 0; hierarchy < CGROUP_HIERARCHIES; hierarchy++)
        if (thread->cgroups[hierarchy])
            add(out, about, EVENT_CGROUP, hierarchy, 0, thread->cgroups[hierarchy]);
    for (int kind = 0; kind < LIMIT_KINDS; kind++)
        if (thread->limits[kind].cgroup)
            add(out, about, EVENT_LIMIT, kind, thread->limits[kind].value,
                thread->limits[kind].cgroup);
    if (thread->process && thread->process->listens)
        add(out, about, EVENT_LISTEN, 1, thread->process->backlog, NULL);
    if (thread->process && thread->process->runtime)
        add(out, about, EVENT_RUNTIME, thread->process->runtime_is_read, 0,
            thread->process->runtime);
    if (thread->in_program)
        add(out, about, EVENT_PROGRAM, 0, 0, NULL);
    if (thread->tree_root)
        add(out, about, EVENT_PROGRAM, 0, thread->tree_root, NULL);
    if (thread->pidns)
        add(out, about, EVENT_PIDNS, 0, thread->pidns, NULL);
    if (thread->priority != NO_VALUE)
        add(out, about, EVENT_PRIORITY, 0, thread->priority + 1, NULL);
    if (thread->affinity)
        add(out, about, EVENT_AFFINITY, 0, 0, thread->affinity);
    if (thread->work)
        add(out, about, EVENT_WORK, 0, 0, thread->work);
    if (task->throttled && task->phase == PHASE_QUEUED)
        add(out, about, EVENT_THROTTLE, 1, 0, NULL);
    wait_checkpoint(task, about, out);
}

void ledger_checkpoint(const struct ledger *ledger, int64_t time_ns, event_list *out)
{
    vec_push(out, (struct event){.time_ns = time_ns, .kind = EVENT_SNAPSHOT_BEGIN});
    vec_each (slot, &ledger->cpus) {
        const struct cpu *cpu = *slot;
        if (cpu && cpu->known)
            vec_push(out, (struct event){.time_ns = time_ns,
                                         .kind = EVENT_RUNNING,
                                         .cpu = (uint16_t)cpu->id,
                                         .tid = cpu->task ? cpu->task->thread.tid : 0});
    }
    vec_each (task, &ledger->tasks)
        if (*task)
            describe_task(*task, time_ns, out);
    vec_push(out, (struct event){.time_ns = time_ns, .kind = EVENT_SNAPSHOT_END});
    if (ledger->marked.rate)
        add(out, (struct event){.time_ns = time_ns, .current = 1}, EVENT_MARK, MARK_RATE,
            ledger->marked.rate, NULL);
    vec_each (cpu, &ledger->cpus)
        if (*cpu && (*cpu)->overflowing)
            vec_push(out, (struct event){.time_ns = time_ns,
                                         .kind = EVENT_GAP,
                                         .cpu = (uint16_t)(*cpu)->id,
                                         .flags = GAP_OVERFLOW});
}
