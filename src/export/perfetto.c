#include "export/perfetto.h"

#include <limits.h>

#include "analysis/term.h"
#include "base/memory.h"
#include "export/perfetto_packets.h"

/* Perfetto takes a trace with more for a damaged one. */
#define MOST_CPUS 1024

/* What has been written of a CPU. */
struct lane {
    struct packet_task task; /* whom it shows running */
    uint64_t serial;         /* of the same, if we know who that is; or 0 */
    struct interval latest;  /* the switch that ends it, if one does, is yet to be written */
    struct packet_task next; /* after that switch */
    bool has_begun, has_unknown;
};

/* And of a thread, until its end. */
struct row {
    int64_t left_ns; /* the end of its latest time on a CPU of the scope */
    int last_cpu;    /* that CPU, plus 1 */
    bool is_runnable;
    size_t runs;            /* its intervals on any CPU so far */
    VEC(uint8_t) elsewhere; /* a bit for each of the whole trace's: that CPU has no track */
};

struct writer {
    struct packets packets;
    const struct scope *scope;
    int home_cpu; /* takes the events that happen on none */
    VEC(struct lane) lanes;
    struct map rows;        /* by serial */
    struct map shared_tids; /* a set: those that several threads ended with */
};

static const struct packet_task idle_task = {.priority = INTERVAL_USUAL_PRIORITY};

static struct row *row_of(struct writer *writer, uint64_t serial)
{
    struct row *row = map_get(&writer->rows, serial);
    return row ? row : (map_put(&writer->rows, serial)->pointer = NEW(struct row));
}

static void free_row(struct row *row)
{
    if (row)
        vec_free(&row->elsewhere);
    free(row);
}

static void drop_row(struct writer *writer, uint64_t serial)
{
    free_row(map_get(&writer->rows, serial));
    map_remove(&writer->rows, serial);
}

static struct packet_task task_of(const struct actor *thread, int32_t tid, int32_t priority)
{
    return (struct packet_task){tid, priority, thread ? thread->who.comm : NULL};
}

static bool is_shown(const struct actor *thread)
{
    return (thread->in_scope || thread->is_mentioned) && thread->start_ns != NO_VALUE;
}

static int shown_cpu(const struct writer *writer, int cpu)
{
    return cpu >= 0 && scope_has_cpu(writer->scope, cpu) ? cpu : writer->home_cpu;
}

static bool note_run(void *user, const struct interval *interval)
{
    struct writer *writer = user;
    if (interval->kind == INTERVAL_END && !row_of(writer, interval->serial)->elsewhere.count)
        drop_row(writer, interval->serial);
    if (interval->kind != INTERVAL_CPU || !interval->thread)
        return true;
    struct row *row = row_of(writer, interval->serial);
    if (!scope_has_cpu(writer->scope, interval->cpu))
        *vec_at(&row->elsewhere, row->runs / CHAR_BIT) |= 1U << row->runs % CHAR_BIT;
    row->runs++;
    return true;
}

/* In Perfetto only a switch ends the state Runnable. So a thread must not enter it if its next
 * switch is on a CPU that has no track. */
static bool runs_next_elsewhere(const struct row *row)
{
    return row->runs / CHAR_BIT < row->elsewhere.count &&
           row->elsewhere.items[row->runs / CHAR_BIT] >> row->runs % CHAR_BIT & 1;
}

static void put_switch(struct writer *writer, int cpu, int64_t time_ns, enum task_state state,
                       uint64_t serial, struct packet_task next)
{
    struct lane *lane = &writer->lanes.items[cpu];
    packets_switch(&writer->packets, (struct packet_origin){time_ns, cpu, lane->task.tid},
                   &lane->task, lane->task.tid ? state : TASK_RUNNABLE, &next);
    lane->task = next;
    lane->serial = serial;
    lane->has_begun = true;
}

/* The ledger tells of the next thread's wake-up after the switch. If the two have the same time,
 * Perfetto must get the wake-up first, or it drops it. */
static void put_due_switch(struct writer *writer, int cpu)
{
    struct lane *lane = vec_at(&writer->lanes, cpu);
    struct interval *latest = &lane->latest;
    if (latest->ended)
        put_switch(writer, cpu, latest->end_ns, latest->state, latest->other_serial, lane->next);
    latest->ended = false;
}

/* We can vouch for the CPU no further. */
static void put_last_switch(struct writer *writer, int cpu)
{
    put_switch(writer, cpu, writer->lanes.items[cpu].latest.end_ns, TASK_UNSURE, 0, idle_task);
}

