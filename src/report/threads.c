#include "report/threads.h"

#include "analysis/cgroup_name.h"
#include "analysis/lineage.h"
#include "analysis/roles.h"
#include "base/paged.h"
#include "report/blame.h"
#include "report/groups.h"
#include "report/path.h"
#include "report/short_lived.h"

/* /proc rounds utime and stime down to 10 ms each, so a step of their sum is off by up to this. */
#define MOST_ROUNDING_NS (20 * MS)

#define ROW struct thread_row

const struct column threads_columns[] = {
    COLUMN(tid, "TID", COLUMN_NUMBER, "the thread; a reused id has a row for each of its owners"),
    COLUMN(pid, "PID", COLUMN_NUMBER, "its process"),
    COLUMN(comm, "COMM", COLUMN_TEXT, "its last name"),
    SHARE(NULL, on_cpu_ns, "CPU", interval_ns, "running + interrupted, as a share of the interval"),
    SHARE("procstat_cpu_ns", procstat_cpu_ns, "TOP-SAYS", interval_ns,
          "utime + stime according to /proc"),
    COLUMN(wall_ns, NULL, COLUMN_MS, "its life inside the interval: the sum of the next six"),
    COLUMN(running_ns, "RUNNING", COLUMN_MS, "on a CPU, doing its own work"),
    COLUMN(interrupted_ns, "INTERRUPTED", COLUMN_MS, "on a CPU, under an interrupt"),
    COLUMN(queued_ns, "QUEUED", COLUMN_MS, "runnable, and waiting for a CPU"),
    COLUMN(throttled_ns, "THROTTLED", COLUMN_MS,
           "runnable, and held back by a quota or a real-time limit"),
    COLUMN(blocked_ns, "BLOCKED", COLUMN_MS, "asleep"),
    COLUMN(blocked_open_ns, "+", COLUMN_MARK, "of that, in sleeps that reach beyond the interval"),
    COLUMN(unknown_ns, "UNKNOWN", COLUMN_MS, "time that the trace cannot vouch for"),
    COLUMN(slices, "SLICES", COLUMN_NUMBER, "times it left a CPU"),
    COLUMN(preemptions, "PREEMPTED", COLUMN_NUMBER, "of those, while still runnable"),
    COLUMN(migrations, "MIGRATED", COLUMN_NUMBER, "moves to another CPU"),
    COLUMN(ppid, NULL, COLUMN_NUMBER, "the process that started its process"),
    COLUMN(parent_comm, NULL, COLUMN_TEXT, "that one's name, unless it has ended"),
    COLUMN(cgroup, NULL, COLUMN_TEXT, "its last; the cpu controller's, unless that is the root"),
    COLUMN(cgroup_name, NULL, COLUMN_TEXT, "its systemd unit or container, or else that path"),
    NESTED(waited_for, blame_columns, "with --blame: who had the CPU while it was queued"),
    {0},
};

/* The sums of a live thread's row. */
struct account {
    int64_t running_ns, interrupted_ns, queued_ns, throttled_ns, blocked_ns, unknown_ns;
    int64_t blocked_open_ns, slices, preemptions, migrations, claimed_ns;
    int64_t read_ns; /* its time on CPU between the readings in `claimed_ns` */
    bool was_read, on_scoped_cpu;
};

struct threads {
    struct report report;
    struct threads_options options;
    struct report *blame, *path;
    struct analysis *roles;
    struct column *group_columns;
    VEC(struct account) accounts; /* by slot */
    thread_rows rows;
    struct paged ended; /* of struct thread_row; they come before those in `rows` */
    struct short_lived short_lived;
    int64_t now_ns, steal_ns;
    struct strpool strings;
};

static struct account *account_of(struct sink *sink, const struct thread *thread)
{
    return vec_at(&((struct threads *)sink)->accounts, thread->slot);
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct account *account = account_of(sink, span->thread);
    int64_t length_ns = span->end_ns - span->start_ns;
    ((struct threads *)sink)->now_ns = span->end_ns;
    account->on_scoped_cpu |= scope_has_cpu(((struct report *)sink)->context.scope, span->cpu);
    if (span->term == TERM_RUNNING) {
        account->running_ns += length_ns - span->irq_ns;
        account->interrupted_ns += span->irq_ns;
    } else if (span->term == TERM_QUEUED) {
        account->queued_ns += length_ns;
    } else if (span->term == TERM_THROTTLED) {
        account->throttled_ns += length_ns;
    } else if (span->term == TERM_BLOCKED) {
        account->blocked_ns += length_ns;
        account->blocked_open_ns += span->open ? length_ns : 0;
    } else {
        account->unknown_ns += length_ns;
    }
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    if (!episode->ended)
        return;
    struct account *account = account_of(sink, episode->thread);
    account->slices++;
    account->preemptions += episode->wait->state == TASK_RUNNABLE;
}

static void on_migration(struct sink *sink, const struct queue_event *migration)
{
    account_of(sink, migration->thread)->migrations++;
}

