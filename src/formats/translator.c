#include "formats/translator.h"

#include <limits.h>

#include "base/util.h"

/* A whole trace has a surprise or two a second at most. */
#define FEWEST_SURPRISES 3

/* The kernel's priorities run from that of SCHED_DEADLINE to that of nice 19. */
#define FIRST_PRIORITY (-1)
#define LAST_PRIORITY 139

/* A handler that has not returned after so long, and was not interrupted either, lost its exit. */
#define LONGEST_HANDLER_NS (100 * MS)

enum { PREV_IS_STRANGER = 1, NEXT_IS_STRANGER = 2 };
enum { OPEN_HARDIRQ = 1, OPEN_SOFTIRQ = 2 };

/* Inlined, the event is built in its place. Copying it there would wait on each of its stores. */
__attribute__((always_inline)) static inline void add(struct translator *translator,
                                                      const struct tracepoint *point,
                                                      enum event_kind kind, struct event event)
{
    vec_push(&translator->events, (struct event){point->time_ns,
                                                 event.value,
                                                 {event.name},
                                                 event.tid,
                                                 event.current,
                                                 (uint16_t)point->cpu,
                                                 (uint8_t)kind,
                                                 event.flags});
}

static const char *intern(struct translator *translator, struct text text)
{
    return strpool_add(&translator->source->strings, text.start ? text.start : "", text.length);
}

__attribute__((noinline)) static void tell_name(struct translator *translator,
                                                const struct tracepoint *point,
                                                const struct named_task *task, struct told *told)
{
    if (!task->comm.start || (told->name && text_is(task->comm, told->name)))
        return;
    told->name = intern(translator, task->comm);
    if (point->kind == TRACEPOINT_SWITCH)
        translator->strangers |= task == &point->task ? NEXT_IS_STRANGER : PREV_IS_STRANGER;
    add(translator, point, EVENT_NAME, (struct event){.tid = task->tid, .name = told->name});
}

/* NULL for the idle task. */
static inline struct told *name_task(struct translator *translator, const struct tracepoint *point,
                                     const struct named_task *task)
{
    if (task->tid <= 0)
        return NULL;
    struct told *told = task_cache_get(&translator->tasks, task->tid);
    if (RARELY(task->comm.start != told->name))
        tell_name(translator, point, task, told);
    return told;
}

__attribute__((always_inline)) static inline void describe_switched(struct translator *translator,
                                                                    const struct tracepoint *point,
                                                                    const struct named_task *task)
{
    struct told *told = name_task(translator, point, task);
    if (!told || USUALLY(told->priority == task->priority) || task->priority < FIRST_PRIORITY ||
        task->priority > LAST_PRIORITY)
        return;
    told->priority = task->priority;
    add(translator, point, EVENT_PRIORITY,
        (struct event){.tid = task->tid, .value = task->priority + 1});
}

/* The owner's name is looked up when the trace is read out, not when it is taken. It may be a later
 * one, or a stand-in such as `<...>`, so it only serves until a field gives one. */
static void describe_owner(struct translator *translator, const struct tracepoint *point)
{
    const struct named_task *task = &point->owner;
    if (task->tid <= 0)
        return;
    struct told *told = task_cache_get(&translator->tasks, task->tid);
    if (RARELY(!told->name) && task->comm.length && task->comm.start[0] != '<')
        tell_name(translator, point, task, told);
    if (RARELY(told->pid != point->pid) && point->pid > 0) {
        told->pid = point->pid;
        translator->source->info.sees |= SEES_PIDS;
        add(translator, point, EVENT_NAME, (struct event){.tid = task->tid, .value = point->pid});
    }
}

COLD static void add_loss(struct translator *translator, const struct tracepoint *point,
                          int64_t count)
{
    struct translator_cpu *cpu = vec_at(&translator->cpus, point->cpu);
    cpu->witnessed = false;
    cpu->open_irqs = 0;
    timer_table_lose(&translator->timers, point->time_ns);
    add(translator, point, EVENT_GAP, (struct event){.flags = GAP_LOST, .value = count});
}

/* Of the tasks that are born while the kernel boots, two have the idle task's name at first. */
static bool poses_as_idle(const struct named_task *task, int32_t cpu)
{
    return task->tid > (cpu ? 0 : 2) && task->comm.length > strlen("swapper/") &&
           strncmp(task->comm.start, "swapper/", strlen("swapper/")) == 0;
}

/* A missed switch puts another task on the CPU. A damaged id gives the same one a second id, which
 * nothing else has heard of. */
