#include "report/stalls.h"

#include "analysis/roles.h"
#include "analysis/stalls/stalls.h"
#include "base/memory.h"
#include "report/waits.h"

struct part_row {
    const char *cause, *culprit, *state, *holder, *call, *object, *wait_function;
    int64_t ns, start_ns, count, culprit_tid, holder_tid, cpu, samples;
    struct stack_view view;
    struct words wait_stack;
};

#define ROW struct part_row
static const struct column part_columns[] = {
    COLUMN(cause, NULL, COLUMN_TEXT, "what held the thread, or the reason of its sleep"),
    COLUMN(culprit, NULL, COLUMN_TEXT, "the thread, interrupt or cgroup at the root; or null"),
    COLUMN(ns, NULL, COLUMN_MS, "the parts add up to the stall"),
    COLUMN(start_ns, NULL, COLUMN_NUMBER, "when its first piece began"),
    COLUMN(count, NULL, COLUMN_NUMBER, "of its pieces"),
    COLUMN(culprit_tid, NULL, COLUMN_NUMBER, "if the culprit is a thread"),
    COLUMN(holder, NULL, COLUMN_TEXT, "the thread that a sleep was for, or null"),
    COLUMN(holder_tid, NULL, COLUMN_NUMBER, "its id"),
    COLUMN(state, NULL, COLUMN_TEXT, "the cause of that one's time; without one, the cause"),
    COLUMN(cpu, NULL, COLUMN_NUMBER, "where it was, unless it is a sleep"),
    COLUMN(call, NULL, COLUMN_TEXT, "the system call of the thread's own sleep"),
    COLUMN(object, NULL, COLUMN_TEXT, "and its file or variable"),
    COLUMN(wait_stack, NULL, COLUMN_WORDS, "and its stack"),
    COLUMN(samples, NULL, COLUMN_NUMBER, "of the culprit, in this part"),
    STACK_COLUMNS("the culprit's: that of its sleep, or the commonest of those samples"),
    {0},
};
#undef ROW

struct stall_row {
    struct identity who;
    const char *kind;
    int64_t start_ns, duration_ns, usual_ns, period_ns, group;
    VEC(struct part_row) part_rows;
    struct table parts;
};

#define WHO_COLUMNS \
    {.key = "tid", .heading = "TID", .offset = offsetof(ROW, who.tid), .help = "the thread"}, \
        {.key = "pid", .offset = offsetof(ROW, who.pid), .help = "its process"}, \
    { \
        .key = "comm", .heading = "COMM", .type = COLUMN_TEXT, .offset = offsetof(ROW, who.comm), \
        .help = "its name" \
    }

#define ROW struct stall_row
const struct column stalls_columns[] = {
    WHO_COLUMNS,
    COLUMN(kind, NULL, COLUMN_TEXT, "wakeup, turn or wait"),
    COLUMN(start_ns, NULL, COLUMN_NUMBER, "on the trace's clock"),
    COLUMN(duration_ns, NULL, COLUMN_MS, "its length"),
    COLUMN(usual_ns, NULL, COLUMN_MS, "what nine in ten of its kind stay under, in this thread"),
    COLUMN(period_ns, NULL, COLUMN_MS, "the thread's, or null"),
    COLUMN(group, NULL, COLUMN_NUMBER, "the stalls with one cause have one number, from 1"),
    NESTED(parts, part_columns, "where the time went, in the order in which each began"),
    {0},
};
#undef ROW

struct group_row {
    int64_t group, count, total_ns, longest_ns;
    const char *cause, *culprit, *function;
};