/* Perfetto knows only of threads and of the idle task, so this goes on a track beside the CPU's. */
static void put_unknown(struct writer *writer, struct lane *lane, const struct interval *interval)
{
    if (!lane->has_unknown) {
        AUTO_FREE char *name = memory_printf("Unknown on CPU %d", interval->cpu);
        packets_track(&writer->packets, interval->cpu + 1, name);
        lane->has_unknown = true;
    }
    packets_track_slice(&writer->packets, interval->cpu + 1, interval->start_ns, interval->end_ns,
                        "unknown");
}

static void put_cpu(struct writer *writer, const struct interval *interval)
{
    struct lane *lane = vec_at(&writer->lanes, interval->cpu);
    struct packet_task task = task_of(interval->thread, interval->tid, interval->priority);
    bool is_unknown = interval->term == TERM_UNKNOWN;
    bool is_empty = interval->start_ns == interval->end_ns;
    put_due_switch(writer, interval->cpu);
    lane->latest = *interval;
    lane->next = task_of(interval->other, interval->other_tid, interval->other_priority);
    if (is_empty && !interval->ended)
        return;
    /* Where no switch was seen, we lost sight of one thread or caught sight of another. */
    if (lane->has_begun ? lane->task.tid != task.tid : !is_unknown)
        put_switch(writer, interval->cpu, interval->start_ns, TASK_UNSURE, interval->serial, task);
    lane->task = task;
    lane->serial = interval->serial;
    if (is_unknown)
        put_unknown(writer, lane, interval);
}

/* All of a thread's go with one CPU, which keeps an end before the beginning that it touches. */
static void put_slice(struct writer *writer, const struct interval *interval, const char *name)
{
    if (interval->thread->in_scope && interval->end_ns > interval->start_ns)
        packets_thread_slice(
            &writer->packets,
            (struct packet_origin){interval->start_ns, writer->home_cpu, interval->tid},
            interval->end_ns, name, interval->place ? place_reason_name(interval->place) : NULL);
}

static void put_running(struct writer *writer, const struct interval *interval)
{
    struct row *row = row_of(writer, interval->serial);
    if (scope_has_cpu(writer->scope, interval->cpu)) {
        row->last_cpu = interval->cpu + 1;
        row->left_ns = interval->end_ns;
        row->is_runnable = interval->ended && interval->state == TASK_RUNNABLE;
    } else {
        put_slice(writer, interval, "running on another CPU");
    }
}

/* A wait that follows no sleep gets a wake-up too, from nobody, or it would be drawn as a sleep. */
static void put_off(struct writer *writer, const struct interval *interval)
{
    struct row *row = row_of(writer, interval->serial);
    bool was_woken = interval->waker != WOKEN_UNSEEN;
    bool is_waiting = interval->term == TERM_QUEUED || interval->term == TERM_THROTTLED;
    put_slice(writer, interval, term_name(interval->term));
    if (runs_next_elsewhere(row))
        return;
    if (was_woken || (is_waiting && !row->is_runnable)) {
        struct packet_task task = task_of(interval->thread, interval->tid, interval->priority);
        struct packet_origin origin = {was_woken ? interval->end_ns : interval->start_ns,
                                       shown_cpu(writer, interval->other_cpu),
                                       interval->other ? (int32_t)interval->other->who.tid : 0};
        if (vec_at(&writer->lanes, origin.cpu)->latest.serial == interval->serial)
            put_due_switch(writer, origin.cpu);
        packets_waking(&writer->packets, origin, &task, interval->cpu);
    }
    row->is_runnable = was_woken || is_waiting;
}

/* As in the kernel, a process's first tid is freed only with its last thread. */
static void put_end(struct writer *writer, const struct interval *interval)
{
    const struct actor *thread = interval->thread;
    const struct row *row = row_of(writer, interval->serial);
    int cpu = row->last_cpu - 1;
    if (cpu >= 0)
        put_due_switch(writer, cpu);
    if (cpu >= 0 && writer->lanes.items[cpu].serial == interval->serial)
        put_last_switch(writer, cpu);
    /* It must come after the thread's last event, be that a switch or the end of a slice. */
    bool left_just_now = cpu >= 0 && row->left_ns == interval->end_ns;
    struct packet_origin origin = {interval->end_ns, left_just_now ? cpu : writer->home_cpu};
    if (thread->who.pid != interval->tid)
        packets_free_tid(&writer->packets, origin, interval->tid);
    if (interval->ends_process)
        packets_free_tid(&writer->packets, origin, (int32_t)thread->who.pid);
}

/* Perfetto cannot follow a thread that exec gives a new tid. It stays one thread, under its last,
 * unless that was another's meanwhile. */