__attribute__((noinline)) static bool has_damaged_id(struct translator *translator,
                                                     const struct tracepoint *point)
{
    const struct translator_cpu *cpu = &translator->cpus.items[point->cpu];
    if (poses_as_idle(&point->prev, point->cpu) || poses_as_idle(&point->task, point->cpu))
        return true;
    if (!cpu->witnessed || cpu->running == point->prev.tid || cpu->running <= 0 ||
        !(cpu->is_stranger || translator->strangers & PREV_IS_STRANGER))
        return false;
    const char *name = task_cache_get(&translator->tasks, cpu->running)->name;
    return name && text_is(point->prev.comm, name);
}

static bool add_switch(struct translator *translator, const struct tracepoint *point)
{
    struct translator_cpu *cpu = &translator->cpus.items[point->cpu];
    translator->strangers = 0;
    describe_switched(translator, point, &point->prev);
    describe_switched(translator, point, &point->task);
    if (point->stack)
        add(translator, point, EVENT_STACK,
            (struct event){.tid = point->prev.tid, .stack = point->stack});
    if (RARELY(state_vote_is_open(&translator->poll.vote)))
        state_poll_add(&translator->poll, point, &translator->source->info, &translator->tasks,
                       &translator->events);
    enum task_state state = TASK_RUNNABLE;
    if (!task_state_read(point, state_vote_is_shifted(&translator->poll.vote), &state) ||
        (translator->doubts_ids &&
         RARELY(translator->strangers || cpu->running != point->prev.tid) &&
         has_damaged_id(translator, point))) {
        add_loss(translator, point, 1);
        return false;
    }
    add(translator, point, EVENT_SWITCH,
        (struct event){
            .current = point->prev.tid, .tid = point->task.tid, .flags = (uint8_t)state});
    if (RARELY(state == TASK_DEAD))
        task_cache_forget(&translator->tasks, point->prev.tid);
    translator->switches++;
    if (RARELY(cpu->running != point->prev.tid) && cpu->witnessed) {
        translator->surprises++;
        translator->repeats += cpu->running == point->task.tid && cpu->previous == point->prev.tid;
    }
    translator->lacks_switches = false;
    *cpu = (struct translator_cpu){true, translator->strangers & NEXT_IS_STRANGER, point->task.tid,
                                   point->prev.tid};
    return true;
}

/* Where the tracepoint does not say, the last switch does. Failing that it is a task that has no
 * thread, since 0 would make it the idle task. */
static inline int32_t current_of(const struct translator *translator,
                                 const struct tracepoint *point)
{
    const struct translator_cpu *cpu = &translator->cpus.items[point->cpu];
    return point->owner.tid >= 0 ? point->owner.tid : cpu->witnessed ? cpu->running : TID_OUTSIDE;
}

static void add_wake(struct translator *translator, const struct tracepoint *point,
                     enum event_kind kind)
{
    /* Whoever hears of the wake-up wants the name. But a new thread's may only follow its birth. */
    struct told *told =
        kind != EVENT_WAKEUP_NEW ? name_task(translator, point, &point->task) : NULL;
    if (told)
        told->is_woken = true;
    add(translator, point, kind,
        (struct event){.tid = point->task.tid,
                       .current = current_of(translator, point),
                       .value = point->number + 1,
                       .flags = (uint8_t)point->context});
    if (kind == EVENT_WAKEUP_NEW) {
        task_cache_forget(&translator->tasks, point->task.tid);
        name_task(translator, point, &point->task);
    } else {
        translator->source->info.sees |= SEES_WAKEUPS;
        if (translator->timers.started)
            timer_table_explain(&translator->timers,
                                translator->events.items[translator->events.count - 1],
                                &translator->events);
    }
}

static bool has_lost_an_exit(const struct translator_cpu *cpu, int64_t time_ns)
{
    return cpu->open_irqs && time_ns - cpu->irq_ns > LONGEST_HANDLER_NS;
}

static void add_irq(struct translator *translator, const struct tracepoint *point)
{
    bool soft = point->class == IRQ_SOFT;
    struct event event = {.flags = (uint8_t)point->class};
    struct translator_cpu *cpu = &translator->cpus.items[point->cpu];
    /* The ledger would take this one for nested, and give the time before it to the softirq. */
    if (!soft && point->kind == TRACEPOINT_IRQ_ENTRY && cpu->open_irqs == OPEN_SOFTIRQ &&
        has_lost_an_exit(cpu, point->time_ns))
        add_loss(translator, point, 0);
    cpu->irq_ns = point->time_ns;
    if (translator->lacks_exits[point->class]) {
        translator->lacks_exits[point->class] = point->kind == TRACEPOINT_IRQ_ENTRY;
    } else if (point->kind == TRACEPOINT_IRQ_EXIT) {
        cpu->open_irqs &= soft ? 0 : OPEN_SOFTIRQ;
        add(translator, point, EVENT_IRQ_EXIT, event);
    } else {
        translator->source->info.sees |= soft ? SEES_SOFTIRQS : SEES_HARDIRQS;
        cpu->open_irqs |= soft ? OPEN_SOFTIRQ : OPEN_HARDIRQ;
        event.value = point->number;
        event.name =
            soft ? event_softirq_name(point->number) : intern(translator, point->task.comm);
        add(translator, point, EVENT_IRQ_ENTRY, event);
    }
}

