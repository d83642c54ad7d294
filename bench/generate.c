/* Writes the recording of a random schedule, and prints its own books in nanoseconds: the threads'
 * time on a CPU, and their time queued. Each CPU is busy two thirds of the time, and switches some
 * 20,000 times a second. With a LIFE, a thread starts another and ends after about so many slices.
 *
 * Usage: generate CPUS THREADS SWITCHES TRACE [LIFE] */
#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"
#include "run/recorder.h"

#define FIRST_TID 1000
#define THREADS_IN_PROCESS 16
#define MEAN_STEP_NS (20 * US) /* on one CPU */
#define BATCH_EVENTS 8192

typedef VEC(int32_t) tid_list;

struct core {
    int32_t running;
    tid_list queue;
};

struct machine {
    int cpus;
    struct core *cores;
    VEC(int) homes;    /* by tid */
    VEC(int32_t) pids; /* the same */
    int64_t life;
    tid_list asleep;
    int64_t now_ns, most_step_ns, switches;
    int64_t running, queued, running_ns, queued_ns;
    uint64_t random;
    event_list events;
};

static int draw(struct machine *machine, int64_t limit)
{
    machine->random = machine->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((machine->random >> 32) * (uint64_t)limit >> 32);
}

static void add(struct machine *machine, int cpu, enum event_kind kind, struct event event)
{
    int64_t step_ns = draw(machine, machine->most_step_ns + 1);
    event.time_ns = machine->now_ns;
    event.cpu = (uint16_t)cpu;
    event.kind = (uint8_t)kind;
    vec_push(&machine->events, event);
    machine->now_ns += step_ns;
    machine->running_ns += step_ns * machine->running;
    machine->queued_ns += step_ns * machine->queued;
}

static void call_roll(struct machine *machine, int threads)
{
    static const char *const names[] = {"mysqld", "nginx", "java", "node", "postgres"};
    add(machine, 0, EVENT_SNAPSHOT_BEGIN, (struct event){0});
    for (int cpu = 0; cpu < machine->cpus; cpu++)
        add(machine, cpu, EVENT_RUNNING, (struct event){0});
    for (int i = 0, home = 0; i < threads; i++, home = home + 1 < machine->cpus ? home + 1 : 0) {
        struct event thread = {.tid = FIRST_TID + i,
                               .value = FIRST_TID + i - i % THREADS_IN_PROCESS,
                               .name = names[(size_t)i / THREADS_IN_PROCESS % COUNT_OF(names)],
                               .flags = TASK_SLEEPING};
        *vec_at(&machine->homes, thread.tid) = home;
        *vec_at(&machine->pids, thread.tid) = (int32_t)thread.value;
        vec_push(&machine->asleep, thread.tid);
        add(machine, home, EVENT_THREAD, thread);
    }
    add(machine, 0, EVENT_SNAPSHOT_END, (struct event){0});
    add(machine, 0, EVENT_WINDOW, (struct event){0});
}

/* One wake-up in ten is to another CPU than the thread's last. */
static void wake(struct machine *machine, int cpu)
{
    tid_list *asleep = &machine->asleep;
    if (!asleep->count)
        return;
    int32_t *place = &asleep->items[draw(machine, (int64_t)asleep->count)], tid = *place;
    *place = asleep->items[--asleep->count];
    int *home = vec_at(&machine->homes, tid);
    if (!draw(machine, 10)) {
        *home = draw(machine, machine->cpus);
        add(machine, cpu, EVENT_MIGRATE, (struct event){.tid = tid, .value = *home});
    }
    vec_push(&machine->cores[*home].queue, tid);
    machine->queued++;
    add(machine, cpu, EVENT_WAKING,
        (struct event){.tid = tid, .current = machine->cores[cpu].running, .value = *home + 1});
}

/* A process's first thread stays. */
static bool hand_on(struct machine *machine, int cpu, int32_t tid)
{
    int32_t pid = machine->pids.items[tid], heir = (int32_t)machine->pids.count;
    if (!machine->life || tid == pid || draw(machine, machine->life))
        return false;
    vec_push(&machine->pids, pid);
    vec_push(&machine->homes, cpu);
    vec_push(&machine->asleep, heir);
    add(machine, cpu, EVENT_FORK,
        (struct event){.current = tid, .tid = heir, .value = pid, .name = "worker"});
    add(machine, cpu, EVENT_EXIT, (struct event){.tid = tid});
    return true;
}