static int32_t shown_tid(const struct writer *writer, const struct actor *thread, int32_t tid)
{
    if (!thread || thread->who.tid == tid)
        return tid;
    return map_has_bit(&writer->shared_tids, (uint64_t)thread->who.tid) ? tid
                                                                        : (int32_t)thread->who.tid;
}

static bool put_interval(void *user, const struct interval *original)
{
    struct writer *writer = user;
    struct interval copy = *original;
    const struct interval *interval = &copy;
    copy.tid = shown_tid(writer, copy.thread, copy.tid);
    copy.other_tid = shown_tid(writer, copy.other, copy.other_tid);
    if (interval->kind == INTERVAL_CPU && interval->thread) {
        struct row *row = row_of(writer, interval->serial);
        row->runs++;
        if (interval->state == TASK_RUNNABLE && runs_next_elsewhere(row))
            copy.state = TASK_UNSURE;
    }
    if (interval->kind == INTERVAL_CPU && scope_has_cpu(writer->scope, interval->cpu))
        put_cpu(writer, interval);
    if (interval->kind == INTERVAL_IRQ && interval->end_ns > interval->start_ns)
        packets_irq(&writer->packets,
                    (struct packet_origin){interval->start_ns, interval->cpu, interval->tid},
                    interval->end_ns, interval->irq);
    if (interval->thread && is_shown(interval->thread)) {
        if (interval->kind == INTERVAL_CPU)
            put_running(writer, interval);
        else if (interval->kind == INTERVAL_OFF)
            put_off(writer, interval);
        else if (interval->kind == INTERVAL_END)
            put_end(writer, interval);
    }
    if (interval->kind == INTERVAL_END)
        drop_row(writer, interval->serial);
    return !ferror(writer->packets.out);
}

/* Each is told inside its life, when its tid can be nobody else's. Perfetto takes a second parent
 * for a reused pid, so a process is told once: by its first thread, which knows the parent. */
static void put_tree(struct writer *writer, const struct intervals *intervals)
{
    struct map told = {0};
    for (int leaders = 1; leaders >= 0; leaders--) {
        for (size_t id = 1; id <= intervals_actor_count(intervals); id++) {
            const struct actor *thread = intervals_actor(intervals, id);
            const struct identity *who = &thread->who;
            if (!is_shown(thread) || !thread->process_serial || (who->tid == who->pid) != leaders)
                continue;
            if (map_set_bit(&told, thread->process_serial))
                packets_process(&writer->packets, min64(thread->start_ns + 1, thread->end_ns),
                                who->pid, leaders ? thread->parent : 0, thread->program);
            packets_thread(&writer->packets, max64(thread->start_ns, thread->end_ns - 1), who->tid,
                           who->pid, who->comm);
        }
    }
    map_free(&told);
}

static void find_shared_tids(struct writer *writer, const struct intervals *intervals)
{
    struct map tids = {0};
    for (size_t id = 1; id <= intervals_actor_count(intervals); id++) {
        uint64_t tid = (uint64_t)intervals_actor(intervals, id)->who.tid;
        if (!map_set_bit(&tids, tid))
            map_set_bit(&writer->shared_tids, tid);
    }
    map_free(&tids);
}

bool perfetto_write(FILE *out, const struct intervals *intervals, struct error *error)
{
    const struct table *cpus = &intervals->cpus->tables[0];
    const struct cpu_row *rows = cpus->rows;
    if (cpus->count && rows[cpus->count - 1].cpu >= MOST_CPUS)
        return error_set(error, "Perfetto reads no CPU above %d; choose some with -C",
                         MOST_CPUS - 1);
    struct writer writer = {.packets = {.out = out},
                            .scope = intervals->report.context.scope,
                            .home_cpu = cpus->count ? (int)rows[0].cpu : 0};
    find_shared_tids(&writer, intervals);
    put_tree(&writer, intervals);
    bool done = !writer.scope->cpus.count || intervals_replay(intervals, note_run, &writer, error);
    map_each (entry, &writer.rows)
        ((struct row *)entry->pointer)->runs = 0;
    done = done && intervals_replay(intervals, put_interval, &writer, error);
    /* Perfetto gives no length to a slice that no switch ends. */
    for (int cpu = 0; cpu < (int)writer.lanes.count; cpu++)
        if (writer.lanes.items[cpu].has_begun)
            put_last_switch(&writer, cpu);
    packets_close(&writer.packets);
    vec_free(&writer.lanes);
    map_each (entry, &writer.rows)
        free_row(entry->pointer);
    map_free(&writer.rows);
    map_free(&writer.shared_tids);
    return done;
}
