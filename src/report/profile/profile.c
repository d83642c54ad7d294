#include "report/profile/profile.h"

#define MOST_IMAGE_NOTES 3

#define ROW struct profile_stack

static const struct column stack_columns[] = {
    COLUMN(comm, NULL, COLUMN_TEXT, "the name of the threads"),
    COLUMN(samples, NULL, COLUMN_NUMBER, "with this stack"),
    COLUMN(weighted, NULL, COLUMN_NUMBER, "as many as its share is of all the samples"),
    COLUMN(share, NULL, COLUMN_REAL, "of all, each weighted by its period"),
    STACK_COLUMNS("innermost first"),
    {0},
};

static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct profile *profile = (struct profile *)sink;
    if (mark->kind != MARK_SAMPLE || !evidence_admits(&profile->report.context, mark))
        return;
    const char *comm = !profile->options.callers ? NULL
                       : mark->thread            ? mark->thread->name
                       : mark->tid == 0          ? "swapper"
                                                 : NULL;
    uint64_t key =
        map_pair(map_pair((uintptr_t)mark->stack, (uintptr_t)comm), (uint64_t)mark->event);
    struct map_entry *entry = map_put(&profile->numbers, key);
    if (!entry->number) {
        vec_push(&profile->stacks_by_line,
                 (struct profile_stack){comm, .stack = mark->stack, .event = mark->event});
        entry->number = (int64_t)profile->stacks_by_line.count;
    }
    sample_sum_add(&profile->stacks_by_line.items[entry->number - 1].sum,
                   sample_sum_of(mark->value));
}

static const struct audit_event *choose_event(const struct profile *profile)
{
    const struct audit *audit = audit_of(profile->audit);
    const char *name = profile->options.event;
    int index = name ? source_find_sampled(profile->report.context.info, name) : -1;
    if (index >= 0)
        return &audit->events.items[index];
    vec_each (event, &audit->events)
        if (event->received)
            return event;
    return audit->events.items;
}

static void add_stack(struct profile *profile, const struct profile_stack *stack)
{
    functions_add(&profile->functions, stack->stack, stack->sum);
    if (profile->options.lines)
        functions_add(&profile->lines, stack->stack, stack->sum);
    uint64_t key = map_pair(stack_names_key(stack->stack), (uintptr_t)stack->comm);
    size_t index = map_index(&profile->numbers, key, profile->stacks.count);
    if (index == profile->stacks.count)
        vec_push(&profile->stacks, *stack);
    else
        sample_sum_add(&profile->stacks.items[index].sum, stack->sum);
}

static int compare_stacks(const void *left, const void *right)
{
    const struct profile_stack *a = left, *b = right;
    return a->sum.weight != b->sum.weight ? compare_reals(b->sum.weight, a->sum.weight)
                                          : stack_compare(a->stack, b->stack);
}

/* Each rounding is carried into the next, so that many small stacks keep their weight. */
static void weigh_stacks(profile_stacks *stacks, const struct sample_sum *all)
{
    double so_far = 0;
    int64_t given = 0;

    vec_each (stack, stacks) {
        stack->samples = stack->sum.count;
        stack->share = stack->sum.weight / all->weight;
        so_far += stack->share;
        stack->weighted = samples_rounded(so_far * (double)all->count) - given;
        given += stack->weighted;
    }
}

static void note_what_lacks(struct profile *profile)
{
    unsigned traits = profile->event->sampled->traits;
    if (profile->reader.notes.count > MOST_IMAGE_NOTES + 1) {
        profile->reader.notes.count = MOST_IMAGE_NOTES;
        vec_push(&profile->reader.notes, "Other images, with fewer samples, lack symbols too.");
    }
    bool has_line = false;
    vec_each (row, &profile->lines.rows)
        has_line |= row->line != NULL;
    if (profile->options.callers && !(traits & TRAIT_STACKS))
        vec_push(&profile->reader.notes, "This profile was recorded without callers.");
    if (profile->options.lines && !has_line && !(traits & TRAIT_LINES))
        vec_push(&profile->reader.notes,
                 "This recording has no source lines; build with -g, or record with --lines.");
    else if (profile->lines.rows.count && !has_line)
        vec_push(
            &profile->reader.notes,
            "No sampled program has source lines; build it with -g, or install its debug package.");
}

static void sum_stacks(struct profile *profile)
{
    profile_stacks *all = &profile->stacks_by_line;
    size_t kept = 0;
    vec_each (stack, all) {
        if ((size_t)stack->event == profile->event->index) {
            function_add_starts(&profile->starts, stack->stack);
            all->items[kept++] = *stack;
        }
    }
    all->count = kept;
    vec_sort(all, compare_stacks);
    map_free(&profile->numbers);
    vec_each (stack, all)
        add_stack(profile, stack);
    vec_sort(&profile->stacks, compare_stacks); /* and so are the notes on their images */
    vec_each (stack, &profile->stacks) {
        if (profile->options.callers)
            stack->view = stack_read(&profile->reader, stack->stack);
        else if (stack->stack)
            stack_note_frame(&profile->reader, stack->stack->frames[0]);
    }
}

static void finish(struct report *report, const struct period *period)
{
    struct profile *profile = (struct profile *)report;
    profile->audit->finish(profile->audit, period);
    profile->event = choose_event(profile);
    sum_stacks(profile);

    bool by_line = profile->options.lines;
    report->tables[by_line ? PROFILE_BESIDE_LINES : PROFILE_MAIN] =
        functions_finish(&profile->functions);
    if (by_line)
        report->tables[PROFILE_MAIN] = functions_finish(&profile->lines);
    if (profile->event)
        note_what_lacks(profile);
    if (profile->options.callers) {
        weigh_stacks(&profile->stacks_by_line, &profile->functions.all);
        weigh_stacks(&profile->stacks, &profile->functions.all);
        report->tables[PROFILE_STACKS] = TABLE("stacks", stack_columns, &profile->stacks);
    }

    report->tables[PROFILE_NOTES] = stack_notes(&profile->reader);
    facts_text(&report->members, "event", profile->event ? profile->event->name : NULL);
    facts_number(&report->members, "samples", profile->functions.all.count);
    report->annex_key = "audit";
    report->annex = profile->audit;
}

static void release(struct report *report)
{
    struct profile *profile = (struct profile *)report;
    report_destroy(profile->audit);
    functions_free(&profile->functions);
    functions_free(&profile->lines);
    stack_reader_free(&profile->reader);
    vec_free(&profile->stacks_by_line);
    vec_free(&profile->stacks);
    map_free(&profile->starts);
    map_free(&profile->numbers);
}

struct report *profile_report_create(const struct analysis_context *context,
                                     const struct profile_options *options)
{
    static const struct report prototype = {
        .sink = {.mark = on_mark}, .finish = finish, .release = release};
    struct profile *profile = report_create(sizeof(*profile), &prototype, context);
    profile->options = *options;
    profile->audit = audit_report_create(context, options->cpu_time_ns);
    profile->functions =
        (struct functions){&profile->reader.strings, &profile->starts, false, options->callers};
    profile->lines = (struct functions){&profile->reader.strings, &profile->starts, true};
    return &profile->report;
}