#define ROW struct group_row
static const struct column group_columns[] = {
    COLUMN(group, NULL, COLUMN_NUMBER, "its number"),
    COLUMN(count, NULL, COLUMN_NUMBER, "of its stalls"),
    COLUMN(total_ns, NULL, COLUMN_MS, "their sum"),
    COLUMN(longest_ns, NULL, COLUMN_MS, "the longest"),
    COLUMN(cause, NULL, COLUMN_TEXT, "of that one's largest part"),
    COLUMN(culprit, NULL, COLUMN_TEXT, "its culprit"),
    COLUMN(function, NULL, COLUMN_TEXT, "and its function"),
    {0},
};
#undef ROW

struct periodic_row {
    struct identity who;
    int64_t period_ns, cycles, overruns, worst_wakeup_ns, worst_response_ns, worst_start_ns;
};

#define ROW struct periodic_row
static const struct column periodic_columns[] = {
    WHO_COLUMNS,
    COLUMN(period_ns, "PERIOD", COLUMN_MS, "between two wake-ups"),
    COLUMN(cycles, "CYCLES", COLUMN_NUMBER, "a wake-up and the turn after it"),
    COLUMN(overruns, "OVERRUNS", COLUMN_NUMBER, "those that took longer than the period"),
    COLUMN(worst_wakeup_ns, "WORST-WAKEUP", COLUMN_MS, "from the timer's expiry to running"),
    COLUMN(worst_response_ns, "WORST-RESPONSE", COLUMN_MS, "and to the end of the turn"),
    COLUMN(worst_start_ns, NULL, COLUMN_NUMBER, "when that cycle began"),
    {0},
};

struct stalls_report {
    struct report report;
    size_t limit;
    struct scope everything;
    struct thread_history *thread_history;
    struct analysis *activity, *roles, *stalls;
    struct report *waits;
    const struct stall_list *list;
    struct stack_reader reader;
    VEC(struct stall_row) rows;
    VEC(struct group_row) groups;
    VEC(struct periodic_row) periodic;
};

static struct part_row row_of_part(struct stack_reader *reader, const struct stall *stall,
                                   const struct stall_part *part)
{
    const struct identity *culprit = stall_culprit(stall, part);
    struct stack_view view = stack_read(reader, part->stack);
    view.function = known_users_function(part->stack, view.function);
    return (struct part_row){
        .cause = part_cause(part),
        .state = part_state(part),
        .culprit = stall_culprit_name(stall, part),
        .culprit_tid = culprit ? culprit->tid : NO_VALUE,
        .holder = part->holder ? part->holder_who.comm : NULL,
        .holder_tid = part->holder ? part->holder_who.tid : NO_VALUE,
        .call = part->wait ? part->wait->call : NULL,
        .object = part->object,
        .ns = part->ns,
        .start_ns = part->start_ns,
        .count = part->pieces,
        .cpu = part->cpu >= 0 ? part->cpu : NO_VALUE,
        .samples = part->samples.count,
        .view = view,
        .wait_stack = stack_read(reader, part->wait_stack).labels,
    };
}

static void add_stall(struct stalls_report *own, const struct stall *stall)
{
    int64_t period_ns = stalled_thread_period_ns(stall->thread);
    struct stall_row row = {.who = stall->thread->who,
                            .kind = stall_kind_name(stall->kind),
                            .start_ns = stall->start_ns,
                            .duration_ns = stall->ns,
                            .usual_ns = stall_usual_ns(stall),
                            .period_ns = period_ns ? period_ns : NO_VALUE,
                            .group = (int64_t)stall->group + 1};
    vec_each (part, &stall->parts)
        vec_push(&row.part_rows, row_of_part(&own->reader, stall, part));
    row.parts = TABLE("parts", part_columns, &row.part_rows);
    vec_push(&own->rows, row);
}

static void add_group(struct stalls_report *own, const struct stall_group *group)
{
    const struct stall *longest = group->stalls.items[0];
    struct part_row part = row_of_part(&own->reader, longest, stall_largest_part(longest));
    vec_push(&own->groups, (struct group_row){(int64_t)longest->group + 1,
                                              (int64_t)group->stalls.count, group->ns, longest->ns,
                                              part.cause, part.culprit, part.view.function});
}