static void switch_tasks(struct machine *machine, int cpu)
{
    static const uint8_t states[] = {TASK_SLEEPING, TASK_SLEEPING, TASK_SLEEPING, TASK_IOWAIT,
                                     TASK_RUNNABLE};
    struct core *core = &machine->cores[cpu];
    tid_list *queue = &core->queue;
    struct event event = {.current = core->running};
    if (event.current)
        event.flags = states[draw(machine, (int64_t)COUNT_OF(states) - !queue->count)];
    if (event.current && hand_on(machine, cpu, event.current))
        event.flags = TASK_DEAD;
    if (queue->count) {
        event.tid = queue->items[0];
        memmove(queue->items, queue->items + 1, --queue->count * sizeof(*queue->items));
    }
    bool is_preempted = event.current && event.flags == TASK_RUNNABLE;
    tid_list *next_list = is_preempted ? queue : &machine->asleep;
    if (event.current && event.flags != TASK_DEAD)
        vec_push(next_list, event.current);
    core->running = event.tid;
    machine->running += !!event.tid - !!event.current;
    machine->queued += is_preempted - !!event.tid;
    machine->switches++;
    add(machine, cpu, EVENT_SWITCH, event);
}

static void step(struct machine *machine)
{
    int cpu = draw(machine, machine->cpus), percent = draw(machine, 100);
    const struct core *core = &machine->cores[cpu];
    if (percent < 10) {
        add(machine, cpu, EVENT_IRQ_ENTRY, (struct event){.value = 24, .name = "eth0"});
        wake(machine, cpu);
        add(machine, cpu, EVENT_IRQ_EXIT, (struct event){0});
    } else if (percent < 35 && core->running) {
        wake(machine, cpu);
    } else if (percent >= 50 && (core->running || core->queue.count)) {
        switch_tasks(machine, cpu);
    }
}

static bool write_all(struct machine *machine, int64_t switches, struct recorder *recorder,
                      struct ledger *ledger, struct error *error)
{
    for (event_list *events = &machine->events; machine->switches < switches; events->count = 0) {
        while (events->count < BATCH_EVENTS && machine->switches < switches)
            step(machine);
        struct batch batch = {events->items, events->count, machine->now_ns,
                              machine->switches == switches};
        vec_each (event, events)
            ledger_feed(ledger, event);
        if (!recorder_add(recorder, &batch, ledger, error))
            return false;
    }
    return recorder_finish(recorder, error);
}

static void free_machine(struct machine *machine)
{
    for (int cpu = 0; cpu < machine->cpus; cpu++)
        vec_free(&machine->cores[cpu].queue);
    free(machine->cores);
    vec_free(&machine->homes);
    vec_free(&machine->pids);
    vec_free(&machine->asleep);
    vec_free(&machine->events);
}

int main(int count, char **words)
{
    struct machine machine = {.now_ns = SECOND};
    struct source source = {0};
    int threads = count >= 5 ? (int)strtol(words[2], NULL, 10) : 0;
    machine.cpus = count >= 5 ? (int)strtol(words[1], NULL, 10) : 0;
    machine.life = count > 5 ? strtoll(words[5], NULL, 10) : 0;
    if (threads <= 0 || machine.cpus <= 0 || machine.cpus > EVENT_MAX_CPUS) {
        fputs("usage: generate CPUS THREADS SWITCHES TRACE [LIFE]\n", stderr);
        return 2;
    }
    source_init(&source, "live");
    source.info.strict = 1;
    source.info.sees = SEES_WAKEUPS | SEES_HARDIRQS | SEES_SOFTIRQS | SEES_PIDS;
    struct ledger *ledger = ledger_create(&source.info);
    struct recorder recorder;
    recorder_init(&recorder, words[4], true, false, &source.info);
    machine.most_step_ns = 2 * MEAN_STEP_NS / machine.cpus;
    machine.cores = memory_zeroed((size_t)machine.cpus, sizeof(*machine.cores));
    call_roll(&machine, threads);

    struct error error;
    bool done = recorder_start(&recorder, true, &error) &&
                write_all(&machine, strtoll(words[3], NULL, 10), &recorder, ledger, &error);
    recorder_close(&recorder);
    ledger_destroy(ledger);
    if (done)
        printf("%" PRId64 " %" PRId64 "\n", machine.running_ns, machine.queued_ns);
    else
        fprintf(stderr, "%s\n", error.message);
    free_machine(&machine);
    return !done;
}
