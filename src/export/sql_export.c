#include "export/sql_export.h"

#include "analysis/term.h"
#include "base/memory.h"
#include "export/sql.h"
#include "render/about.h"
#include "report/profile/wall.h"

static const char schema[] =
    "PRAGMA user_version = 1;"
    "CREATE TABLE trace (key TEXT PRIMARY KEY, value);"
    "CREATE TABLE cpus (cpu INTEGER PRIMARY KEY, wall_ns INTEGER, task_ns INTEGER,"
    " hardirq_ns INTEGER, softirq_ns INTEGER, idle_ns INTEGER, unknown_ns INTEGER,"
    " steal_ns INTEGER, switches INTEGER);"
    "CREATE TABLE threads (id INTEGER PRIMARY KEY, tid INTEGER, pid INTEGER, comm TEXT,"
    " program TEXT, cgroup TEXT, start_ns INTEGER, end_ns INTEGER, in_scope INTEGER,"
    " wall_ns INTEGER, running_ns INTEGER, interrupted_ns INTEGER, queued_ns INTEGER,"
    " throttled_ns INTEGER, blocked_ns INTEGER, unknown_ns INTEGER, slices INTEGER,"
    " preemptions INTEGER, migrations INTEGER, ppid INTEGER);"
    "CREATE TABLE intervals (thread_id INTEGER REFERENCES threads, start_ns INTEGER,"
    " end_ns INTEGER, duration_ns INTEGER, state TEXT, cpu INTEGER, interrupted_ns INTEGER,"
    " ended_by TEXT, reason TEXT, call TEXT, object TEXT, stack_id INTEGER REFERENCES stacks,"
    " waker_id INTEGER REFERENCES threads, waker_irq TEXT);"
    "CREATE TABLE cpu_intervals (cpu INTEGER REFERENCES cpus, start_ns INTEGER, end_ns INTEGER,"
    " duration_ns INTEGER, state TEXT, thread_id INTEGER REFERENCES threads, irq_ns INTEGER);"
    "CREATE TABLE interrupts (cpu INTEGER REFERENCES cpus, start_ns INTEGER, end_ns INTEGER,"
    " duration_ns INTEGER, kind TEXT, number INTEGER, name TEXT,"
    " thread_id INTEGER REFERENCES threads, is_last INTEGER);"
    "CREATE TABLE stacks (id INTEGER PRIMARY KEY, function TEXT, folded TEXT);"
    "CREATE TABLE frames (stack_id INTEGER REFERENCES stacks, depth INTEGER, symbol TEXT,"
    " image TEXT, line TEXT, is_kernel INTEGER, kind TEXT, PRIMARY KEY (stack_id, depth));"
    "CREATE TABLE stack_times (tid INTEGER, pid INTEGER, comm TEXT, state TEXT,"
    " stack_id INTEGER REFERENCES stacks, time_ns INTEGER, inferred_ns INTEGER);";

static const char indexes[] = "CREATE INDEX intervals_by_thread ON intervals (thread_id, start_ns);"
                              "CREATE INDEX cpu_intervals_by_cpu ON cpu_intervals (cpu, start_ns);";

/* The three columns that every kind of interval has. */
#define TIMES(interval) \
    SQL_NUMBER((interval)->start_ns), SQL_NUMBER((interval)->end_ns), \
        SQL_NUMBER((interval)->end_ns - (interval)->start_ns)

struct writer {
    struct sql sql;
    const struct report *report;
    struct map stack_ids;
    struct stack_reader reader;
};

static struct sql_value id_of(const struct actor *thread)
{
    return SQL_NUMBER(thread ? (int64_t)thread->id : NO_VALUE);
}

static struct sql_value irq_time(const struct writer *writer, int64_t ns)
{
    return SQL_NUMBER(report_if_seen(writer->report, SEES_HARDIRQS | SEES_SOFTIRQS, ns));
}