static void on_reading(struct sink *sink, const struct reading *reading)
{
    if (!reading->thread) {
        ((struct threads *)sink)->steal_ns += reading->steal_ns;
        return;
    }
    struct account *account = account_of(sink, reading->thread);
    account->claimed_ns += reading->claimed_ns;
    account->read_ns += reading->true_ns;
    account->was_read = true;
}

static int compare_rows(const void *left, const void *right)
{
    const struct thread_row *a = left;
    const struct thread_row *b = right;
    if (a->sort_value != b->sort_value)
        return compare64(b->sort_value, a->sort_value);
    return a->tid != b->tid ? compare64(a->tid, b->tid) : compare64(a->serial, b->serial);
}

static int64_t sort_value(const struct column *sort, const struct thread_row *row)
{
    if (!sort)
        return row->on_cpu_ns;
    int64_t value = CELL(int64_t, row, sort->offset);
    bool is_id = sort->offset == offsetof(ROW, tid) || sort->offset == offsetof(ROW, pid) ||
                 sort->offset == offsetof(ROW, ppid);
    return is_id && value != NO_VALUE ? -value : value;
}

static void sort_and_limit(struct threads *threads)
{
    vec_each (row, &threads->rows)
        row->sort_value = sort_value(threads->options.sort, row);
    vec_sort(&threads->rows, compare_rows);
    if (threads->options.limit && threads->rows.count > threads->options.limit)
        threads->rows.count = threads->options.limit;
}

static struct thread_row row_of(const struct account *account)
{
    int64_t on_cpu_ns = account->running_ns + account->interrupted_ns;
    return (struct thread_row){
        .wall_ns = on_cpu_ns + account->queued_ns + account->throttled_ns + account->blocked_ns +
                   account->unknown_ns,
        .running_ns = account->running_ns,
        .interrupted_ns = account->interrupted_ns,
        .queued_ns = account->queued_ns,
        .throttled_ns = account->throttled_ns,
        .blocked_ns = account->blocked_ns,
        .unknown_ns = account->unknown_ns,
        .blocked_open_ns = account->blocked_open_ns,
        .slices = account->slices,
        .preemptions = account->preemptions,
        .migrations = account->migrations,
        .claimed_ns = account->claimed_ns,
        .uncovered_ns = llabs(account->read_ns - on_cpu_ns),
        .rounding_ns = max64(-MOST_ROUNDING_NS,
                             min64(MOST_ROUNDING_NS, account->read_ns - account->claimed_ns)),
        .runners = on_cpu_ns > 0,
        .on_cpu_ns = on_cpu_ns,
    };
}

/* top reads a process's own counter, which is rounded once. We have only its threads', each rounded
 * by itself, so many brief ones add up to nothing. */
int64_t threads_top_says_ns(const struct thread_row *row)
{
    int64_t excess_ns = row->uncovered_ns - row->on_cpu_ns / 20;
    int64_t length_ns = min64(row->wall_ns, row->interval_ns);
    bool is_covered = excess_ns <= min64(MS, length_ns / 200);
    bool adds_up = row->runners <= 1 ||
                   excess_ns + llabs(row->rounding_ns) <= min64(MOST_ROUNDING_NS, length_ns / 100);
    return is_covered && adds_up ? row->claimed_ns : NO_VALUE;
}

static void name_parent(const struct ledger *ledger, const struct process *process,
                        struct thread_row *row)
{
    const struct process *parent = process ? lineage_parent(ledger, process) : NULL;
    row->ppid = process && process->ppid ? process->ppid : NO_VALUE;
    row->parent_comm = parent ? parent->name : NULL;
}

/* False if the thread has no row. */
static bool close_account(struct threads *threads, const struct thread *thread,
                          struct thread_row *row)
{
    struct account *open = vec_at(&threads->accounts, thread->slot);
    struct account account = *open;
    *row = row_of(&account);
    *open = (struct account){0};
    if (!account.on_scoped_cpu || (!row->wall_ns && !row->slices) ||
        !scope_has_thread(threads->report.context.scope, thread))
        return false;

    struct identity identity = thread_identity(thread);
    row->tid = identity.tid;
    row->pid = identity.pid;
    row->comm = identity.comm;
    name_parent(threads->report.context.ledger, thread->process, row);
    row->cgroup = thread_cgroup(thread);
    row->serial = (int64_t)thread->serial;
    row->process_serial = thread->process ? (int64_t)thread->process->serial : 0;
    row->process_name = thread->process ? thread->process->name : NULL;
    /* The readings must cover the thread's time on CPU in this interval, and no other. */
    if (account.was_read)
        row->uncovered_ns =
            max64(row->uncovered_ns, ledger_unread_ns(threads->report.context.ledger, thread));
    else
        row->uncovered_ns += row->unknown_ns;
    /* These two serve the sort below, until the interval's end settles them. */
    row->interval_ns = row->wall_ns;
    row->procstat_cpu_ns = threads_top_says_ns(row);
    return true;
}

static bool has_paged_rows(const struct threads *threads)
{
    return threads->options.is_fetched && (threads->options.by || !threads->options.limit);
}