__attribute__((noinline)) static void add_leaving(struct translator *translator,
                                                  const struct tracepoint *point)
{
    add(translator, point, EVENT_SWITCH,
        (struct event){.current = point->owner.tid, .flags = TASK_UNSURE});
    add_loss(translator, point, 0);
    translator->switches++;
    translator->surprises++;
}

/* A dump is a task snapshot. It cannot tell a thread that runs from one that waits to. */
__attribute__((noinline)) static void add_dumped(struct translator *translator,
                                                 const struct tracepoint *point)
{
    if (!translator->in_dump)
        add(translator, point, EVENT_SNAPSHOT_BEGIN, (struct event){0});
    translator->in_dump = true;
    translator->source->info.sees |= SEES_PIDS;
    int state = text_is(point->state, "S") ? TASK_SLEEPING | THREAD_HAS_SLEPT : TASK_UNSURE;
    add(translator, point, EVENT_THREAD,
        (struct event){.tid = point->task.tid,
                       .current = point->prev.tid,
                       .value = point->number,
                       .name = intern(translator, point->task.comm),
                       .flags = (uint8_t)(state | (point->is_kernel ? THREAD_IS_KERNEL : 0))});
}

__attribute__((noinline)) static void add_other(struct translator *translator,
                                                const struct tracepoint *point)
{
    const struct named_task *task = &point->task;
    switch (point->kind) {
    case TRACEPOINT_WAKEUP:
        add_wake(translator, point, EVENT_WAKEUP);
        break;
    case TRACEPOINT_WAKEUP_NEW:
        add_wake(translator, point, EVENT_WAKEUP_NEW);
        break;
    case TRACEPOINT_MIGRATE:
        name_task(translator, point, task);
        add(translator, point, EVENT_MIGRATE,
            (struct event){.tid = task->tid, .value = point->number});
        break;
    case TRACEPOINT_FORK:
        task_cache_forget(&translator->tasks, task->tid);
        add(translator, point, EVENT_FORK,
            (struct event){.tid = task->tid,
                           .current = current_of(translator, point),
                           .value = max64(0, point->number),
                           .name = intern(translator, task->comm)});
        break;
    case TRACEPOINT_EXEC:
        add(translator, point, EVENT_EXEC,
            (struct event){.tid = task->tid, .value = point->number});
        task_cache_forget(&translator->tasks, task->tid);
        task_cache_forget(&translator->tasks, point->number);
        break;
    case TRACEPOINT_EXIT:
        add(translator, point, EVENT_EXIT, (struct event){.tid = task->tid});
        break;
    case TRACEPOINT_RENAME:
        name_task(translator, point, task);
        break;
    case TRACEPOINT_IRQ_ENTRY:
    case TRACEPOINT_IRQ_EXIT:
        add_irq(translator, point);
        break;
    case TRACEPOINT_TIMER_START:
    case TRACEPOINT_TIMER_ENTRY:
    case TRACEPOINT_TIMER_EXIT:
        if (timer_table_feed(&translator->timers, point, current_of(translator, point)))
            translator->source->info.sees |= SEES_TIMERS;
        break;
    case TRACEPOINT_LEAVING:
        add_leaving(translator, point);
        break;
    case TRACEPOINT_DUMP:
        add_dumped(translator, point);
        break;
    case TRACEPOINT_DUMP_END:
        if (translator->in_dump)
            add(translator, point, EVENT_SNAPSHOT_END, (struct event){0});
        translator->in_dump = false;
        break;
    default:
        break;
    }
}

static void open_window(struct translator *translator, int64_t time_ns)
{
    const struct tracepoint *point = &(struct tracepoint){.time_ns = time_ns};
    translator->in_window = true;
    add(translator, point, EVENT_WINDOW, (struct event){0});
    if (translator->lost_early)
        add(translator, point, EVENT_GAP,
            (struct event){.flags = GAP_UNPLACED, .value = translator->lost_early});
}

