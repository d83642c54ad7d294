/* What the commands that read a trace share: defaults, the output file, and the choice of form. */
#include <errno.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/command.h"
#include "render/escape.h"
#include "run/destination.h"

#define DEFAULT_DURATION_NS (10 * SECOND)

struct viewing {
    const struct view *view;
    const struct options *options;
    const char *path; /* NULL for standard output */
    FILE *out;        /* opened when there is something to write */
    bool first;
};

void cli_say(const char *message)
{
    fputs("cpuwhy: ", stderr);
    escape_terminal_text(stderr, message);
    fputc('\n', stderr);
}

bool cli_flush(FILE *out, const char *name, struct error *error)
{
    if (fflush(out) == 0 && !ferror(out))
        return true;
    /* A reader that has had enough, such as head, needs no message. */
    if (errno == EPIPE)
        return error_set(error, "%s", "");
    return error_set(error, "cannot write %s: %s; free some space, or choose another place with -o",
                     name, strerror(errno));
}

static bool is_text(const struct options *options)
{
    return !options->json && !options->csv;
}

static void on_started(void *user)
{
    const struct viewing *viewing = user;
    const struct session_options *session = &viewing->options->session;
    if (session->input)
        return;
    if (viewing->view->banner && is_text(viewing->options) && !viewing->path) {
        printf("%s\n", viewing->view->banner);
        fflush(stdout);
    } else if (isatty(STDERR_FILENO) && !session->program) {
        if (session->schedule.duration_ns)
            fprintf(stderr, "Tracing for %s; Ctrl-C ends it sooner.\n",
                    units_duration(session->schedule.duration_ns).text);
        else
            fputs("Tracing; Ctrl-C ends it.\n", stderr);
    }
}

static struct report *on_create(void *user, const struct report_context *context)
{
    const struct viewing *viewing = user;
    return viewing->view->create(viewing->options, context);
}

static bool on_emit(void *user, const struct report *report, const struct period *period,
                    struct error *error)
{
    struct viewing *viewing = user;
    const struct options *options = viewing->options;
    if (viewing->view->seen)
        viewing->view->seen(viewing->view->user, report, period);
    if (viewing->view->silent)
        return true;
    if (!viewing->out)
        viewing->out = viewing->path ? fopen(viewing->path, "we") : stdout;
    if (!viewing->out)
        return destination_failed(viewing->path, error);

    const char *no_colour = getenv("NO_COLOR");
    struct page page = {
        .out = viewing->out,
        .report = report,
        .period = period,
        .in_series = options->session.schedule.interval_ns > 0,
        .first = viewing->first,
        .colour = isatty(fileno(viewing->out)) && !(no_colour && *no_colour),
    };
    if (options->json)
        render_json(&page);
    else if (options->csv)
        render_csv(&page);
    else
        viewing->view->text(options, &page);
    viewing->first = false;
    return cli_flush(viewing->out, viewing->path ? viewing->path : "the result", error);
}

bool view_run(const struct view *view, struct options *options, struct session_result *result,
              struct error *error)
{
    struct session_options *session = &options->session;
    struct viewing viewing = {.view = view, .options = options, .first = true};
    if (!view->silent && options->output && strcmp(options->output, "-") != 0) {
        viewing.path = options->output;
        if (!destination_check(viewing.path, session->input, true, error))
            return false;
    }
    if (!session->input && !session->program && !view->endless && !session->schedule.duration_ns)
        session->schedule.duration_ns = DEFAULT_DURATION_NS;
    options_choose_stacks(options, view->uses_stacks);
    session->quiet_program |= !is_text(options) && !viewing.path;

    struct session_hooks hooks = {on_started, on_create, on_emit, cli_say, &viewing};
    struct session_result unwanted;
    bool done = session_run(session, &hooks, result ? result : &unwanted, error);
    if (viewing.path && viewing.out && fclose(viewing.out) != 0 && done)
        return error_set(error, "cannot write %s: %s", viewing.path, strerror(errno));
    return done;
}
