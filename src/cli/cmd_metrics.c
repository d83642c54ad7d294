#include <unistd.h>

#include "base/progress.h"
#include "base/units.h"
#include "cli/command.h"
#include "diagnosis/diagnosis.h"
#include "run/destination.h"
#include "run/metrics_file.h"

/* Of one search for findings. */
#define LOOK_NS (5 * SECOND)

static const struct option_spec own_options[] = {
    COMMON_VALUE('o', "output", "PATH", TEXT, output, "keep this file up to date; name it *.prom"),
    COMMON_VALUE(0, "interval", "T", DURATION, session.schedule.interval_ns,
                 "write every T; live, 15s by default"),
    {0},
};

struct metering {
    struct metrics_file *file;
    const struct session_options *session;
    int64_t interval_ns; /* between writes */
    bool diagnoses_now;
};

static void on_started(void *user)
{
    const struct metering *metering = user;
    if (metering->session->input || metering->session->program || !isatty(STDERR_FILENO))
        return;
    if (metering->interval_ns)
        fprintf(stderr, "Writing metrics every %s; Ctrl-C ends it.\n",
                units_duration(metering->interval_ns).text);
    else
        cli_say_tracing(metering->session->schedule.duration_ns);
}

static struct report *on_create(void *user, const struct analysis_context *context)
{
    struct metering *metering = user;
    metrics_file_begin(metering->file, context);
    metering->diagnoses_now = metrics_file_wants_diagnosis(metering->file);
    return metering->diagnoses_now ? diagnosis_report_create(context)
                                   : report_create_empty(context);
}

static bool on_emit(void *user, const struct report *report, const struct period *period,
                    struct error *error)
{
    struct metering *metering = user;
    progress_erase();
    return metrics_file_end(metering->file, metering->diagnoses_now ? report : NULL, period, error);
}

/* Two results in a row are not valid input for Prometheus. So a stream gets only the last, unless
 * an interval was asked for or the trace has no end. */
static int64_t choose_interval_ns(const struct session_options *session, const char *path)
{
    if (session->schedule.interval_ns || session->input)
        return session->schedule.interval_ns;
    bool ends = session->schedule.duration_ns || session->program;
    return ends && destination_is_stream(path) ? 0 : METRICS_INTERVAL_NS;
}

/* A live trace is always cut, since the findings' memory grows until an interval ends. A write
 * falls on a cut. */
static int64_t choose_cut_ns(int64_t interval_ns, bool always_diagnoses)
{
    int64_t whole_ns = interval_ns ? interval_ns : METRICS_INTERVAL_NS;
    int64_t parts = always_diagnoses ? 1 : (whole_ns + LOOK_NS - 1) / LOOK_NS;
    return (whole_ns + parts - 1) / parts;
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct session_options *session = &options->session;
    const char *path = options->output ? options->output : "-";
    struct metering metering = {.session = session,
                                .interval_ns = choose_interval_ns(session, path)};
    struct metrics_file_options file = {.path = path,
                                        .flag = "-o",
                                        .input = session->input,
                                        .interval_ns = metering.interval_ns,
                                        .most_cgroups = (size_t)options->most_cgroups,
                                        .always_diagnoses = options->always_diagnose,
                                        .warn = cli_say};
    metering.file = metrics_file_open(&file, error);
    if (!metering.file)
        return false;

    if (!session->input)
        session->schedule.interval_ns = choose_cut_ns(file.interval_ns, file.always_diagnoses);
    session->is_endless = true;
    session->quiet_program = strcmp(path, "-") == 0;
    options_choose_stacks(options, false);
    struct session_hooks hooks = {on_started, on_create, on_emit, cli_say, &metering};
    struct session_result result;
    if (!metering.interval_ns || !destination_is_stream(path))
        cli_show_reading(session->input);
    bool done = session_run(session, &hooks, &result, error);
    progress_end();
    return metrics_file_close(metering.file, done ? error : NULL) && done;
}

const struct command command_metrics = {
    .name = "metrics",
    .summary = "the ledger and the findings for Prometheus, through a file",
    .topic = TOPIC_TO_MONITOR,
    .groups = OPTIONS_METRICS | OPTIONS_INPUT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_TIME,
    .options = own_options,
    .run = run,
};