static int compare_periodic(const void *left, const void *right)
{
    const struct periodic_row *a = left, *b = right;
    int order = compare_reals(ratio(b->worst_response_ns, b->period_ns),
                              ratio(a->worst_response_ns, a->period_ns));
    return order ? order : compare64(a->who.tid, b->who.tid);
}

static void add_periodic(struct stalls_report *own, const struct stalled_thread *thread)
{
    const struct cycles *cycles = &thread->cycles;
    if (thread->in_scope && stalled_thread_period_ns(thread))
        vec_push(&own->periodic,
                 (struct periodic_row){thread->who, cycles->period_ns, cycles->count,
                                       cycles->overruns, thread->worst_wakeup_ns, cycles->worst_ns,
                                       cycles->worst_start_ns});
}

static void finish(struct report *report, const struct period *period)
{
    struct stalls_report *own = (struct stalls_report *)report;
    own->activity->finish(own->activity, period);
    own->roles->finish(own->roles, period);
    struct graph graph;
    graph_build(&graph, activity_of(own->activity), own->roles, waits_chains(own->waits),
                period->end_ns - period->start_ns);
    const struct stall_list *list = own->list = stalls_finish(own->stalls, &graph);
    graph_free(&graph);

    vec_each (stall, &list->stalls)
        if (!own->limit || own->rows.count < own->limit)
            add_stall(own, stall);
    vec_each (group, &list->groups)
        add_group(own, group);
    vec_each (thread, &list->threads)
        add_periodic(own, *thread);
    vec_sort(&own->periodic, compare_periodic);
    facts_number(&report->members, "over_ns", list->over_ns ? list->over_ns : NO_VALUE);
    facts_text(&report->members, "measured_from",
               report->context.info->sees & SEES_TIMERS ? "timer" : "wakeup");
    facts_number(&report->members, "complete_over_ns", list->floor_ns ? list->floor_ns : NO_VALUE);
    report->tables[STALLS_ROWS] = TABLE("stalls", stalls_columns, &own->rows);
    report->tables[STALLS_ROWS].has_nested = true;
    report->tables[STALLS_GROUPS] = TABLE("groups", group_columns, &own->groups);
    report->tables[STALLS_PERIODIC] = TABLE("periodic", periodic_columns, &own->periodic);
    report->tables[STALLS_NOTES] = stack_notes(&own->reader);
}

static void release(struct report *report)
{
    struct stalls_report *own = (struct stalls_report *)report;
    vec_each (row, &own->rows)
        vec_free(&row->part_rows);
    vec_free(&own->rows);
    vec_free(&own->groups);
    vec_free(&own->periodic);
    stack_reader_free(&own->reader);
    analysis_destroy(own->stalls);
    report_destroy(own->waits);
    analysis_destroy(own->roles);
    analysis_destroy(own->activity);
    thread_history_destroy(own->thread_history);
}

struct report *stalls_report_create(const struct analysis_context *context, int64_t over_ns,
                                    size_t limit)
{
    static const struct report prototype = {.finish = finish, .release = release};
    struct stalls_report *own = report_create(sizeof(*own), &prototype, context);
    struct analysis_context unscoped = *context;
    unscoped.scope = &own->everything;
    own->limit = limit;
    own->thread_history = thread_history_create(context, false);
    own->activity = activity_create(context, own->thread_history);
    own->roles = roles_create(&unscoped);
    roles_limit_to(own->roles, own->activity);
    own->waits =
        waits_report_create(context, own->thread_history, &(struct waits_options){.limit = 1});
    own->stalls = stalls_create(context, own->thread_history, activity_of(own->activity),
                                (struct stalls_options){over_ns, .is_complete = true});
    return &own->report;
}

const struct stall_list *stalls_list(const struct report *report)
{
    return ((const struct stalls_report *)report)->list;
}
