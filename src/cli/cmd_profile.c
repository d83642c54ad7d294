#include "cli/command.h"
#include "render/text/text_profile.h"
#include "report/profile/wall.h"

struct flags {
    bool folded, wall;
};

static const struct option_spec own_options[] = {
    COMMON_FLAG('g', "callgraph", session.sampling.callers, "take whole stacks, and show callers"),
    COMMON_FLAG(0, "lines", session.sampling.lines, "a row for each source line"),
    OWN_FLAG(0, "folded", folded, "a line for each stack, for a flame graph"),
    OWN_FLAG(0, "wall", wall, "queued and blocked time too: all of each thread's"),
    COMMON_VALUE(0, "limit", "N", COUNT, limit, "show N rows in text; 20 by default"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    const struct sampling_request *request = &options->session.sampling;
    if (flags->wall)
        return wall_report_create(context);
    return profile_report_create(context,
                                 &(struct profile_options){request->event, request->callers,
                                                           request->lines, options->cpu_time_ns});
}

static void text(const struct options *options, const struct page *page)
{
    const struct flags *flags = options->flags;
    if (flags->folded)
        (flags->wall ? render_folded_wall : render_folded_profile)(page);
    else
        (flags->wall ? render_text_wall : render_text_profile)(page, (size_t)options->limit);
}

/* Folded stacks and CSV have no room for the audit. */
static void say_audit(void *user, const struct report *report, const struct period *period)
{
    const struct options *options = user;
    const struct flags *flags = options->flags;
    const struct audit_event *event =
        flags->wall ? audit_of(report->annex)->events.items : profile_of(report)->event;
    if (flags->folded || options->csv)
        cli_say_audit(event);
}

static bool check(const struct options *options, struct error *error)
{
    const struct flags *flags = options->flags;
    const struct session_options *session = &options->session;
    if (flags->folded && (options->json || options->csv || session->sampling.lines))
        return error_usage(error,
                           "--folded is a form of its own; leave out --json, --csv and --lines");
    if (flags->wall && (session->sampling.lines || session->scope.cpus || options->cpu_time_ns ||
                        (session->input && session->sampling.event)))
        return error_usage(error, "--wall takes all of each thread's time from the ledger; leave "
                                  "out --lines, -C, --cpu-time, and -e for a file");
    return options_check_cpu_time(options, error);
}

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    struct session_options *session = &options->session;
    const struct scope_text *scope = &session->scope;
    if (!check(options, error))
        return false;
    session->sampling.mode = SAMPLING_PROFILE;
    session->sampling.callers |= flags->folded || flags->wall;
    session->sampling.idle =
        !flags->wall &&
        (scope->everything || !(session->program || scope_text_names_threads(scope)));
    session->wanted = flags->wall ? WANTS_SWITCHES_FIRST : WANTS_PROFILE_FIRST;
    session->ends_with_scope = true;
    session->quiet_program = flags->folded && !options->output;
    session->spared = SPARE_TIMERS | SPARE_THREAD_COUNTERS;
    return view_run(&(struct view){.create = create,
                                   .text = text,
                                   .seen = say_audit,
                                   .user = options,
                                   .uses_stacks = flags->wall},
                    options, NULL, error);
}

const struct command command_profile = {
    .name = "profile",
    .summary = "the functions that CPU time went to, with an audit of the samples",
    .topic = TOPIC_WHICH_CODE,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SAMPLING | OPTIONS_CPU_TIME | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = function_columns,
    .run = run,
};
