#include "formats/ftrace_events.h"

#include "base/units.h"
#include "base/util.h"

static void add(struct ftrace_translator *translator, const struct ftrace_line *line,
                enum event_kind kind, struct event event)
{
    event.time_ns = line->time_ns;
    event.cpu = (uint16_t)line->cpu;
    event.kind = (uint8_t)kind;
    vec_push(&translator->events, event);
}

static const char *intern(struct ftrace_translator *translator, struct text text)
{
    return strpool_add(&translator->source->strings, text.start, text.length);
}

static void name_task(struct ftrace_translator *translator, const struct ftrace_line *line,
                      const struct named_task *task)
{
    if (task->tid <= 0)
        return;
    struct map_entry *known = map_put(&translator->names, (uint64_t)task->tid);
    if (known->pointer && text_is(task->comm, known->pointer))
        return;
    known->pointer = (void *)intern(translator, task->comm);
    add(translator, line, EVENT_NAME, (struct event){.tid = task->tid, .name = known->pointer});
}

static void forget_task(struct ftrace_translator *translator, int32_t tid)
{
    map_remove(&translator->names, (uint64_t)tid);
    map_remove(&translator->pids, (uint64_t)tid);
}

/* The name at the start of a line is looked up when the trace is printed, not when it is taken. It
 * may be a later one, or a stand-in such as `<...>`, so it only serves until a field gives one. */
static void describe_owner(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    const struct named_task *task = &line->task;
    if (task->tid <= 0)
        return;
    if (task->comm.length && task->comm.start[0] != '<' &&
        !map_find(&translator->names, (uint64_t)task->tid))
        name_task(translator, line, task);
    if (line->pid > 0 && map_put(&translator->pids, (uint64_t)task->tid)->number != line->pid) {
        map_put(&translator->pids, (uint64_t)task->tid)->number = line->pid;
        translator->source->info.sees |= SEES_PIDS;
        add(translator, line, EVENT_NAME, (struct event){.tid = task->tid, .value = line->pid});
    }
}

static bool on_switch(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    struct ftrace_switch change;
    enum task_state state = TASK_RUNNABLE;
    if (!ftrace_parse_switch(line->fields, &change) ||
        !ftrace_parse_state(&change, translator->shifted_states, &state))
        return false;
    name_task(translator, line, &change.prev);
    name_task(translator, line, &change.next);
    add(translator, line, EVENT_SWITCH,
        (struct event){
            .current = change.prev.tid, .tid = change.next.tid, .flags = (uint8_t)state});
    if (state == TASK_DEAD)
        forget_task(translator, change.prev.tid);
    translator->has_switches = true;
    translator->lacks_switches = false;
    translator->cpus.items[line->cpu] = (struct ftrace_cpu){true, change.next.tid};
    return true;
}

static bool add_wake(struct ftrace_translator *translator, const struct ftrace_line *line,
                     enum event_kind kind)
{
    struct named_task task;
    int64_t target = -1;
    if (!ftrace_parse_task(line->fields, &task))
        return false;
    if (!ftrace_parse_number(line->fields, " target_cpu=", &target))
        ftrace_parse_number(line->fields, " CPU:", &target);
    add(translator, line, kind,
        (struct event){.tid = task.tid,
                       .current = (int32_t)max64(0, line->task.tid),
                       .value = target + 1,
                       .flags = (uint8_t)line->context});
    if (kind == EVENT_WAKEUP_NEW)
        forget_task(translator, task.tid);
    else
        translator->source->info.sees |= SEES_WAKEUPS;
    name_task(translator, line, &task);
    return true;
}

static bool on_waking(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    return add_wake(translator, line, EVENT_WAKING);
}

static bool on_wakeup(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    return add_wake(translator, line, EVENT_WAKEUP);
}

static bool on_wakeup_new(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    return add_wake(translator, line, EVENT_WAKEUP_NEW);
}

static bool on_migrate(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    struct named_task task;
    int64_t target = 0;
    if (!ftrace_parse_task(line->fields, &task) ||
        !ftrace_parse_number(line->fields, " dest_cpu=", &target))
        return false;
    name_task(translator, line, &task);
    add(translator, line, EVENT_MIGRATE, (struct event){.tid = task.tid, .value = target});
    return true;
}

static bool on_fork(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    struct named_task child;
    if (!ftrace_parse_child(line->fields, &child))
        return false;
    forget_task(translator, child.tid);
    add(translator, line, EVENT_FORK,
        (struct event){.tid = child.tid,
                       .current = (int32_t)max64(0, line->task.tid),
                       .name = intern(translator, child.comm)});
    return true;
}

static bool on_exec(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    int64_t tid = 0;
    int64_t old_tid = 0;
    if (!ftrace_parse_number(line->fields, " pid=", &tid) ||
        !ftrace_parse_number(line->fields, " old_pid=", &old_tid))
        return false;
    add(translator, line, EVENT_EXEC, (struct event){.tid = (int32_t)tid, .value = old_tid});
    forget_task(translator, (int32_t)tid);
    forget_task(translator, (int32_t)old_tid);
    return true;
}

static bool on_exit_begun(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    struct named_task task;
    if (ftrace_parse_task(line->fields, &task))
        add(translator, line, EVENT_EXIT, (struct event){.tid = task.tid});
    return true;
}

