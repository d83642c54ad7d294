#include "export/sql_export.h"

#include "analysis/term.h"
#include "base/memory.h"
#include "base/progress.h"
#include "export/sql.h"
#include "export/sql_rows.h"
#include "export/sql_schema.h"
#include "render/about.h"
#include "report/profile/wall.h"

#define ROWS_BETWEEN_UPDATES 4096

/* What many rows have in common. Members that do not apply are zero. */
struct kind {
    const char *state, *ended_by, *reason, *call, *object, *waker_irq, *comm;
    const struct stack *stack;
    const struct irq *irq;
    bool is_last;
};

struct writer {
    struct sql sql;
    const struct report *report;
    struct map stack_ids, kind_ids;
    struct stack_reader reader;
    struct sql_rows of_threads, of_cpus;
    int64_t rows_written, rows;
};

static struct sql_value id_or_null(uint32_t id)
{
    return SQL_NUMBER(id ? (int64_t)id : NO_VALUE);
}

static uint32_t id_of(const struct actor *thread)
{
    return thread ? thread->record.number : 0;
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

static uint32_t kind_id_of(struct writer *writer, const struct kind *kind)
{
    const void *const parts[] = {kind->state, kind->ended_by, kind->reason,
                                 kind->call,  kind->object,   kind->waker_irq,
                                 kind->comm,  kind->stack,    kind->irq};
    uint64_t key = kind->is_last;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = map_pair(key, (uintptr_t)parts[i]);
    size_t known = writer->kind_ids.count;
    uint32_t id = (uint32_t)map_index(&writer->kind_ids, key, known);
    if (id < known)
        return id;
    const struct irq *irq = kind->irq;
    int64_t stack_id = stack_id_of(writer, kind->stack);
    sql_insert(&writer->sql, "kinds", SQL_NUMBER(id), SQL_TEXT(kind->state),
               SQL_TEXT(kind->ended_by), SQL_TEXT(kind->reason), SQL_TEXT(kind->call),
               SQL_TEXT(kind->object), SQL_NUMBER(stack_id), SQL_TEXT(kind->waker_irq),
               SQL_TEXT(kind->comm),
               SQL_TEXT(!irq                     ? NULL
                        : irq->class == IRQ_SOFT ? "softirq"
                                                 : "hardirq"),
               SQL_NUMBER(irq ? irq->number : NO_VALUE), SQL_TEXT(irq ? irq->name : NULL),
               SQL_NUMBER(irq ? kind->is_last : NO_VALUE));
    return id;
}

static void keep_of_thread(struct writer *writer, const struct interval *interval)
{
    static const char *const endings[ENDINGS] = {[ENDING_PREEMPTED] = "preempted",
                                                 [ENDING_BLOCKED] = "blocked",
                                                 [ENDING_EXITED] = "exited",
                                                 [ENDING_THROTTLED] = "throttled"};
    bool is_running = interval->kind == INTERVAL_CPU;
    const char *irq = interval->irq ? interval->irq->name : "interrupt";
    struct kind kind = {.state = term_name(interval->term),
                        .ended_by = interval->ended ? endings[interval->ending] : NULL,
                        .reason = interval->place ? place_reason_name(interval->place) : NULL,
                        .call = interval->call,
                        .object = interval->object,
                        .waker_irq = interval->waker == WOKEN_BY_INTERRUPT ? irq : NULL,
                        .stack = interval->stack};
    sql_rows_add(&writer->of_threads, id_of(interval->thread),
                 &(struct sql_row){interval->start_ns, interval->end_ns - interval->start_ns,
                                   is_running ? interval->interrupted_ns : NO_VALUE,
                                   is_running ? 0 : id_of(interval->other),
                                   kind_id_of(writer, &kind), interval->cpu});
}

static void keep_of_cpu(struct writer *writer, const struct interval *interval)
{
    uint32_t kind_id = kind_id_of(writer, &(struct kind){.state = term_name(interval->term)});
    sql_rows_add(&writer->of_cpus, (uint32_t)interval->cpu,
                 &(struct sql_row){interval->start_ns, interval->end_ns - interval->start_ns,
                                   interval->irq_ns, id_of(interval->thread), kind_id});
}

static void put_interrupt(struct writer *writer, const struct interval *interval)
{
    uint32_t kind_id =
        kind_id_of(writer, &(struct kind){.irq = interval->irq, .is_last = interval->ended});
    sql_insert(&writer->sql, "interrupt_rows", SQL_NUMBER(interval->cpu),
               SQL_NUMBER(interval->start_ns), SQL_NUMBER(interval->end_ns - interval->start_ns),
               SQL_NUMBER(kind_id), id_or_null(id_of(interval->thread)));
}

static bool take_interval(void *user, const struct interval *interval)
{
    struct writer *writer = user;
    if (interval->kind == INTERVAL_END)
        sql_rows_end(&writer->of_threads, id_of(interval->thread));
    if (interval->start_ns == interval->end_ns && !interval->ended)
        return true;
    if (interval->kind == INTERVAL_IRQ)
        put_interrupt(writer, interval);
    else if (interval->thread && interval->thread->in_scope)
        keep_of_thread(writer, interval);
    if (interval->kind == INTERVAL_CPU &&
        scope_has_cpu(writer->report->context.scope, interval->cpu))
        keep_of_cpu(writer, interval);
    return !writer->sql.failure;
}

static void count_row(struct writer *writer)
{
    if (++writer->rows_written % ROWS_BETWEEN_UPDATES == 0)
        progress_update(writer->rows_written, writer->rows);
}

/* The table has the first `columns` of these. */
static void put_keyed(struct writer *writer, const char *table, size_t columns,
                      struct sql_rows *rows)
{
    struct sql_row row;
    for (uint32_t owner = 0; owner < rows->owners; owner++) {
        int64_t last_ns = NO_VALUE, tie = 0;
        sql_rows_rewind(rows, owner);
        while (!writer->sql.failure && sql_rows_next(rows, &row)) {
            tie = row.start_ns == last_ns ? tie + 1 : 0;
            struct sql_value values[] = {
                SQL_NUMBER(owner),       SQL_NUMBER(row.start_ns),
                SQL_NUMBER(tie),         SQL_NUMBER(row.duration_ns),
                SQL_NUMBER(row.kind_id), irq_time(writer, row.irq_ns),
                id_or_null(row.other),   SQL_NUMBER(row.cpu < 0 ? NO_VALUE : row.cpu)};
            sql_insert_row(&writer->sql, table, values, columns);
            last_ns = row.start_ns;
            count_row(writer);
        }
    }
    sql_rows_free(rows);
}

static void put_thread(struct writer *writer, const struct actor *thread)
{
    struct actor_totals totals = thread->totals;
    totals.interrupted_ns = irq_time(writer, totals.interrupted_ns).number;
    totals.throttled_ns = report_if_seen(writer->report, SEES_THROTTLING, totals.throttled_ns);
#define TOTAL(member) SQL_NUMBER(thread->in_scope ? totals.member : NO_VALUE)
    sql_insert(&writer->sql, "threads", SQL_NUMBER(id_of(thread)), SQL_NUMBER(thread->who.tid),
               SQL_NUMBER(thread->who.pid), SQL_TEXT(thread->who.comm), SQL_TEXT(thread->program),
               SQL_TEXT(thread->cgroup), SQL_NUMBER(thread->start_ns), SQL_NUMBER(thread->end_ns),
               SQL_NUMBER(thread->in_scope), TOTAL(wall_ns), TOTAL(running_ns),
               TOTAL(interrupted_ns), TOTAL(queued_ns), TOTAL(throttled_ns), TOTAL(blocked_ns),
               TOTAL(unknown_ns), TOTAL(slices), TOTAL(preemptions), TOTAL(migrations),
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
    for (size_t id = 1; id <= intervals_actor_count(intervals); id++) {
        const struct actor *thread = intervals_actor(intervals, id);
        if (thread->in_scope || thread->is_mentioned)
            put_thread(writer, thread);
    }
    for (size_t i = 0; i < stacks->count; i++) {
        const struct wall_stack *row = table_row(stacks, i);
        uint32_t kind_id = kind_id_of(
            writer,
            &(struct kind){.state = term_name(row->term), .comm = row->comm, .stack = row->stack});
        sql_insert(&writer->sql, "stack_time_rows", SQL_NUMBER(row->tid), SQL_NUMBER(row->pid),
                   SQL_NUMBER(kind_id), SQL_NUMBER(row->time_ns), SQL_NUMBER(row->inferred_ns));
        count_row(writer);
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
    struct writer writer = {
        .report = &intervals->report, .of_threads = sql_rows_empty(), .of_cpus = sql_rows_empty()};
    sql_open(&writer.sql, path, sql_schema);
    put_trace(&writer, period);
    bool replayed = intervals_replay(intervals, take_interval, &writer, error);
    writer.rows = (int64_t)(intervals->wall->tables[WALL_STACKS].count + writer.of_threads.count +
                            writer.of_cpus.count);
    progress_begin("filling the database", writer.rows);
    put_totals(&writer, intervals);
    put_keyed(&writer, "interval_rows", 8, &writer.of_threads);
    put_keyed(&writer, "cpu_interval_rows", 7, &writer.of_cpus);
    bool closed = sql_close(&writer.sql, name, error);
    map_free(&writer.stack_ids);
    map_free(&writer.kind_ids);
    stack_reader_free(&writer.reader);
    return replayed && closed;
}
