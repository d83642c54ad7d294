#include <errno.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/watch_explain.h"
#include "diagnosis/diagnosis.h"
#include "run/destination.h"
#include "run/watch.h"
#include "watch/incident.h"

#define KEEP_NS (10 * SECOND)
#define AFTER_NS (2 * SECOND)
#define COOLDOWN_NS (30 * SECOND)
#define INTERVAL_NS (10 * SECOND)
/* Six periods of a spike that comes every half minute. */
#define SPIKE_INTERVAL_NS (180 * SECOND)
#define RUN_LIMIT_NS (30 * SECOND)
#define RING_BYTES (INT64_C(32) << 20)
#define DISK_BYTES (INT64_C(1) << 30)
#define LEAST_BYTES (INT64_C(64) << 10)
/* Of the profile: on each CPU, and on all together. */
#define LEAST_HZ 9
#define MOST_HZ 49
#define MACHINE_HZ 400
#define LONGEST_NS (EVENT_MAX_TIME_NS / 4)

struct flags {
    const char *when, *after, *cooldown, *ring, *disk, *run, *metrics;
    int64_t keep_ns, run_limit_ns;
};

static const struct option_spec own_options[] = {
    OWN_VALUE(0, "when", "TRIGGER", LIST, when,
              "as in 'cpu>50%', 'queued>20ms', 'blocked>1s' or a finding's id"),
    COMMON_VALUE('o', "output", "FOLDER", TEXT, output, "where to save; here by default"),
    OWN_VALUE(0, "keep", "T", DURATION, keep_ns,
              "save this much before a trigger; 10 s by default"),
    OWN_VALUE(0, "after", "T", TEXT, after, "and this much after it; 2 s by default"),
    OWN_VALUE(0, "cooldown", "T", TEXT, cooldown,
              "heed no trigger for T after one; 30 s by default"),
    COMMON_VALUE(0, "interval", "T", DURATION, session.schedule.interval_ns,
                 "look for findings in each T; usually 10 s"),
    OWN_VALUE(0, "ring", "SIZE", TEXT, ring, "memory for what it keeps; 32M by default"),
    OWN_VALUE(0, "disk", "SIZE", TEXT, disk, "delete its oldest files beyond this; 1G by default"),
    OWN_VALUE(0, "run", "PROGRAM", TEXT, run, "run it on each saved recording"),
    OWN_VALUE(0, "run-timeout", "T", DURATION, run_limit_ns,
              "end that program after T; 30 s by default"),
    OWN_VALUE(0, "metrics", "PATH", TEXT, metrics,
              "keep this file of Prometheus metrics up to date too"),
    {0},
};

struct watching {
    const struct options *options;
    struct watch_options watch;
    bool has_lost_output;
};

/* Each of these two leaves the default if there is no text. */
static bool parse_time(const char *what, const char *text, int64_t *ns, struct error *error)
{
    return !text || (units_parse_duration(text, ns) && *ns <= LONGEST_NS) ||
           error_usage(error, "%s takes a time, as in 0, 2.5s, 500ms or 5m, not '%s'", what, text);
}

static bool parse_size(const char *what, const char *text, int64_t *size, struct error *error)
{
    return !text || (units_parse_size(text, size) && *size >= LEAST_BYTES) ||
           error_usage(error, "%s takes a size from 64K up, as in 200M or 1.5G, not '%s'", what,
                       text);
}

static int64_t usual_interval_ns(const struct triggers *triggers)
{
    vec_each (trigger, &triggers->list)
        if (strcmp(trigger->text, "periodic-spike") == 0)
            return SPIKE_INTERVAL_NS;
    return INTERVAL_NS;
}

/* By default it keeps all of what a trigger looks at, and as much again before that. */
static int64_t choose_keep_ns(const struct triggers *triggers, int64_t interval_ns)
{
    int64_t keep_ns = KEEP_NS;
    vec_each (trigger, &triggers->list) {
        if (trigger->kind == TRIGGER_FINDING)
            keep_ns = max64(keep_ns, 2 * interval_ns);
        else if (trigger->kind != TRIGGER_CPU && trigger->kind != TRIGGER_IRQ)
            keep_ns = max64(keep_ns, 2 * trigger->limit_ns);
    }
    return keep_ns;
}

static bool choose(struct options *options, struct watch_options *watch, struct error *error)
{
    struct schedule *schedule = &options->session.schedule;
    const struct flags *flags = options->flags;
    if (options->session.input && schedule->duration_ns)
        return error_usage(error, "watch -i replays the whole file; leave out -d");
    if (options->output && strcmp(options->output, "-") == 0)
        return error_usage(error, "watch saves files; give -o a folder");
    if (flags->run_limit_ns && !flags->run)
        return error_usage(error, "--run-timeout is for the program of --run; add that");
    if (!destination_check("-", options->session.input, REPLACE_ALL_BUT_TRACES, error) ||
        !triggers_parse(&watch->triggers, flags->when, diagnosis_kinds(), error) ||
        !parse_time("--after", flags->after, &watch->after_ns, error) ||
        !parse_time("--cooldown", flags->cooldown, &watch->cooldown_ns, error) ||
        !parse_size("--disk", flags->disk, &watch->saver.budget_bytes, error))
        return false;
    if (!schedule->interval_ns)
        schedule->interval_ns =
            min64(usual_interval_ns(&watch->triggers), flags->keep_ns ? flags->keep_ns : INT64_MAX);
    watch->keep_ns =
        flags->keep_ns ? flags->keep_ns : choose_keep_ns(&watch->triggers, schedule->interval_ns);
    if (triggers_have(&watch->triggers, TRIGGER_FINDING) && watch->keep_ns < schedule->interval_ns)
        return error_usage(error, "a finding is about a whole --interval, which --keep would cut "
                                  "short; raise --keep");
    watch->ring_bytes = min64(RING_BYTES, watch->saver.budget_bytes / 2);
    return parse_size("--ring", flags->ring, &watch->ring_bytes, error);
}

