#include "report/waits.h"

#include <inttypes.h>

#include "analysis/known_functions.h"
#include "analysis/waits/same_wait.h"
#include "base/memory.h"

#define OBJECTS_LISTED 16
/* A site with fewer threads on average harms nobody, whatever its reason. */
#define LEAST_THREADS 0.005

#define ROW struct stack_row
static const struct column stack_columns[] = {
    COLUMN(blocked_ns, NULL, COLUMN_MS, "these add up to the site's"),
    COLUMN(inferred_ns, NULL, COLUMN_MS, "of that, in waits for which the site stands in"),
    STACK_COLUMNS("innermost first; null for the time that has none"),
    {0},
};
#undef ROW

#define ROW struct object_row
static const struct column object_columns[] = {
    COLUMN(name, NULL, COLUMN_TEXT, "a file, a global variable or a work function"),
    COLUMN(address, NULL, COLUMN_TEXT, "of a futex, in hexadecimal"),
    COLUMN(blocked_ns, NULL, COLUMN_MS, "the time on it"),
    {0},
};
#undef ROW

#define ROW struct outcome_row
static const struct column outcome_columns[] = {
    COLUMN(reason, NULL, COLUMN_TEXT,
           "io, memory, running, queued, throttled, timer, interrupt or unknown"),
    COLUMN(share, NULL, COLUMN_REAL, "of the site's time"),
    {0},
};
#undef ROW

#define ROW struct site_row
const struct column waits_columns[] = {
    COLUMN(reason, NULL, COLUMN_TEXT,
           "lock, io, memory, net, pipe, child, poll, timer, parked or other"),
    COLUMN(pid, NULL, COLUMN_NUMBER, "the process; null if it is several"),
    COLUMN(comm, NULL, COLUMN_TEXT, "its name"),
    COLUMN(call, NULL, COLUMN_TEXT, "the system call, with a futex's operation; or fault"),
    COLUMN(blocked_ns, NULL, COLUMN_MS, "the time that threads spent there"),
    COLUMN(open_ns, NULL, COLUMN_MS, "of that, in sleeps that reach beyond the interval"),
    COLUMN(count, NULL, COLUMN_NUMBER, "waits that ended"),
    COLUMN(per_second, NULL, COLUMN_REAL, "that, as a rate"),
    COLUMN(threads, NULL, COLUMN_REAL, "how many threads wait there, on average"),
    COLUMN(waiters, NULL, COLUMN_NUMBER, "how many ever did"),
    COLUMN(p99_ns, NULL, COLUMN_MS, "of the waits that were seen whole, within 1%"),
    COLUMN(max_ns, NULL, COLUMN_MS, "the longest of them"),
    COLUMN(object, NULL, COLUMN_TEXT, "the first of the objects"),
    COLUMN(address, NULL, COLUMN_TEXT, "and its address"),
    COLUMN(object_count, NULL, COLUMN_NUMBER, "how many objects there were"),
    STACK_COLUMNS("the one with the most time, innermost first"),
    COLUMN(inferred_ns, NULL, COLUMN_MS, "the time whose stack is inferred from samples"),
    COLUMN(no_stack_ns, NULL, COLUMN_MS, "the time that has no stack"),
    NESTED(chain, link_columns, "the largest: the waiters, their waker meanwhile, and so on"),
    NESTED(outcomes, outcome_columns, "what all its chains come down to"),
    NESTED(stacks, stack_columns, "its time by stack"),
    NESTED(objects, object_columns, "what it waits on; the largest sixteen"),
    {0},
};

/* A thread's waits at one site. */
struct visit {
    const struct place *place;
    /* Only if the scope may yet leave the thread out; otherwise the site sums them at once. */
    struct site_sum *sum;
    struct visit *next; /* of the same thread */
};

/* The tables under a site's row. */
struct details {
    link_rows chain;
    VEC(struct outcome_row) outcome_rows;
    VEC(struct stack_row) stack_rows;
    VEC(struct object_row) object_rows;
};

struct waits {
    struct report report;
    struct thread_history *thread_history, *own_thread_history;
    struct link *root;
    struct waits_options options;
    VEC(struct visit *) by_slot;
    struct map visits; /* by slot and place, but for the first of each slot */
    VEC(struct site_sum *) by_place;
    struct stack_reader reader;
    struct same_waits merged;
    VEC(struct site_row) rows;
    VEC(struct details) details; /* for each row */
    struct goroutine_sums goroutines;
    goroutine_rows goroutine_rows;
};

