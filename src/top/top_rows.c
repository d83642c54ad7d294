#include "top/top_rows.h"

#include <strings.h>
#include <zlib.h>

#include "report/groups.h"

#define ROW struct thread_row
#define TERM(name, heading, help) SHARE(#name, name##_ns, heading, interval_ns, help)

const struct column top_columns[] = {
    [TOP_TID] = COLUMN(tid, "TID", COLUMN_NUMBER, "TID: the thread"),
    [TOP_PPID] = COLUMN(ppid, "PPID", COLUMN_NUMBER, "PPID: the parent of the row's processes"),
    [TOP_PID] = COLUMN(pid, "PID", COLUMN_NUMBER, "PID: the process"),
    [TOP_THREADS] = COLUMN(threads, "THR", COLUMN_NUMBER, "THR: the threads in the row"),
    [TOP_CPU] = SHARE("cpu", on_cpu_ns, "%CPU", interval_ns,
                      "%CPU: running + interrupted; 100 is one CPU, or one thread"),
    [TOP_SAYS] = TERM(procstat_cpu, "TOP-SAYS", "TOP-SAYS: the same, according to /proc"),
    [TOP_RUNNING] = TERM(running, "RUN", "RUN: on a CPU, doing its own work"),
    [TOP_INTERRUPTED] = TERM(interrupted, "IRQ", "IRQ: on a CPU, under an interrupt"),
    [TOP_QUEUED] = TERM(queued, "QUEUE", "QUEUE: runnable, and waiting for a CPU"),
    [TOP_THROTTLED] = TERM(throttled, "THROT", "THROT: held back by a quota or a limit"),
    [TOP_BLOCKED] = TERM(blocked, "BLOCK", "BLOCK: asleep"),
    [TOP_UNKNOWN] = TERM(unknown, "UNKN", "UNKN: time that the trace cannot vouch for"),
    [TOP_SLICES] = COLUMN(slices, "SLICES", COLUMN_NUMBER, "SLICES: times it left a CPU"),
    [TOP_PREEMPTIONS] =
        COLUMN(preemptions, "PREEMPT", COLUMN_NUMBER, "PREEMPT: of those, while still runnable"),
    [TOP_MIGRATIONS] = COLUMN(migrations, "MIGR", COLUMN_NUMBER, "MIGR: moves to another CPU"),
    [TOP_COMMAND] = COLUMN(comm, "COMMAND", COLUMN_TEXT, "COMMAND: its last name"),
    [TOP_PARENT] = COLUMN(parent_comm, "PARENT", COLUMN_TEXT, "PARENT: its name"),
    [TOP_CGROUP] = COLUMN(cgroup_name, "CGROUP", COLUMN_TEXT,
                          "CGROUP: its systemd unit or container, or else the path"),
    [TOP_FIELDS] = {0},
};

static bool is_word(const char *name, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(name, word, length) == 0;
}

const struct column *top_find_column(const char *name, size_t length)
{
    if (length > 3 && strncmp(name + length - 3, "_ns", 3) == 0)
        length -= 3;
    column_each (column, top_columns)
        if (is_word(name, length, column->heading) || is_word(name, length, column->key))
            return column;
    return NULL;
}

bool top_has_column(enum group_kind by, const struct column *column)
{
    switch (column - top_columns) {
    case TOP_TID:
        return by == BY_THREAD;
    case TOP_THREADS:
        return by != BY_THREAD;
    case TOP_PID:
    case TOP_COMMAND:
        return by != BY_CGROUP && by != BY_PARENT;
    case TOP_PPID:
    case TOP_PARENT:
        return by == BY_PARENT;
    default:
        return true;
    }
}

top_key top_key_of(const struct thread_row *row, enum group_kind by)
{
    if (by == BY_CGROUP)
        return row->cgroup ? map_pair(strlen(row->cgroup),
                                      crc32_z(0, (const Bytef *)row->cgroup, strlen(row->cgroup)))
                           : 0;
    if (by == BY_PARENT)
        return (top_key)row->ppid;
    if (row->short_lived)
        return map_pair((uint64_t)row->ppid, 1);
    if (by == BY_THREAD)
        return (top_key)row->tid;
    return (top_key)(row->pid != NO_VALUE ? row->pid : -row->serial);
}

/* Ids and names go up and figures down, unless that is reversed. What is null comes last. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct top_query *query = context;
    const struct thread_row *a = left;
    const struct thread_row *b = right;
    size_t offset = query->sort->offset;
    int order = 0;
    if (query->sort->type == COLUMN_TEXT) {
        const char *first = CELL(const char *, a, offset);
        const char *second = CELL(const char *, b, offset);
        if (!first != !second)
            return first ? -1 : 1;
        order = first ? strcmp(first, second) : 0;
    } else {
        int64_t first = CELL(int64_t, a, offset);
        int64_t second = CELL(int64_t, b, offset);
        if ((first == NO_VALUE) != (second == NO_VALUE))
            return first == NO_VALUE ? 1 : -1;
        order = query->sort <= &top_columns[TOP_PID] ? compare64(first, second)
                                                     : compare64(second, first);
    }
    if (order)
        return query->reversed ? -order : order;
    if (a->on_cpu_ns != b->on_cpu_ns)
        return compare64(b->on_cpu_ns, a->on_cpu_ns);
    if (a->tid != b->tid || a->pid != b->pid)
        return a->tid != b->tid ? compare64(a->tid, b->tid) : compare64(a->pid, b->pid);
    return compare64(a->serial, b->serial);
}

static bool is_idle(const struct thread_row *row)
{
    return !row->on_cpu_ns && !row->queued_ns && !or_zero(row->throttled_ns);
}

struct top_total top_select_rows(const struct top_interval *interval_data,
                                 const struct top_query *query, thread_rows *rows)
{
    struct groups groups = {query->by, NULL, rows};
    rows->count = 0;
    vec_each (row, &interval_data->threads) {
        if (query->within != BY_THREAD && top_key_of(row, query->within) != query->group)
            continue;
        if (query->by == BY_THREAD)
            vec_push(rows, *row);
        else
            groups_add(&groups, *row);
    }
    map_free(&groups.numbers);

    struct top_total total = {0};
    vec_each (row, rows) {
        row->cgroup_name = row->cgroup ? row->cgroup_name : NULL;
        if (!(query->hides_idle && is_idle(row)) &&
            top_filter_takes(&query->filter, row, query->by)) {
            total.on_cpu_ns += row->on_cpu_ns;
            total.queued_ns += row->queued_ns;
            rows->items[total.rows++] = *row;
        }
    }
    if (total.rows)
        qsort_r(rows->items, total.rows, sizeof(*rows->items), compare_rows, (void *)query);
    rows->count = query->limit && query->limit < total.rows ? query->limit : total.rows;
    return total;
}
