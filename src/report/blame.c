#include "report/blame.h"

#include "analysis/cpu_holders.h"
#include "base/paged_map.h"

#define ROW struct blame_row

const struct column blame_columns[] = {
    COLUMN(cause, NULL, COLUMN_TEXT,
           "`thread`; `idle`, for a CPU that was waking up or held back; `unknown`"),
    COLUMN(tid, "TID", COLUMN_NUMBER,
           "the thread that had the CPU, interrupts on top of it included"),
    COLUMN(pid, "PID", COLUMN_NUMBER, "its process"),
    COLUMN(comm, "COMM", COLUMN_TEXT, "its name"),
    COLUMN(queued_ns, "QUEUED", COLUMN_MS, "how long it kept this thread waiting"),
    {0},
};

/* Threads are known by their serial, which starts at 1. */
#define BY_IDLE 0
#define BY_UNKNOWN UINT64_MAX

/* In a queue of n threads each waits for all the others. So among very many, a wait through many
 * tenures is only noted, and is summed if its thread gets a row. */
#define MANY_THREADS 10000
#define MANY_HOLDINGS 64
#define FEWEST_PRUNED 32

/* A CPU's recent past. It reaches back as far as the longest wait that is still going on. */
struct history {
    VEC(struct holding) holdings;
    size_t kept;    /* when it was last pruned */
    bool is_pinned; /* by a noted wait */
};

struct noted_wait {
    int64_t start_ns, end_ns;
    int cpu;
    size_t holdings; /* that its CPU had by then */
};

struct holder_time {
    uint64_t holder;
    int64_t ns;
};

/* That of a thread that has ended is closed, unless it has noted waits. */
struct thread_record {
    struct paged_record record; /* by serial */
    struct identity identity;
    struct map waits; /* holder to nanoseconds */
    VEC(struct noted_wait) noted;
    size_t first_saved, saved_count; /* where a closed one has its waits instead */
};

struct blame {
    struct report report;
    VEC(struct history) histories; /* by CPU */
    struct paged_map records;
    struct paged saved; /* of struct holder_time */
    struct paged rows;  /* of all tables */
    int64_t oldest_ns;  /* no wait that is yet to be told starts before it */
    size_t spans;       /* since that was found */
};

static struct thread_record *record_of(struct blame *blame, uint64_t serial)
{
    return paged_map_at(&blame->records, serial);
}

static struct holding holding_of(const struct span *span)
{
    uint64_t holder = span->thread              ? span->thread->serial
                      : span->term == TERM_IDLE ? BY_IDLE
                                                : BY_UNKNOWN;
    return (struct holding){span->start_ns, span->end_ns, holder};
}

static size_t first_ending_after(const struct history *history, int64_t time_ns)
{
    return FIRST_WHERE(i, 0, history->holdings.count, history->holdings.items[i].end_ns > time_ns);
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    struct blame *blame = (struct blame *)sink;
    const struct ledger *ledger = blame->report.context.ledger;
    struct history *history = vec_at(&blame->histories, span->cpu);
    vec_push(&history->holdings, holding_of(span));
    /* Finding the oldest wait takes a look at every thread, so all CPUs share what it finds. */
    if (++blame->spans > ledger_slots(ledger) + FEWEST_PRUNED) {
        blame->oldest_ns = ledger_oldest_wait_ns(ledger);
        blame->spans = 0;
    }
    if (history->is_pinned || history->holdings.count < 2 * history->kept + FEWEST_PRUNED)
        return;
    size_t old = first_ending_after(history, blame->oldest_ns);
    history->holdings.count -= old;
    memmove(history->holdings.items, history->holdings.items + old,
            history->holdings.count * sizeof(struct holding));
    history->kept = history->holdings.count;
}

static void charge(void *waiter, uint64_t holder, int64_t ns)
{
    map_put(&((struct thread_record *)waiter)->waits, holder)->number += ns;
}

static void charge_past(struct thread_record *waiter, const struct noted_wait *wait,
                        const struct history *history)
{
    holdings_share_out(history->holdings.items, wait->holdings, wait->start_ns, wait->end_ns,
                       charge, waiter);
}