static uint64_t key_of(const struct thread *thread, const struct place *place)
{
    return (uint64_t)thread->slot << 32 | place->index;
}

static struct visit *visit_of(struct waits *waits, const struct thread *thread,
                              const struct place *place)
{
    struct visit **first = vec_at(&waits->by_slot, thread->slot);
    if (!*first) {
        *first = NEW(struct visit);
        (*first)->place = place;
    }
    if ((*first)->place == place)
        return *first;
    struct map_entry *entry = map_put(&waits->visits, key_of(thread, place));
    if (!entry->pointer) {
        struct visit *visit = NEW(struct visit);
        *visit = (struct visit){.place = place, .next = (*first)->next};
        entry->pointer = (*first)->next = visit;
    }
    return entry->pointer;
}

/* Creates it if `*sum` is NULL. */
static struct site_sum *sum_in(struct site_sum **sum, const struct place *place)
{
    if (!*sum) {
        *sum = NEW(struct site_sum);
        (*sum)->place = place;
    }
    return *sum;
}

static struct site_sum *sum_at(struct waits *waits, const struct place *place)
{
    return sum_in(vec_at(&waits->by_place, place->index), place);
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct waits *waits = (struct waits *)sink;
    struct scope *scope = waits->report.context.scope;
    if (span->term != TERM_BLOCKED || !scope_has_cpu(scope, span->last_cpu))
        return;
    const struct past_span *past = thread_history_latest(waits->thread_history);
    struct visit *visit = visit_of(waits, span->thread, past->place);
    struct site_sum *sum = scope_limits_threads(scope) ? sum_in(&visit->sum, visit->place)
                                                       : sum_at(waits, visit->place);
    int64_t length_ns = span->end_ns - span->start_ns;
    site_sum_add(sum, span);

    /* A file may tell a thread's process only once it runs. */
    struct identity who = thread_identity(span->thread);
    if (!span->thread->process || scope_has_thread(scope, span->thread))
        thread_history_follow(waits->thread_history,
                              &(struct step){past->place, span->thread->serial, &who}, past,
                              span->start_ns, span->end_ns, length_ns, waits->root);
}

static void on_goroutines(struct sink *sink, const struct goroutine_sample *sample)
{
    struct waits *waits = (struct waits *)sink;
    goroutine_sums_add(&waits->goroutines, &waits->report.context, sample);
}

static void add_waiter(struct waits *waits, const struct visit *visit, const struct thread *thread)
{
    struct site_sum *sum = sum_at(waits, visit->place);
    struct identity process = thread_identity(thread);
    process.comm = thread_program(thread);
    if (!sum->waiters++) {
        sum->process = process;
        sum->kernel = thread->kernel;
    }
    if (sum->process.pid != process.pid)
        sum->process.pid = NO_VALUE;
    if (visit->sum)
        site_sum_merge(sum, visit->sum);
}

static void free_visits(struct visit **first)
{
    while (*first) {
        struct visit *visit = *first;
        *first = visit->next;
        site_sum_destroy(visit->sum);
        free(visit);
    }
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct waits *waits = (struct waits *)sink;
    struct visit **first = vec_at(&waits->by_slot, thread->slot);
    bool in_scope = scope_has_thread(waits->report.context.scope, thread);
    for (const struct visit *visit = *first; visit; visit = visit->next) {
        if (in_scope)
            add_waiter(waits, visit, thread);
        map_remove(&waits->visits, key_of(thread, visit->place));
    }
    free_visits(first);
}

static void add_stacks(struct waits *waits, struct site_sum *sum, struct details *details,
                       struct site_row *row)
{
    stack_shares shares = {0};
    stack_sum_share_out(&sum->stacks, NULL, &shares);
    vec_each (share, &shares) {
        vec_push(&details->stack_rows,
                 (struct stack_row){share->ns, share->inferred_ns,
                                    stack_read(&waits->reader, share->stack)});
        row->inferred_ns += share->inferred_ns;
        row->no_stack_ns += share->stack ? 0 : share->ns;
    }
    if (shares.count) {
        row->view = details->stack_rows.items[0].view;
        row->view.function = known_users_function(shares.items[0].stack, row->view.function);
    }
    vec_free(&shares);
    row->stacks = TABLE("stacks", stack_columns, &details->stack_rows);
}

static int compare_objects(const void *left, const void *right)
{
    const struct wait_object *a = left;
    const struct wait_object *b = right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->address, b->address);
}