static void put_stack(struct writer *writer, int64_t id, const struct stack *stack)
{
    struct stack_view view = stack_read(&writer->reader, stack);
    AUTO_FREE char *folded = memory_printf("%s", "");
    for (size_t depth = view.labels.count; depth-- > 0;) {
        const struct frame *frame = stack->frames[depth];
        memory_append(&folded, "%s%s", view.labels.items[depth], depth ? ";" : "");
        sql_insert(&writer->sql, "frames", SQL_NUMBER(id), SQL_NUMBER((int64_t)depth),
                   SQL_TEXT(view.labels.items[depth]), SQL_TEXT(frame->image),
                   SQL_TEXT(frame_source_line(frame, &writer->reader.strings)),
                   SQL_NUMBER(frame->kind == FRAME_KERNEL), SQL_TEXT(frame_kind_name(frame->kind)));
    }
    const char *kept = strpool_add_text(&writer->reader.strings, folded);
    sql_insert(&writer->sql, "stacks", SQL_NUMBER(id), SQL_TEXT(view.function), SQL_TEXT(kept));
}

static int64_t stack_id_of(struct writer *writer, const struct stack *stack)
{
    if (!stack)
        return NO_VALUE;
    struct map_entry *entry = map_put(&writer->stack_ids, (uintptr_t)stack);
    if (!entry->number) {
        entry->number = (int64_t)writer->stack_ids.count;
        put_stack(writer, entry->number, stack);
    }
    return entry->number;
}

static void put_thread_interval(struct writer *writer, const struct interval *interval)
{
    static const char *const endings[ENDINGS] = {[ENDING_PREEMPTED] = "preempted",
                                                 [ENDING_BLOCKED] = "blocked",
                                                 [ENDING_EXITED] = "exited",
                                                 [ENDING_THROTTLED] = "throttled"};
    bool is_running = interval->kind == INTERVAL_CPU;
    int64_t stack_id = stack_id_of(writer, interval->stack);
    const char *irq = interval->irq ? interval->irq->name : "interrupt";
    sql_insert(&writer->sql, "intervals", id_of(interval->thread), TIMES(interval),
               SQL_TEXT(term_name(interval->term)),
               SQL_NUMBER(interval->cpu < 0 ? NO_VALUE : interval->cpu),
               irq_time(writer, is_running ? interval->interrupted_ns : NO_VALUE),
               SQL_TEXT(interval->ended ? endings[interval->ending] : NULL),
               SQL_TEXT(interval->place ? place_reason_name(interval->place) : NULL),
               SQL_TEXT(interval->call), SQL_TEXT(interval->object), SQL_NUMBER(stack_id),
               id_of(is_running ? NULL : interval->other),
               SQL_TEXT(interval->waker == WOKEN_BY_INTERRUPT ? irq : NULL));
}

static bool put_interval(void *user, const void *record)
{
    struct writer *writer = user;
    const struct interval *interval = record;
    if (interval->start_ns == interval->end_ns && !interval->ended)
        return true;
    if (interval->kind == INTERVAL_IRQ)
        sql_insert(&writer->sql, "interrupts", SQL_NUMBER(interval->cpu), TIMES(interval),
                   SQL_TEXT(interval->irq->class == IRQ_SOFT ? "softirq" : "hardirq"),
                   SQL_NUMBER(interval->irq->number), SQL_TEXT(interval->irq->name),
                   id_of(interval->thread), SQL_NUMBER(interval->ended));
    else if (interval->thread && interval->thread->totals)
        put_thread_interval(writer, interval);
    if (interval->kind == INTERVAL_CPU &&
        scope_has_cpu(writer->report->context.scope, interval->cpu))
        sql_insert(&writer->sql, "cpu_intervals", SQL_NUMBER(interval->cpu), TIMES(interval),
                   SQL_TEXT(term_name(interval->term)), id_of(interval->thread),
                   irq_time(writer, interval->irq_ns));
    return !writer->sql.failure;
}