void translator_advance(struct translator *translator, int64_t time_ns)
{
    if (RARELY(!translator->in_window))
        open_window(translator, time_ns);
    translator->time_ns = max64(translator->time_ns, time_ns);
}

bool translator_feed(struct translator *translator, const struct tracepoint *point)
{
    if (RARELY(point->kind == TRACEPOINT_LOSS) && !translator->in_window) {
        translator->lost_early += point->number;
        translator->overrun = true;
        return true;
    }
    translator_advance(translator, point->time_ns);
    if (RARELY(point->kind == TRACEPOINT_LOSS)) {
        add_loss(translator, point, point->number);
        return true;
    }

    bool is_switch = point->kind == TRACEPOINT_SWITCH;
    struct translator_cpu *cpu = vec_at(&translator->cpus, point->cpu);
    if (RARELY(!cpu->witnessed) && translator->overrun)
        add_loss(translator, point, 0);
    if (RARELY(!cpu->witnessed) && !is_switch && point->owner.tid >= 0 &&
        !translator->lacks_switches) {
        add(translator, point, EVENT_RUNNING, (struct event){.tid = point->owner.tid});
        *cpu = (struct translator_cpu){true, .running = point->owner.tid};
    }
    /* The stack that is printed after a thread's last switch has an owner that is gone. */
    if (is_switch || point->kind == TRACEPOINT_LEAVING ||
        (cpu->witnessed && cpu->running == point->owner.tid))
        describe_owner(translator, point);
    if (is_switch)
        return add_switch(translator, point);
    if (point->kind == TRACEPOINT_WAKING)
        add_wake(translator, point, EVENT_WAKING);
    else
        add_other(translator, point);
    return true;
}

/* Elsewhere the CPU's next switch or interrupt shows that an exit is missing. */
static void close_handlers(struct translator *translator)
{
    vec_each (cpu, &translator->cpus)
        if (has_lost_an_exit(cpu, translator->time_ns))
            add_loss(translator,
                     &(struct tracepoint){.time_ns = translator->time_ns,
                                          .cpu = (int32_t)(cpu - translator->cpus.items)},
                     0);
}

/* In a trace of only some tasks, each switch is contradicted by the next. The last of each CPU and
 * of each thread has no next, and must not be believed for that. */
void translator_finish(struct translator *translator, const char *name)
{
    close_handlers(translator);
    if (state_vote_is_shifted(&translator->poll.vote))
        source_warn(
            translator->source,
            "%s is from a kernel that gives task states one letter off; they are corrected, "
            "but a kernel worker that was preempted counts as idle",
            name);
    if (translator->surprises < FEWEST_SURPRISES ||
        3 * translator->surprises < translator->switches)
        return;
    if (translator->repeats > translator->switches * 2 / 5 &&
        translator->surprises < translator->switches * 3 / 5) {
        source_warn(
            translator->source,
            "%s has each switch twice, as when perf is given an event twice, so its counts are "
            "wrong; give -i the perf.data itself",
            name);
        return;
    }
    source_warn(translator->source,
                "%s has the switches of only some tasks, so most time is unknown; trace the whole "
                "machine, as `perf sched record` does",
                name);
    add(translator, &(struct tracepoint){.time_ns = translator->time_ns}, EVENT_GAP,
        (struct event){.flags = GAP_PARTIAL});
    for (size_t cpu = 0; cpu < translator->cpus.count; cpu++)
        if (translator->cpus.items[cpu].witnessed)
            add_loss(translator,
                     &(struct tracepoint){.time_ns = translator->time_ns, .cpu = (int32_t)cpu}, 0);
}

bool translator_conclude(struct translator *translator, const char *name, enum wanted_events wanted,
                         struct error *error)
{
    const struct source_info *info = &translator->source->info;
    bool lacks_switches = !translator->switches && wanted != WANTS_ANYTHING;
    if ((lacks_switches || !translator->in_window) && info->warning) {
        const char *advice = strrchr(info->warning, ';');
        return error_set(error, "%.*s; no scheduler event is left, so copy it again",
                         (int)(advice ? advice - info->warning : INT_MAX), info->warning);
    }
    if (lacks_switches)
        return source_lacks_switches(name, error);
    translator_advance(translator, translator->time_ns);
    translator_finish(translator, name);
    return true;
}

void translator_free(struct translator *translator)
{
    vec_free(&translator->events);
    vec_free(&translator->cpus);
    vec_free(&translator->poll.unsure);
    timer_table_free(&translator->timers);
    task_cache_free(&translator->tasks);
}