static void add_objects(struct waits *waits, struct site_sum *sum, struct details *details,
                        struct site_row *row)
{
    vec_sort(&sum->objects, compare_objects);
    for (size_t i = 0; i < sum->objects.count && i < OBJECTS_LISTED; i++) {
        const struct wait_object *object = &sum->objects.items[i];
        AUTO_FREE char *address = memory_printf("%#" PRIx64, object->address);
        vec_push(&details->object_rows,
                 (struct object_row){
                     object->name,
                     object->address ? strpool_add_text(&waits->reader.strings, address) : NULL,
                     object->ns});
    }
    if (details->object_rows.count) {
        row->object = details->object_rows.items[0].name;
        row->address = details->object_rows.items[0].address;
    }
    row->object_count = (int64_t)sum->objects.count;
    row->objects = TABLE("objects", object_columns, &details->object_rows);
}

static void add_outcome(void *user, const struct link *link, enum outcome outcome, int64_t ns)
{
    struct site_row *row = user;
    row->outcome_shares[outcome] += ratio(ns, row->link->ns);
}

static int compare_outcomes(const void *left, const void *right)
{
    const struct outcome_row *a = left;
    const struct outcome_row *b = right;
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : strcmp(a->reason, b->reason);
}

static void add_chain(struct waits *waits, struct site_sum *sum, struct details *details,
                      struct site_row *row)
{
    row->link = waits->merged.by_place.items[sum->place->index].link;
    if (row->link) {
        link_list_largest(row->link, row->link->ns, &details->chain);
        link_each_outcome(row->link, add_outcome, row);
    }
    for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
        if (row->outcome_shares[outcome] > 0)
            vec_push(&details->outcome_rows,
                     (struct outcome_row){outcome_name(outcome), row->outcome_shares[outcome]});
    vec_sort(&details->outcome_rows, compare_outcomes);
    row->chain = TABLE("chain", link_columns, &details->chain);
    row->outcomes = TABLE("outcomes", outcome_columns, &details->outcome_rows);
}

static enum harm harm_of(const struct site_row *row, const struct stack *stack)
{
    if (row->threads < LEAST_THREADS)
        return HARM_NONE;
    if (reason_is_harmful(row->code))
        return HARM_HELD_UP;
    if (known_is_housekeeping(stack))
        return HARM_HOUSEKEEPING;
    enum meaning meaning = known_wait(stack, row->code == REASON_TIMER);
    bool is_loops_own = row->code == REASON_POLL && known_loops(stack) == 1;
    if (row->count && (meaning == MEANS_PEER || meaning == MEANS_PAUSE ||
                       (meaning == MEANS_HANDLER && !is_loops_own)))
        return HARM_IN_WORK;
    return row->count && row->code != REASON_TIMER && row->code != REASON_PARKED ? HARM_FOR_ANOTHER
                                                                                 : HARM_NONE;
}

static int compare_rows(const void *left, const void *right)
{
    const struct site_row *a = left;
    const struct site_row *b = right;
    if (a->sort_value != b->sort_value)
        return a->sort_value < b->sort_value ? 1 : -1;
    if (a->harm != b->harm)
        return compare64(b->harm, a->harm);
    /* Of the rest, those that are in use say more than those that sleep through the interval. */
    int64_t a_ns = a->blocked_ns - (a->harm == HARM_HELD_UP ? 0 : a->open_ns);
    int64_t b_ns = b->blocked_ns - (b->harm == HARM_HELD_UP ? 0 : b->open_ns);
    if (a_ns != b_ns)
        return compare64(b_ns, a_ns);
    return a->blocked_ns != b->blocked_ns ? compare64(b->blocked_ns, a->blocked_ns)
                                          : compare64(a->place->index, b->place->index);
}

static struct site_row row_of(const struct site_sum *sum, enum reason reason, int64_t wall_ns)
{
    const struct place *place = sum->place;
    return (struct site_row){
        .reason = reason_names[reason],
        .code = reason,
        .pid = sum->process.pid,
        .comm = place->key.owner ? sum->process.comm : "kworker",
        .call = place->call,
        .blocked_ns = sum->blocked_ns,
        .open_ns = sum->open_ns,
        .count = sum->count,
        .per_second = ratio(sum->count, wall_ns) * SECOND,
        .threads = ratio(sum->blocked_ns, wall_ns),
        .waiters = sum->waiters,
        .p99_ns = histogram_percentile(&sum->lengths, 99),
        .max_ns = histogram_percentile(&sum->lengths, 100),
        .place = place,
        .kernel = sum->kernel,
    };
}