static void put_thread(struct writer *writer, const struct actor *thread)
{
    const struct thread_row *totals = thread->totals;
#define TOTAL(member) SQL_NUMBER(totals ? totals->member : NO_VALUE)
    sql_insert(&writer->sql, "threads", id_of(thread), SQL_NUMBER(thread->who.tid),
               SQL_NUMBER(thread->who.pid), SQL_TEXT(thread->who.comm), SQL_TEXT(thread->program),
               SQL_TEXT(thread->cgroup), SQL_NUMBER(thread->start_ns), SQL_NUMBER(thread->end_ns),
               SQL_NUMBER(totals != NULL), TOTAL(wall_ns), TOTAL(running_ns), TOTAL(interrupted_ns),
               TOTAL(queued_ns), TOTAL(throttled_ns), TOTAL(blocked_ns), TOTAL(unknown_ns),
               TOTAL(slices), TOTAL(preemptions), TOTAL(migrations),
               SQL_NUMBER(thread->ppid ? thread->ppid : NO_VALUE));
}

static void put_totals(struct writer *writer, const struct intervals *intervals)
{
    const struct table *cpus = &intervals->cpus->tables[0];
    const struct table *stacks = &intervals->wall->tables[WALL_STACKS];
    for (size_t i = 0; i < cpus->count; i++) {
        const struct cpu_row *row = table_row(cpus, i);
        sql_insert(&writer->sql, "cpus", SQL_NUMBER(row->cpu), SQL_NUMBER(row->wall_ns),
                   SQL_NUMBER(row->task_ns), SQL_NUMBER(row->hardirq_ns),
                   SQL_NUMBER(row->softirq_ns), SQL_NUMBER(row->idle_ns),
                   SQL_NUMBER(row->unknown_ns), SQL_NUMBER(row->steal_ns),
                   SQL_NUMBER(row->switches));
    }
    vec_each (thread, &intervals->actors)
        if ((*thread)->totals || (*thread)->is_mentioned)
            put_thread(writer, *thread);
    for (size_t i = 0; i < stacks->count; i++) {
        const struct wall_stack *row = table_row(stacks, i);
        int64_t stack_id = stack_id_of(writer, row->stack);
        sql_insert(&writer->sql, "stack_times", SQL_NUMBER(row->tid), SQL_NUMBER(row->pid),
                   SQL_TEXT(row->comm), SQL_TEXT(term_name(row->term)), SQL_NUMBER(stack_id),
                   SQL_NUMBER(row->time_ns), SQL_NUMBER(row->inferred_ns));
    }
}

/* Frees the list. */
static void put_facts(struct writer *writer, const char *prefix, facts list)
{
    vec_each (fact, &list) {
        AUTO_FREE char *key = memory_printf("%s%s", prefix, fact->key);
        const char *kept = strpool_add_text(&writer->reader.strings, key);
        sql_insert(&writer->sql, "trace", SQL_TEXT(kept),
                   fact->type == FACT_TEXT ? SQL_TEXT(fact->text) : SQL_NUMBER(fact->number));
    }
    vec_free(&list);
}

static void put_trace(struct writer *writer, const struct period *period)
{
    const struct source_info *info = writer->report->context.info;
    facts window = {0}, capabilities = {0};
    facts_number(&window, "start_ns", period->start_ns);
    facts_number(&window, "end_ns", period->end_ns);
    for (unsigned bit = 0; bit < CAPABILITY_COUNT; bit++)
        facts_bool(&capabilities, source_capability_name(bit), info->sees & 1U << bit);
    facts_bool(&capabilities, "idle", !info->per_task);
    put_facts(writer, "", window);
    put_facts(writer, "source.", about_source(info));
    put_facts(writer, "sees.", capabilities);
    put_facts(writer, "scope.", about_scope(writer->report->context.scope));
    put_facts(writer, "quality.", about_quality(info, &period->tally));
    if (info->program)
        put_facts(writer, "program.", about_program(&writer->report->context));
}

bool sql_export(const char *path, const char *name, const struct intervals *intervals,
                const struct period *period, struct error *error)
{
    struct writer writer = {.report = &intervals->report};
    sql_open(&writer.sql, path);
    sql_run(&writer.sql, schema);
    put_trace(&writer, period);
    put_totals(&writer, intervals);
    bool replayed = intervals_replay(intervals, put_interval, &writer, error);
    sql_run(&writer.sql, indexes);
    bool closed = sql_close(&writer.sql, name, error);
    map_free(&writer.stack_ids);
    stack_reader_free(&writer.reader);
    return replayed && closed;
}
