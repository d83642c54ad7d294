#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "report/offcpu.h"

struct flags {
    struct offcpu_options filters;
    const char *shortest, *longest, *state_mask, *stack_storage;
    bool folded, delimited;
};

static const struct option_spec own_options[] = {
    OWN_FLAG('u', "user-threads-only", filters.user_threads, "leave out kernel threads"),
    OWN_FLAG('k', "kernel-threads-only", filters.kernel_threads, "leave out all others"),
    OWN_FLAG('U', "user-stacks-only", filters.user_stacks, "leave out the kernel's frames"),
    OWN_FLAG('K', "kernel-stacks-only", filters.kernel_stacks, "leave out the program's frames"),
    OWN_FLAG('d', "delimited", delimited, "mark where the kernel's frames end"),
    OWN_FLAG('f', "folded", folded, "a line for each stack, for a flame graph"),
    OWN_VALUE('m', "min-block-time", "US", TEXT, shortest, "leave out shorter times off the CPU"),
    OWN_VALUE('M', "max-block-time", "US", TEXT, longest, "leave out longer ones"),
    OWN_VALUE(0, "state", "MASK", TEXT, state_mask,
              "only these task states: 1 asleep, 2 uninterruptible, 0 preempted"),
    OWN_VALUE(0, "stack-storage-size", "N", TEXT, stack_storage,
              "ignored: there is no table to fill"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    return offcpu_report_create(context, &flags->filters);
}

static void text(const struct options *options, const struct page *page)
{
    const struct flags *flags = options->flags;
    render_text_offcpu(page, flags->folded,
                       flags->delimited && !flags->filters.user_stacks &&
                           !flags->filters.kernel_stacks);
}

/* On standard error, where it does not get into a flame graph. */
static void say_limits(void *user, const struct report *report, const struct period *period)
{
    const struct options *options = user;
    const struct table *rows = &report->tables[OFFCPU_STACKS];
    int64_t all_ns = 0;
    int64_t inferred_ns = 0;
    if (options->json)
        return;
    for (size_t i = 0; i < rows->count; i++) {
        const struct offcpu_row *row = table_row(rows, i);
        all_ns += row->off_cpu_ns;
        inferred_ns += row->inferred_ns;
    }
    AUTO_FREE char *inferred = memory_printf("%s of this time has a stack inferred from samples at "
                                             "its site; --stacks all takes every one",
                                             units_percent(ratio(inferred_ns, all_ns)).text);
    if (report->context.info->per_task)
        cli_say("the `user` back end has no stacks of waits; trace as root for those");
    else if (!(report->context.info->sees & SEES_STACKS))
        cli_say("this trace has no stacks; `cpuwhy record` and `perf sched record -g` keep them");
    else if (ratio(inferred_ns, all_ns) >= 0.001)
        cli_say(inferred);
    cli_say_notes(&report->tables[OFFCPU_NOTES]);
}

static bool parse_filters(struct options *options, struct error *error)
{
    struct flags *flags = options->flags;
    struct offcpu_options *filters = &flags->filters;
    char *end = NULL;
    if ((filters->user_threads && filters->kernel_threads) ||
        (filters->user_stacks && filters->kernel_stacks))
        return error_usage(error,
                           "-u and -k exclude each other, as do -U and -K; give one of each pair");
    filters->state_mask = flags->state_mask ? strtol(flags->state_mask, &end, 0) : NO_VALUE;
    if (end && (*end || filters->state_mask < 0))
        return error_usage(
            error, "--state takes a mask of task states, as in 2 for uninterruptible, not '%s'",
            flags->state_mask);
    const struct {
        const char *name, *text;
        int64_t *ns;
    } limits[] = {{"-m", flags->shortest, &filters->shortest_ns},
                  {"-M", flags->longest, &filters->longest_ns}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *rest =
            limits[i].text ? units_parse_decimal(limits[i].text, US, limits[i].ns) : "";
        if (!rest || *rest)
            return error_usage(error, "%s takes a number of microseconds, not '%s'", limits[i].name,
                               limits[i].text);
    }
    return !filters->longest_ns || filters->longest_ns >= filters->shortest_ns ||
           error_usage(error, "-M %s is below -m %s, so nothing would be counted", flags->longest,
                       flags->shortest);
}

static char *make_banner(const struct options *options)
{
    const struct flags *flags = options->flags;
    const struct offcpu_options *filters = &flags->filters;
    const struct scope_text *scope = &options->session.scope;
    int64_t duration_ns = options->session.schedule.duration_ns;
    char *banner = memory_printf("Tracing off-CPU time (us) of ");
    if (scope->pids || scope->tids)
        memory_append(&banner, "%s %s", scope->pids ? "PID" : "TID",
                      scope->pids ? scope->pids : scope->tids);
    else if (scope->trees)
        memory_append(&banner, "PID %s and descendants", scope->trees);
    else
        memory_append(&banner, "%s threads",
                      filters->user_threads     ? "user"
                      : filters->kernel_threads ? "kernel"
                                                : "all");
    memory_append(&banner, " by %s stack",
                  filters->user_stacks     ? "user"
                  : filters->kernel_stacks ? "kernel"
                                           : "user + kernel");
    if (duration_ns)
        memory_append(&banner, " for %g secs.", ratio(duration_ns, SECOND));
    else
        memory_append(&banner, "... Hit Ctrl-C to end.");
    return banner;
}

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    if (!parse_filters(options, error) ||
        (options->operand_count &&
         !options_parse_time_operand("the duration", "--duration", options->operands[0],
                                     &options->session.schedule.duration_ns, error)))
        return false;
    /* perf's --off-cpu has only sums, which cannot be taken apart. */
    const struct schedule *schedule = &options->session.schedule;
    if (!flags->shortest && !flags->longest && !flags->state_mask && !options->session.scope.cpus &&
        !options->time && !schedule->duration_ns && !schedule->interval_ns)
        options->session.wanted = WANTS_OFF_CPU;
    AUTO_FREE char *banner = flags->folded ? NULL : make_banner(options);
    options->session.spared = SPARE_TIMERS | SPARE_THREAD_COUNTERS;
    return view_run(&(struct view){.create = create,
                                   .text = text,
                                   .seen = say_limits,
                                   .user = options,
                                   .banner = banner,
                                   .endless = true,
                                   .uses_stacks = true},
                    options, NULL, error);
}

const struct command command_offcputime = {
    .name = "offcputime",
    .summary = "the time off the CPU by thread and stack, also folded for flame graphs",
    .topic = TOPIC_LIKE_PEERS,
    .operands = "[DURATION]",
    .most_operands = 1,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = offcpu_columns,
    .answers_to_link = true,
    .run = run,
};