/* The fields after these are worked out only for the rows that are shown. */
const struct column *waits_sort_column(const char *name)
{
    const struct column *column = column_find_number(waits_columns, name);
    return column && column->offset >= offsetof(ROW, blocked_ns) &&
                   column->offset <= offsetof(ROW, max_ns)
               ? column
               : NULL;
}

static void add_row(struct waits *waits, const struct same_wait *wait, int64_t wall_ns)
{
    struct site_row row = row_of(wait->sum, wait->reason, wall_ns);
    const struct column *sort = waits->options.sort;
    if (waits->options.reasons && !(waits->options.reasons & 1U << row.code))
        return;
    row.harm = harm_of(&row, wait->stack);
    if (sort)
        row.sort_value = sort->type == COLUMN_REAL ? CELL(double, &row, sort->offset)
                                                   : (double)CELL(int64_t, &row, sort->offset);
    vec_push(&waits->rows, row);
}

static void finish(struct report *report, const struct period *period)
{
    struct waits *waits = (struct waits *)report;
    same_waits_merge(&waits->merged, waits->by_place.items, waits->by_place.count,
                     thread_history_chains(waits->thread_history), waits->root);
    vec_each (wait, &waits->merged.by_place)
        if (wait->sum)
            add_row(waits, wait, period->end_ns - period->start_ns);
    vec_sort(&waits->rows, compare_rows);
    facts_number(&report->facts, "sites", (int64_t)waits->rows.count);
    if (waits->options.limit && waits->rows.count > waits->options.limit)
        waits->rows.count = waits->options.limit;
    vec_each (row, &waits->rows) {
        struct site_sum *sum = waits->merged.by_place.items[row->place->index].sum;
        struct details *details = vec_at(&waits->details, row - waits->rows.items);
        add_stacks(waits, sum, details, row);
        add_objects(waits, sum, details, row);
        add_chain(waits, sum, details, row);
    }
    report->facts_key = "counts";
    report->tables[WAITS_SITES] = TABLE("sites", waits_columns, &waits->rows);
    report->tables[WAITS_SITES].has_nested = true;
    report->tables[WAITS_GOROUTINES] =
        goroutines_table(&waits->goroutines, waits->options.reasons, waits->options.limit,
                         &waits->reader, &waits->goroutine_rows);
    report->tables[WAITS_NOTES] = stack_notes(&waits->reader);
}

static void release(struct report *report)
{
    struct waits *waits = (struct waits *)report;
    vec_each (first, &waits->by_slot)
        free_visits(first);
    vec_each (sum, &waits->by_place)
        site_sum_destroy(*sum);
    same_waits_free(&waits->merged);
    map_free(&waits->visits);
    vec_free(&waits->by_slot);
    vec_free(&waits->by_place);
    vec_each (details, &waits->details) {
        vec_free(&details->chain);
        vec_free(&details->outcome_rows);
        vec_free(&details->stack_rows);
        vec_free(&details->object_rows);
    }
    vec_free(&waits->details);
    vec_free(&waits->rows);
    goroutine_sums_free(&waits->goroutines);
    vec_free(&waits->goroutine_rows);
    stack_reader_free(&waits->reader);
    thread_history_destroy(waits->own_thread_history);
}

struct report *waits_report_create(const struct analysis_context *context,
                                   struct thread_history *thread_history,
                                   const struct waits_options *options)
{
    static const struct report prototype = {
        .sink = {.thread_span = on_span, .goroutines = on_goroutines, .thread_done = on_done},
        .finish = finish,
        .release = release,
    };
    struct thread_history *own_thread_history =
        thread_history ? NULL : thread_history_create(context, false);
    struct waits *waits = report_create(sizeof(*waits), &prototype, context);
    waits->own_thread_history = own_thread_history;
    waits->thread_history = thread_history ? thread_history : own_thread_history;
    waits->root = chains_add_root(thread_history_chains(waits->thread_history));
    waits->options = *options;
    return &waits->report;
}

const struct site_sum *waits_sum(const struct report *report, const struct place *place)
{
    const struct waits *waits = (const struct waits *)report;
    return place->index < waits->by_place.count ? waits->by_place.items[place->index] : NULL;
}

const struct goroutine_sums *waits_goroutines(const struct report *report)
{
    return &((const struct waits *)report)->goroutines;
}

const struct link *waits_chains(const struct report *report)
{
    return ((const struct waits *)report)->root;
}
