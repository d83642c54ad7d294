/* Takes up a saved state. It is built apart, and replaces the ledger's only once it is whole. It
 * comes from a file, so each value is forced into its range, and each link is made anew. */
#include "base/memory.h"
#include "ledger/saved_fields.h"

struct loading {
    struct ledger *ledger;
    void *record; /* that is open, or NULL */
    struct saved_table table;
    struct map empty_slots; /* that are not yet listed as free */
};

void saved_abandon(struct ledger *ledger)
{
    struct loading *loading = ledger->loading;
    if (!loading)
        return;
    ledger->loading = NULL;
    ledger_destroy(loading->ledger);
    map_free(&loading->empty_slots);
    free(loading);
}

static int64_t bounded(const struct saved_field *field, int64_t number, int64_t now_ns)
{
    if (field->type == SAVED_TIME)
        number = saved_age(number, now_ns);
    if (number == field->most || (number == NO_VALUE && field->may_be_unset))
        return field->most == EVENT_MAX_TIME_NS ? min64(number, now_ns) : number;
    bool is_time = field->type == SAVED_TIME || field->type == SAVED_LENGTH;
    return max64(field->least, min64(number, is_time ? now_ns : field->most));
}

static void set_field(const struct loading *loading, const struct event *event)
{
    const struct ledger *ledger = loading->ledger;
    const struct saved_field *field = &loading->table.fields[event->flags];
    void *member = (char *)loading->record + field->offset;
    int64_t number = bounded(field, saved_number(event), ledger->now_ns);
    if (field->type == SAVED_STACK)
        *(const struct stack **)member = event->kind == EVENT_SAVED_STACK ? event->stack : NULL;
    else if (field->type == SAVED_NAME)
        *(const char **)member = event->kind == EVENT_SAVED ? event->name : NULL;
    else if (field->type == SAVED_HANDLER)
        *(const struct irq **)member =
            (size_t)number - 1 < ledger->irqs.count ? ledger->irqs.items[number - 1] : NULL;
    else if (field->type == SAVED_OWNER)
        *(struct process **)member = map_get(&ledger->processes, (uint64_t)number);
    else if (field->size == 1)
        *(uint8_t *)member = (uint8_t)number;
    else if (field->size == 4)
        *(int32_t *)member = (int32_t)number;
    else
        *(int64_t *)member = number;
}

static struct task *add_task(struct loading *loading, int32_t tid)
{
    struct ledger *ledger = loading->ledger;
    struct task *task = NULL;
    if (tid && !thread_table_find(ledger, tid)) {
        task = NEW(struct task);
        task->thread = (struct thread){.tid = tid, .slot = (uint32_t)ledger->tasks.count};
        thread_table_index(ledger, task);
    } else {
        map_put(&loading->empty_slots, ledger->tasks.count);
    }
    vec_push(&ledger->tasks, task);
    return task;
}

static struct process *add_process(struct ledger *ledger, int32_t pid)
{
    if (!pid || ledger_process(ledger, pid))
        return NULL;
    struct process *process = NEW(struct process);
    process->pid = pid;
    map_put(&ledger->processes, (uint64_t)pid)->pointer = process;
    return process;
}

static void add_to_list(struct loading *loading, const struct event *event, struct task *task)
{
    struct ledger *ledger = loading->ledger;
    if (event->flags == SAVED_IRQ && event->kind == EVENT_SAVED) {
        irq_identify(ledger, &(struct event){.value = event->value,
                                             .name = event->name,
                                             .flags = (uint8_t)event->current});
    } else if (event->flags == SAVED_FREE_SLOT &&
               map_find(&loading->empty_slots, (uint64_t)event->value)) {
        map_remove(&loading->empty_slots, (uint64_t)event->value);
        vec_push(&ledger->free_slots, (uint32_t)event->value);
    } else if (event->flags == SAVED_WAITER && task) {
        offcpu_list(ledger, task);
    } else if (event->flags == SAVED_USED_TIDS) {
        map_put(&ledger->used_tids, (uint64_t)event->tid / 64)->number = saved_number(event);
    } else if (event->flags == SAVED_ENDED_TID) {
        map_put(&ledger->ended_tids, (uint64_t)event->tid);
    } else if (event->flags == SAVED_SAMPLED_CPU) {
        *vec_at(&ledger->sampled_cpus, event->cpu) = true;
    }
}

