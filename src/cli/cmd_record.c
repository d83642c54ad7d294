#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "report/contents.h"
#include "run/destination.h"

static const struct option_spec own_options[] = {
    COMMON_VALUE('o', "output", "PATH", TEXT, output, "the recording; cpuwhy.trace by default"),
    COMMON_FLAG('f', "force", session.may_replace, "replace the file if it exists"),
    COMMON_FLAG(0, "lines", session.sampling.lines,
                "keep source lines even of libc and very large programs"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return contents_report_create(context);
}

static void keep_period(void *user, const struct report *report, const struct period *period)
{
    *(struct period *)user = *period;
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct session_options *session = &options->session;
    const struct scope_text *scope = &session->scope;
    const char *path = options->output ? options->output : "cpuwhy.trace";
    session->quiet_program = strcmp(path, "-") == 0;
    if (session->quiet_program && isatty(STDOUT_FILENO))
        return error_usage(
            error, "a recording is binary, and standard output is a terminal; give -o a file");
    if (session->input && (session->schedule.duration_ns || scope_text_names_threads(scope) ||
                           scope->cpus || session->sampling.event))
        return error_usage(
            error,
            "record -i converts the whole file; give -d, -e and the scope to the report instead");
    if (!destination_check(path, session->input,
                           session->may_replace ? REPLACE_ANYTHING : REPLACE_NOTHING, error))
        return false;

    /* What is replaced is the file that a link points to, not the link. */
    AUTO_FREE char *target = destination_is_stream(path) ? NULL : realpath(path, NULL);
    session->record_path = target ? target : path;

    options_choose_background(options);
    struct period period = {0};
    struct session_result result;
    if (!view_run(&(struct view){.create = create,
                                 .seen = keep_period,
                                 .user = &period,
                                 .endless = true,
                                 .uses_stacks = true,
                                 .silent = true},
                  options, &result, error))
        return false;
    AUTO_FREE char *message = memory_printf("wrote %s: %s, %s switches, %s bytes",
                                            session->quiet_program ? "standard output" : path,
                                            units_duration(period.end_ns - period.start_ns).text,
                                            units_count(period.tally.events[EVENT_SWITCH]).text,
                                            units_count(result.recorded_bytes).text);
    cli_say(message);
    *status = result.program_status;
    return true;
}

const struct command command_record = {
    .name = "record",
    .summary = "save a trace of the whole machine, for any report to read later",
    .topic = TOPIC_TO_KEEP,
    .file_operand = FILE_NEEDS_OPTION,
    .groups = OPTIONS_INPUT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_SAMPLING |
              OPTIONS_BACKGROUND | OPTIONS_SYMBOLS,
    .options = own_options,
    .run = run,
};