/* Stacks cost several times as much as all the rest, so live they are taken only on request, or
 * for stalls. A profile without callers is cheap, and still names the function that was hot. */
static void choose_detail(struct options *options, const struct triggers *triggers)
{
    struct session_options *session = &options->session;
    int64_t share_hz = MACHINE_HZ / sysconf(_SC_NPROCESSORS_ONLN);
    if (!session->input) {
        options->stacks = options->stacks                                     ? options->stacks
                          : options->unwind || triggers_need_stalls(triggers) ? "auto"
                                                                              : "none";
        session->sampling.frequency = max64(LEAST_HZ, min64(MOST_HZ, share_hz));
    }
    options_choose_background(options);
    if (session->input && !options->no_profile)
        session->wanted = WANTS_SWITCHES_FIRST;
}

static bool open_metrics(const struct options *options, struct watch_options *watch,
                         struct error *error)
{
    const struct flags *flags = options->flags;
    struct metrics_file_options file = {.path = flags->metrics,
                                        .flag = "--metrics",
                                        .input = options->session.input,
                                        .interval_ns = options->session.schedule.interval_ns,
                                        .most_cgroups = (size_t)options->most_cgroups,
                                        .always_diagnoses = options->always_diagnose,
                                        .warn = cli_say};
    if (!file.path)
        return (!file.most_cgroups && !file.always_diagnoses) ||
               error_usage(error,
                           "--max-cgroups and --always-diagnose are for --metrics; add that");
    if (destination_is_stream(file.path))
        return error_usage(error, "--metrics takes the name of an ordinary file");
    watch->metrics = metrics_file_open(&file, error);
    return watch->metrics != NULL;
}

static void on_started(void *user)
{
    const struct watching *watching = user;
    const struct triggers *triggers = &watching->watch.triggers;
    if (watching->options->session.input)
        return;
    AUTO_FREE char *message = memory_printf("watching for ");
    vec_each (trigger, &triggers->list)
        memory_append(&message, "%s, ", trigger->text);
    memory_append(&message, "%sSIGUSR1 to process %d; it saves the last %s in the folder %s",
                  triggers->list.count ? "and " : "", getpid(),
                  units_duration(watching->watch.keep_ns).text, watching->watch.saver.folder);
    cli_say(message);
}

/* The files matter more than the news of them. */
static void on_saved(void *user, const struct saving *saving)
{
    struct watching *watching = user;
    (watching->options->json ? incident_json : incident_line)(stdout, saving);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    AUTO_FREE char *message = memory_printf("saved %s, but cannot write to standard output: %s",
                                            saving->recording, strerror(errno));
    cli_say(message);
    watching->has_lost_output = true;
    __fpurge(stdout);
    clearerr(stdout);
}

static void sum_up(const struct watch_result *result)
{
    AUTO_FREE char *message = memory_printf(
        "watched %s, and saved %s recording%s", units_duration(result->watched_ns).text,
        units_count(result->saved).text, units_plural(result->saved));
    if (result->failed)
        memory_append(&message, "; %s save%s failed", units_count(result->failed).text,
                      units_plural(result->failed));
    if (result->passed_over)
        memory_append(&message, "; triggers fired %s time%s in a cool-down",
                      units_count(result->passed_over).text, units_plural(result->passed_over));
    if (result->lost_events)
        memory_append(&message, "; lost events: %s", units_count(result->lost_events).text);
    cli_say(message);
}

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    struct watching watching = {
        .options = options,
        .watch = {.after_ns = AFTER_NS,
                  .cooldown_ns = COOLDOWN_NS,
                  .saver = {.folder = options->output ? options->output : ".",
                            .input = options->session.input,
                            .budget_bytes = DISK_BYTES,
                            .program = flags->run,
                            .program_limit_ns =
                                flags->run_limit_ns ? flags->run_limit_ns : RUN_LIMIT_NS,
                            .explain = watch_explain,
                            .saved = on_saved,
                            .warn = cli_say,
                            .user = &watching},
                  .started = on_started},
    };
    options->session.quiet_program = options->json;
    options->session.is_endless = true;
    options->session.ends_with_scope = true;

    struct watch_result result;
    bool done = choose(options, &watching.watch, error);
    choose_detail(options, &watching.watch.triggers);
    done = done && open_metrics(options, &watching.watch, error) &&
           watch_run(&watching.watch, &options->session, &result, error);
    if (done) {
        sum_up(&result);
        *status = result.failed || watching.has_lost_output ? STATUS_FAILED : STATUS_DONE;
    }
    triggers_free(&watching.watch.triggers);
    return metrics_file_close(watching.watch.metrics, done ? error : NULL) && done;
}

const struct command command_watch = {
    .name = "watch",
    .summary = "keep the last seconds, and save and explain them when a trigger fires",
    .topic = TOPIC_TO_MONITOR,
    .groups = OPTIONS_JSON | OPTIONS_INPUT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_BACKGROUND |
              OPTIONS_SYMBOLS | OPTIONS_METRICS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .run = run,
};