/* Returns what its fields go into, with all of them zero; or NULL. */
static void *open_record(struct loading *loading, const struct event *event)
{
    struct ledger *ledger = loading->ledger;
    struct task *task = thread_table_find(ledger, event->tid);
    switch (event->flags) {
    case SAVED_BEGIN:
        *ledger = (struct ledger){.info = ledger->info, .now_ns = ledger->now_ns};
        return ledger;
    case SAVED_CPU: {
        struct cpu *cpu = cpu_get(ledger, event->cpu);
        *cpu = (struct cpu){.id = cpu->id, .taskless = cpu->taskless};
        return cpu;
    }
    case SAVED_PROCESS:
        return add_process(ledger, event->tid);
    case SAVED_TASK:
        return add_task(loading, event->tid);
    case SAVED_ANNEX:
        return task ? memset(thread_table_extras(task), 0, sizeof(struct annex)) : NULL;
    case SAVED_MARKED_CPU:
        return vec_at(&ledger->marked_cpus, event->cpu);
    default:
        add_to_list(loading, event, task);
        return NULL;
    }
}

static void link_cpu(struct ledger *ledger, struct cpu *cpu)
{
    ledger->overflows += cpu->overflowing;
    ledger->unseen_cpus += cpu->loss_ns == INT64_MAX;
    cpu->since_ns = min64(cpu->since_ns, cpu->edge_ns);
    for (int depth = 0; depth < cpu->depth; depth++)
        if (!cpu->frames[depth].irq || (depth && cpu->frames[depth].irq->class == IRQ_SOFT))
            cpu->depth = depth;
}

static void make_unique(struct ledger *ledger, struct map *taken, uint64_t *serial)
{
    while (!*serial || *serial > ledger->serials || map_put(taken, *serial)->number++)
        *serial = ++ledger->serials;
}

static void link_task(struct ledger *ledger, struct task *task, struct map *serials)
{
    make_unique(ledger, serials, &task->thread.serial);
    if (task->thread.process)
        task->thread.process->threads++;
    struct cpu *cpu = cpu_find(ledger, task->cpu);
    if (task->phase == PHASE_RUNNING && cpu && cpu->known && !cpu->task)
        cpu->task = task;
    else if (task->phase == PHASE_RUNNING)
        task->phase = PHASE_UNKNOWN;
    if (task->phase == PHASE_QUEUED) {
        task->off_ns = min64(task->off_ns, task->queued_ns);
        task->throttled_ns = min64(task->throttled_ns, ledger->now_ns - task->queued_ns);
    }
}

static void link_all(struct ledger *ledger)
{
    vec_each (cpu, &ledger->cpus)
        if (*cpu)
            link_cpu(ledger, *cpu);
    struct map serials = {0};
    vec_each (task, &ledger->tasks)
        if (*task)
            link_task(ledger, *task, &serials);
    map_each (entry, &ledger->processes)
        make_unique(ledger, &serials, &((struct process *)entry->pointer)->serial);
    map_free(&serials);
}

/* A sink may hold pointers to the threads that this would free. */
static bool has_sinks(const struct ledger *ledger)
{
#define OR_HEARD(function) || IS_HEARD(ledger, function)
    return false SINK_FUNCTIONS(OR_HEARD);
}

static void take_over(struct ledger *ledger)
{
    struct ledger *loaded = ledger->loading->ledger, old = *ledger;
    link_all(loaded);
    *ledger = *loaded;
    ledger->loading = old.loading;
    ledger->tree_roots = old.tree_roots;
    ledger->is_resumed = true;
    old.loading = NULL;
    old.tree_roots = (struct map){0};
    *loaded = old;
}

void saved_feed(struct ledger *ledger, const struct event *event)
{
    if (event->flags == SAVED_BEGIN ||
        (ledger->loading && ledger->loading->ledger->now_ns != ledger->now_ns))
        saved_abandon(ledger);
    if (event->flags == SAVED_BEGIN && event->value == SAVED_LAYOUT) {
        ledger->loading = NEW(struct loading);
        ledger->loading->ledger = ledger_create(ledger->info);
        ledger->loading->ledger->now_ns = ledger->now_ns;
    }
    struct loading *loading = ledger->loading;
    if (!loading)
        return;
    if (event->flags == SAVED_END) {
        if (!has_sinks(ledger))
            take_over(ledger);
        saved_abandon(ledger);
    } else if (event->flags >= SAVED_BEGIN) {
        loading->record = open_record(loading, event);
        loading->table = saved_fields_of(event->flags);
    } else if (loading->record && event->flags < loading->table.count) {
        set_field(loading, event);
    }
}