static void on_thread_span(struct sink *sink, const struct span *span)
{
    struct blame *blame = (struct blame *)sink;
    const struct ledger *ledger = blame->report.context.ledger;
    if (span->term != TERM_QUEUED)
        return;
    struct thread_record *waiter = record_of(blame, span->thread->serial);
    struct noted_wait wait = {span->start_ns, span->end_ns, span->cpu};
    struct span open = ledger_open_span(ledger, span->cpu);
    struct holding unbooked = holding_of(&open);
    holdings_share_out(&unbooked, 1, span->start_ns, span->end_ns, charge, waiter);
    if ((size_t)span->cpu >= blame->histories.count)
        return;
    struct history *history = &blame->histories.items[span->cpu];
    wait.holdings = history->holdings.count;
    if (ledger_slots(ledger) > MANY_THREADS &&
        wait.holdings - first_ending_after(history, wait.start_ns) > MANY_HOLDINGS) {
        vec_push(&waiter->noted, wait);
        history->is_pinned = true;
    } else {
        charge_past(waiter, &wait, history);
    }
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct blame *blame = (struct blame *)sink;
    struct thread_record *record = record_of(blame, thread->serial);
    record->identity = thread_identity(thread);
    if (record->noted.count || ledger_is_cutting(blame->report.context.ledger))
        return;
    record->first_saved = blame->saved.count;
    record->saved_count = record->waits.count;
    map_each (wait, &record->waits)
        paged_push(&blame->saved, &(struct holder_time){wait->key, wait->number});
    map_free(&record->waits);
    paged_map_close(&blame->records, thread->serial);
}

static int compare_rows(const void *left, const void *right)
{
    const struct blame_row *a = left;
    const struct blame_row *b = right;
    return a->queued_ns != b->queued_ns ? compare64(b->queued_ns, a->queued_ns)
                                        : compare64(a->tid, b->tid);
}

static struct blame_row row_of(struct blame *blame, struct holder_time time)
{
    if (time.holder == BY_IDLE || time.holder == BY_UNKNOWN)
        return (struct blame_row){NO_VALUE, NO_VALUE, NULL,
                                  time.holder == BY_IDLE ? "idle" : "unknown", time.ns};
    struct identity holder = record_of(blame, time.holder)->identity;
    return (struct blame_row){holder.tid, holder.pid, holder.comm, "thread", time.ns};
}

struct table blame_table(struct report *report, uint64_t serial)
{
    struct blame *blame = (struct blame *)report;
    struct thread_record *record = record_of(blame, serial);
    vec_each (wait, &record->noted)
        charge_past(record, wait, &blame->histories.items[wait->cpu]);
    vec_free(&record->noted);

    struct thread_record waiter = *record; /* a closed one may move */
    VEC(struct blame_row) rows = {0};
    map_each (wait, &waiter.waits)
        vec_push(&rows, row_of(blame, (struct holder_time){wait->key, wait->number}));
    for (size_t i = 0; i < waiter.saved_count; i++) {
        const struct holder_time *time = paged_get(&blame->saved, waiter.first_saved + i);
        vec_push(&rows, row_of(blame, *time));
    }
    vec_sort(&rows, compare_rows);
    struct table table =
        FETCHED_TABLE("waited_for", blame_columns, rows.count, paged_fetch, &blame->rows);
    table.first = blame->rows.count;
    paged_append(&blame->rows, rows.items, rows.count);
    vec_free(&rows);
    return table;
}

static void release(struct report *report)
{
    struct blame *blame = (struct blame *)report;
    vec_each (history, &blame->histories)
        vec_free(&history->holdings);
    map_each (entry, &blame->records.open) {
        struct thread_record *record = entry->pointer;
        map_free(&record->waits);
        vec_free(&record->noted);
    }
    vec_free(&blame->histories);
    paged_map_free(&blame->records);
    paged_free(&blame->saved);
    paged_free(&blame->rows);
}

struct report *blame_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {
        .sink = {.cpu_span = on_cpu_span, .thread_span = on_thread_span, .thread_done = on_done},
        .release = release,
    };
    struct blame *blame = report_create(sizeof(*blame), &prototype, context);
    blame->records = PAGED_MAP(struct thread_record);
    blame->saved = PAGED(struct holder_time);
    blame->rows = PAGED(struct blame_row);
    return &blame->report;
}
