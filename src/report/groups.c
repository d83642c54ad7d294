#include "report/groups.h"

#include "analysis/roles.h"
#include "base/memory.h"

#define ROW struct thread_row

enum group_kind groups_kind(const char *name)
{
    static const char *const names[] = {[BY_PROCESS] = "process",
                                        [BY_PARENT] = "parent",
                                        [BY_COMM] = "comm",
                                        [BY_CGROUP] = "cgroup",
                                        [BY_ROLE] = "role"};
    for (enum group_kind kind = BY_PROCESS; kind < COUNT_OF(names); kind++)
        if (strcmp(name, names[kind]) == 0)
            return kind;
    return BY_THREAD;
}

/* Also gives the row the group's name. A thread of no known process is a group of its own. */
static uint64_t key_of(struct thread_row *row, enum group_kind kind, const struct analysis *roles)
{
    if (kind == BY_PROCESS) {
        row->comm = row->process_name ? row->process_name : row->comm;
        return (uint64_t)(row->process_serial ? row->process_serial : row->serial);
    }
    if (kind == BY_PARENT)
        return (uint64_t)row->ppid;
    if (kind != BY_ROLE)
        return (uintptr_t)(kind == BY_COMM ? row->comm : row->cgroup);
    struct thread_role role = roles_of(roles, (uint64_t)row->serial);
    row->role = role.name;
    return role.id;
}

static void add_row(struct thread_row *sum, const struct thread_row *row)
{
    for (size_t offset = offsetof(ROW, wall_ns); offset <= offsetof(ROW, on_cpu_ns);
         offset += sizeof(int64_t)) {
        int64_t *total = (int64_t *)((char *)sum + offset);
        int64_t value = CELL(int64_t, row, offset);
        *total = *total == NO_VALUE || value == NO_VALUE ? NO_VALUE : *total + value;
    }
    sum->threads += row->threads;
    sum->procstat_cpu_ns = threads_top_says_ns(sum);
    sum->pid = sum->pid == row->pid ? sum->pid : NO_VALUE;
    sum->ppid = sum->ppid == row->ppid ? sum->ppid : NO_VALUE;
    sum->parent_comm = sum->ppid == NO_VALUE ? NULL
                       : sum->parent_comm    ? sum->parent_comm
                                             : row->parent_comm;
    sum->script = sum->script == row->script ? sum->script : NULL;
    sum->cgroup = sum->cgroup == row->cgroup ? sum->cgroup : NULL;
    sum->comm = sum->comm == row->comm ? sum->comm : NULL;
}

void groups_add(struct groups *groups, struct thread_row row)
{
    size_t index =
        map_index(&groups->numbers, key_of(&row, groups->kind, groups->roles), groups->sums->count);
    row.tid = NO_VALUE;
    row.threads = max64(1, row.threads);
    if (index < groups->sums->count)
        add_row(&groups->sums->items[index], &row);
    else
        vec_push(groups->sums, row);
}

void groups_sum(thread_rows *rows, enum group_kind kind)
{
    struct groups groups = {kind, NULL, rows};
    size_t count = rows->count;
    rows->count = 0;
    for (size_t i = 0; i < count; i++)
        groups_add(&groups, rows->items[i]);
    map_free(&groups.numbers);
}

struct column *groups_columns(enum group_kind kind)
{
    VEC(struct column) columns = {0};
    vec_push(&columns, (struct column)COLUMN(threads, "THREADS", COLUMN_NUMBER, NULL));
    if (kind == BY_PARENT) {
        vec_push(&columns, (struct column)COLUMN(ppid, "PPID", COLUMN_NUMBER, NULL));
        vec_push(&columns, (struct column)COLUMN(parent_comm, "PARENT", COLUMN_TEXT, NULL));
    }
    column_each (column, threads_columns) {
        if (kind == BY_PARENT &&
            (column->offset == offsetof(ROW, ppid) || column->offset == offsetof(ROW, parent_comm)))
            continue;
        struct column shown = *column;
        if (column->offset == offsetof(ROW, tid) ||
            ((kind == BY_CGROUP || kind == BY_PARENT) && column->offset <= offsetof(ROW, comm)))
            shown.heading = NULL;
        if (column->offset == offsetof(ROW, cgroup_name) && kind == BY_CGROUP)
            shown.heading = "CGROUP";
        vec_push(&columns, shown);
        if (column->offset == offsetof(ROW, comm) && kind == BY_ROLE)
            vec_push(&columns, (struct column)COLUMN(role, "ROLE", COLUMN_TEXT, NULL));
    }

    vec_push(&columns, (struct column)COLUMN(short_lived, NULL, COLUMN_NUMBER, NULL));
    vec_push(&columns, (struct column)COLUMN(script, NULL, COLUMN_TEXT, NULL));
    vec_push(&columns, (struct column){0});
    return columns.items;
}