/* Some kernels leave the pid out; a thread nearly always renames itself. */
static bool on_rename(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    int64_t tid = line->task.tid;
    const char *name = strstr(line->fields, " newcomm=");
    const char *end = name ? strstr(name, " oom_score_adj=") : NULL;
    if (!end)
        return false;
    if (after_prefix(line->fields, "pid="))
        units_parse_integer(line->fields + 4, INT32_MAX, &tid);
    name += strlen(" newcomm=");
    name_task(translator, line,
              &(struct named_task){{name, (size_t)max64(0, end - name)}, (int32_t)tid});
    return true;
}

static bool add_irq_entry(struct ftrace_translator *translator, const struct ftrace_line *line,
                          enum irq_class class, const char *key, struct text name)
{
    int64_t number = 0;
    const char *digits = after_prefix(line->fields, key);
    if (!digits || !units_parse_integer(digits, INT32_MAX, &number))
        return false;
    if (translator->lacks_exits[class])
        return true;
    translator->source->info.sees |= class == IRQ_SOFT ? SEES_SOFTIRQS : SEES_HARDIRQS;
    add(translator, line, EVENT_IRQ_ENTRY,
        (struct event){.flags = (uint8_t) class,
                       .value = number,
                       .name = class == IRQ_SOFT ? event_softirq_name(number)
                                                 : intern(translator, name)});
    return true;
}

static bool on_irq_entry(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    const char *name = strstr(line->fields, " name=");
    return name && add_irq_entry(translator, line, IRQ_DEVICE,
                                 "irq=", (struct text){name + 6, strlen(name + 6)});
}

static bool on_softirq_entry(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    return add_irq_entry(translator, line, IRQ_SOFT, "vec=", (struct text){0});
}

static bool add_irq_exit(struct ftrace_translator *translator, const struct ftrace_line *line,
                         enum irq_class class)
{
    if (!translator->lacks_exits[class])
        add(translator, line, EVENT_IRQ_EXIT, (struct event){.flags = (uint8_t) class});
    translator->lacks_exits[class] = false;
    return true;
}

static bool on_irq_exit(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    return add_irq_exit(translator, line, IRQ_DEVICE);
}

static bool on_softirq_exit(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    return add_irq_exit(translator, line, IRQ_SOFT);
}

/* Any other line. The x86 vectors are `NAME_entry: vector=N` and `NAME_exit: vector=N`. */
static bool on_other(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    const char *suffix = memrchr(line->event.start, '_', line->event.length);
    if (!suffix || !after_prefix(line->fields, "vector="))
        return true;
    if (after_prefix(suffix, "_entry:"))
        return add_irq_entry(
            translator, line, IRQ_VECTOR,
            "vector=", (struct text){line->event.start, (size_t)(suffix - line->event.start)});
    return !after_prefix(suffix, "_exit:") || add_irq_exit(translator, line, IRQ_VECTOR);
}

static const struct handler {
    const char *event;
    bool (*handle)(struct ftrace_translator *translator, const struct ftrace_line *line);
} handlers[] = {
    {"sched_switch", on_switch},         {"sched_waking", on_waking},
    {"sched_wakeup", on_wakeup},         {"softirq_entry", on_softirq_entry},
    {"softirq_exit", on_softirq_exit},   {"irq_handler_entry", on_irq_entry},
    {"irq_handler_exit", on_irq_exit},   {"sched_migrate_task", on_migrate},
    {"sched_wakeup_new", on_wakeup_new}, {"sched_process_fork", on_fork},
    {"sched_process_exec", on_exec},     {"sched_process_exit", on_exit_begun},
    {"task_rename", on_rename},          {NULL, on_other},
};

bool ftrace_translate(struct ftrace_translator *translator, const struct ftrace_line *line)
{
    const struct handler *handler = handlers;
    while (handler->event && !text_is(line->event, handler->event))
        handler++;

    struct ftrace_cpu *cpu = vec_at(&translator->cpus, line->cpu);
    if (!cpu->witnessed && translator->overrun)
        ftrace_translate_loss(translator, line->time_ns, line->cpu, 0);
    if (!cpu->witnessed && handler->handle != on_switch && line->task.tid >= 0 &&
        !translator->lacks_switches) {
        add(translator, line, EVENT_RUNNING, (struct event){.tid = line->task.tid});
        *cpu = (struct ftrace_cpu){true, line->task.tid};
    }
    /* A line can have an owner that is not there: the stack printed after a thread's last switch.
     */
    if (handler->handle == on_switch || (cpu->witnessed && cpu->running == line->task.tid))
        describe_owner(translator, line);
    return handler->handle(translator, line);
}

void ftrace_translate_loss(struct ftrace_translator *translator, int64_t time_ns, int64_t cpu,
                           int64_t count)
{
    vec_at(&translator->cpus, cpu)->witnessed = false;
    vec_push(&translator->events, (struct event){.time_ns = time_ns,
                                                 .kind = EVENT_GAP,
                                                 .cpu = (uint16_t)cpu,
                                                 .flags = GAP_LOST,
                                                 .value = count});
}

void ftrace_translator_free(struct ftrace_translator *translator)
{
    vec_free(&translator->events);
    vec_free(&translator->cpus);
    map_free(&translator->names);
    map_free(&translator->pids);
}