static void page_rows_out(struct threads *threads)
{
    vec_each (row, &threads->rows)
        paged_push(&threads->ended, row);
    threads->rows.count = 0;
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct threads *threads = (struct threads *)sink;
    const struct ledger *ledger = threads->report.context.ledger;
    struct thread_row row;
    bool has_row = close_account(threads, thread, &row);
    bool is_taken = threads->options.sums_short_lived && !ledger_is_cutting(ledger) &&
                    short_lived_take(&threads->short_lived, ledger, thread, threads->now_ns,
                                     has_row ? &row : NULL, &threads->rows);
    if (has_row && threads->options.take)
        threads->options.take(threads->options.user, &row);
    else if (has_row && !is_taken)
        vec_push(&threads->rows, row);
    if (has_paged_rows(threads))
        page_rows_out(threads);
    else if (!threads->options.by && threads->options.limit &&
             threads->rows.count > 2 * threads->options.limit + 1024)
        sort_and_limit(threads);
}

static struct thread_row *settle(struct threads *threads, struct thread_row *row,
                                 const struct period *period)
{
    const struct report *report = &threads->report;
    row->interval_ns = period->end_ns - period->start_ns;
    row->machine_steal_ns = threads->steal_ns;
    row->interrupted_ns =
        report_if_seen(report, SEES_HARDIRQS | SEES_SOFTIRQS, row->interrupted_ns);
    row->throttled_ns = report_if_seen(report, SEES_THROTTLING, row->throttled_ns);
    row->claimed_ns = report_if_seen(report, SEES_PROCSTAT, row->claimed_ns);
    row->procstat_cpu_ns = threads_top_says_ns(row);
    return row;
}

/* For a row that is shown. */
static void describe(struct threads *threads, struct thread_row *row)
{
    row->cgroup_name = cgroup_name(row->cgroup, &threads->strings);
    if (threads->blame)
        row->waited_for = blame_table(threads->blame, (uint64_t)row->serial);
}

static void sum_groups(struct threads *threads, const struct period *period)
{
    struct groups groups = {threads->options.by, threads->roles, &threads->rows};
    if (threads->roles)
        threads->roles->finish(threads->roles, period);
    page_rows_out(threads);
    for (size_t i = 0; i < threads->ended.count; i++) {
        struct thread_row row = *(const struct thread_row *)paged_get(&threads->ended, i);
        groups_add(&groups, *settle(threads, &row, period));
    }
    map_free(&groups.numbers);
    threads->group_columns = groups_columns(threads->options.by);
}

static struct table table_in_memory(struct threads *threads, const struct period *period)
{
    if (threads->options.by)
        sum_groups(threads, period);
    else
        vec_each (row, &threads->rows)
            settle(threads, row, period);
    sort_and_limit(threads);
    vec_each (row, &threads->rows)
        describe(threads, row);
    return TABLE("threads", threads->options.by ? threads->group_columns : threads_columns,
                 &threads->rows);
}

static struct table paged_table(struct threads *threads, const struct period *period)
{
    page_rows_out(threads);
    for (size_t i = 0; i < threads->ended.count; i++) {
        struct thread_row *row = settle(threads, paged_edit(&threads->ended, i), period);
        row->sort_value = sort_value(threads->options.sort, row);
        describe(threads, row);
    }
    paged_sort(&threads->ended, compare_rows);
    return FETCHED_TABLE("threads", threads_columns, threads->ended.count, paged_fetch,
                         &threads->ended);
}

static void finish(struct report *report, const struct period *period)
{
    struct threads *threads = (struct threads *)report;
    vec_free(&threads->accounts); /* the sort needs the room */
    short_lived_flush(&threads->short_lived, &threads->rows);
    report->tables[THREADS_ROWS] = has_paged_rows(threads) && !threads->options.by
                                       ? paged_table(threads, period)
                                       : table_in_memory(threads, period);
    report->tables[THREADS_ROWS].has_nested = threads->blame != NULL;
    if (threads->path) {
        threads->path->finish(threads->path, period);
        report->tables[THREADS_PATH] = threads->path->tables[0];
    }
}

static void release(struct report *report)
{
    struct threads *threads = (struct threads *)report;
    report_destroy(threads->blame);
    analysis_destroy(threads->roles);
    report_destroy(threads->path);
    free(threads->group_columns);
    strpool_free(&threads->strings);
    vec_free(&threads->accounts);
    short_lived_flush(&threads->short_lived, &threads->rows);
    vec_free(&threads->rows);
    paged_free(&threads->ended);
}

struct report *threads_report_create(const struct analysis_context *context,
                                     const struct threads_options *options)
{
    static const struct report prototype = {
        .sink = {.thread_span = on_span,
                 .episode = on_episode,
                 .unwanted_episodes = ~(1U << EPISODE_SLICE),
                 .migration = on_migration,
                 .reading = on_reading,
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct threads *threads = report_create(sizeof(*threads), &prototype, context);
    threads->options = *options;
    threads->ended = PAGED(struct thread_row);
    threads->blame = options->blame ? blame_report_create(context) : NULL;
    threads->roles = options->by == BY_ROLE ? roles_create(context) : NULL;
    threads->path = options->path ? path_report_create(context) : NULL;
    return &threads->report;
}
