#include "base/memory.h"
#include "cli/command.h"
#include "profile/wall.h"
#include "render/text_profile.h"

static struct report *create(const struct options *options, const struct report_context *context)
{
    const struct sampling_request *request = &options->session.sampling;
    if (options->wall)
        return wall_report_create(context);
    return profile_report_create(context,
                                 &(struct profile_options){request->event, request->callers,
                                                           request->lines, options->cpu_time_ns});
}

static void text(const struct options *options, const struct page *page)
{
    if (options->folded)
        (options->wall ? render_folded_wall : render_folded_profile)(page);
    else
        (options->wall ? render_text_wall : render_text_profile)(page, (size_t)options->limit);
}

/* Folded stacks and CSV have no room for the audit. */
static void say_audit(void *user, const struct report *report, const struct period *period)
{
    const struct options *options = user;
    const struct audit_event *event =
        options->wall ? audit_of(report->annex)->events.items : profile_of(report)->event;
    if (!event || !(options->folded || options->csv))
        return;
    AUTO_FREE char *message =
        memory_printf("audit of %s: %s. %s", event->name, event->verdict, event->summary);
    cli_say(message);
}

static bool check(const struct options *options, struct error *error)
{
    const struct session_options *session = &options->session;
    if (options->folded && (options->json || options->csv || session->sampling.lines))
        return error_usage(error,
                           "--folded is a form of its own; leave out --json, --csv and --lines");
    if (options->wall && (session->sampling.lines || session->scope.cpus || options->cpu_time_ns ||
                          (session->input && session->sampling.event)))
        return error_usage(error, "--wall takes all of each thread's time from the ledger; leave "
                                  "out --lines, -C, --cpu-time, and -e for a file");
    return options_check_cpu_time(options, error);
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct session_options *session = &options->session;
    const struct scope_text *scope = &session->scope;
    if (!options_take_file(options, "profile", error) || !check(options, error))
        return false;
    session->sampling.mode = SAMPLING_PROFILE;
    session->sampling.callers |= options->folded || options->wall;
    session->sampling.idle =
        !options->wall &&
        (scope->everything || !(session->program || scope->pids || scope->tids || scope->cgroups));
    session->appetite = options->wall ? WANTS_SWITCHES_FIRST : WANTS_PROFILE_FIRST;
    session->ends_with_scope = true;
    session->quiet_program = options->folded && !options->output;
    return view_run(&(struct view){.create = create,
                                   .text = text,
                                   .seen = say_audit,
                                   .user = options,
                                   .uses_stacks = options->wall},
                    options, NULL, error);
}

const struct command command_profile = {
    .name = "profile",
    .summary = "the functions that CPU time went to, with an audit of the samples",
    .operands = "[FILE]",
    .most_operands = 1,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_PROFILE | OPTIONS_SAMPLING | OPTIONS_CPU_TIME |
              OPTIONS_SYMBOLS,
    .columns = function_columns,
    .run = run,
};
