#include "report/latency.h"

#define ROW struct latency_row

const struct column latency_columns[] = {
    COLUMN(comm, NULL, COLUMN_TEXT, "the last name of its threads"),
    COLUMN(tid, NULL, COLUMN_NUMBER, "the thread, if there is only one"),
    COLUMN(pid, NULL, COLUMN_NUMBER, "the process, if there is only one"),
    COLUMN(threads, NULL, COLUMN_NUMBER, "how many share the row"),
    COLUMN(runtime_ns, NULL, COLUMN_MS, "on a CPU, interrupts included"),
    COLUMN(switches, NULL, COLUMN_NUMBER, "switch-ins after a wait whose start was seen"),
    COLUMN(delay_ns, NULL, COLUMN_MS, "the sum of those waits"),
    COLUMN(avg_delay_ns, NULL, COLUMN_MS, "their mean"),
    COLUMN(max_delay_ns, NULL, COLUMN_MS, "the longest"),
    COLUMN(max_start_ns, NULL, COLUMN_NUMBER, "when that began, on the trace's clock"),
    COLUMN(max_end_ns, NULL, COLUMN_NUMBER, "when it ended"),
    {0},
};

struct latency {
    struct report report;
    struct latency_order order;
    bool per_thread;
    VEC(struct latency_row) accounts; /* by slot */
    VEC(struct latency_row) rows;
    struct map places; /* by name: of each row among them, plus 1 */
    struct latency_row total;
};

static void add(struct latency_row *to, const struct latency_row *part)
{
    if (part->switches && (!to->switches || part->max_delay_ns > to->max_delay_ns)) {
        to->max_delay_ns = part->max_delay_ns;
        to->max_start_ns = part->max_start_ns;
    }
    to->runtime_ns += part->runtime_ns;
    to->switches += part->switches;
    to->delay_ns += part->delay_ns;
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct latency *latency = (struct latency *)sink;
    const struct analysis_context *context = &latency->report.context;
    int64_t length_ns = episode->end_ns - episode->start_ns;
    if (!scope_has_cpu(context->scope, episode->cpu))
        return;
    if (episode->kind == EPISODE_SLICE)
        vec_at(&latency->accounts, episode->thread->slot)->runtime_ns +=
            report_inside_ns(episode, context->start_ns);
    else if (episode->kind == EPISODE_WAIT && episode->whole)
        add(vec_at(&latency->accounts, episode->thread->slot),
            &(struct latency_row){.switches = 1,
                                  .delay_ns = length_ns,
                                  .max_delay_ns = length_ns,
                                  .max_start_ns = episode->start_ns});
}

static struct latency_row *row_of(struct latency *latency, const char *name)
{
    size_t index = latency->rows.count;
    if (name && !latency->per_thread) {
        struct map_entry *place = map_put(&latency->places, (uintptr_t)name);
        if (!place->number)
            place->number = (int64_t)index + 1;
        index = (size_t)place->number - 1;
    }
    return vec_at(&latency->rows, index);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct latency *latency = (struct latency *)sink;
    struct latency_row account = *vec_at(&latency->accounts, thread->slot);
    latency->accounts.items[thread->slot] = (struct latency_row){0};
    if ((!account.runtime_ns && !account.switches) ||
        !scope_has_thread(latency->report.context.scope, thread))
        return;
    struct identity identity = thread_identity(thread);
    struct latency_row *row = row_of(latency, identity.comm);
    bool alone = !row->threads++;
    row->comm = identity.comm;
    row->tid = alone ? identity.tid : NO_VALUE;
    row->pid = alone || row->pid == identity.pid ? identity.pid : NO_VALUE;
    row->first_tid = alone ? identity.tid : min64(row->first_tid, identity.tid);
    add(row, &account);
    add(&latency->total, &account);
}

static int compare_rows(const void *left, const void *right)
{
    const struct latency_row *a = left;
    const struct latency_row *b = right;
    for (size_t i = 0; i < a->order->count; i++) {
        size_t offset = a->order->offsets[i];
        if (CELL(int64_t, a, offset) != CELL(int64_t, b, offset))
            return compare64(CELL(int64_t, b, offset), CELL(int64_t, a, offset));
    }
    return compare64(a->first_tid, b->first_tid);
}

static void finish(struct report *report, const struct period *period)
{
    struct latency *latency = (struct latency *)report;
    vec_each (row, &latency->rows) {
        row->order = &latency->order;
        if (row->switches) {
            row->avg_delay_ns = row->delay_ns / row->switches;
            row->max_end_ns = row->max_start_ns + row->max_delay_ns;
        } else {
            row->avg_delay_ns = row->max_delay_ns = row->max_start_ns = row->max_end_ns = NO_VALUE;
        }
    }
    vec_sort(&latency->rows, compare_rows);
    report->tables[0] = TABLE("tasks", latency_columns, &latency->rows);
    report->tables[0].total = &latency->total;
}

static void release(struct report *report)
{
    struct latency *latency = (struct latency *)report;
    vec_free(&latency->accounts);
    vec_free(&latency->rows);
    map_free(&latency->places);
}

static bool add_key(struct latency_order *order, const char *word, size_t length)
{
    static const struct {
        const char *name;
        size_t offset;
    } keys[LATENCY_SORT_KEYS] = {
        {"avg", offsetof(ROW, avg_delay_ns)}, {"max", offsetof(ROW, max_delay_ns)},
        {"switch", offsetof(ROW, switches)},  {"runtime", offsetof(ROW, runtime_ns)},
        {"pid", offsetof(ROW, first_tid)},
    };
    for (size_t i = 0; i < COUNT_OF(keys) && order->count < LATENCY_SORT_KEYS; i++) {
        if (after_prefix(word, keys[i].name) == word + length) {
            order->offsets[order->count++] = keys[i].offset;
            return true;
        }
    }
    return false;
}

bool latency_parse_order(const char *list, struct latency_order *order)
{
    order->count = 0;
    for (const char *at = list ? list : "avg,max,switch,runtime"; *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ", ");
        if (!add_key(order, at, length))
            return false;
        at += length;
    }
    return true;
}

struct report *latency_report_create(const struct analysis_context *context,
                                     const struct latency_order *order, bool per_thread)
{
    static const struct report prototype = {
        .sink = {.episode = on_episode,
                 .unwanted_episodes = ~(1U << EPISODE_SLICE | 1U << EPISODE_WAIT),
                 .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct latency *latency = report_create(sizeof(*latency), &prototype, context);
    latency->order = *order;
    latency->per_thread = per_thread;
    return &latency->report;
}
