#include "cli/view.h"

#include <unistd.h>

#include "base/progress.h"
#include "cli/say.h"
#include "run/destination.h"
#include "run/draft.h"

#define DEFAULT_DURATION_NS (10 * SECOND)
#define STREAM_BUFFER (64 << 10)

struct viewing {
    const struct view *view;
    const struct options *options;
    const char *path; /* NULL for standard output */
    struct page page; /* its file is opened when there is something to write */
    struct mismatch_notes mismatches;
    struct draft draft;
    bool cannot_open;
    struct error open_error; /* which a streamed row has no way to report */
};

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
        cli_say_tracing(session->schedule.duration_ns);
    }
}

static bool open_output(struct viewing *viewing)
{
    static char buffer[STREAM_BUFFER];
    struct page *page = &viewing->page;
    if (page->out || viewing->cannot_open)
        return page->out != NULL;
    viewing->cannot_open =
        viewing->path && !draft_open(&viewing->draft, viewing->path, &viewing->open_error);
    if (viewing->cannot_open)
        return false;
    page->out = viewing->path ? viewing->draft.out : stdout;
    cli_make_way(page->out);
    if (page->report->stream.columns)
        setvbuf(page->out, buffer, _IOFBF, sizeof(buffer));
    const char *no_colour = getenv("NO_COLOR");
    page->colour = isatty(fileno(page->out)) && !(no_colour && *no_colour);
    return true;
}

static bool flush_output(const struct viewing *viewing, struct error *error)
{
    if (viewing->cannot_open) {
        *error = viewing->open_error;
        return false;
    }
    return !viewing->page.out ||
           cli_flush(viewing->page.out, viewing->path ? viewing->path : "the result", error);
}

static bool on_fed(void *user, struct source *source, struct ledger *ledger,
                   const struct batch *batch, struct error *error)
{
    const struct viewing *viewing = user;
    if (viewing->page.out && !viewing->options->session.input) /* it may have begun to catch up */
        cli_make_way(viewing->page.out);
    return flush_output(viewing, error);
}

static void on_row(void *user, const void *row)
{
    struct viewing *viewing = user;
    const struct options *options = viewing->options;
    if (!open_output(viewing))
        return;
    if (options->json)
        render_json_row(&viewing->page, row);
    else if (options->csv)
        render_csv_row(&viewing->page, row);
    else
        viewing->view->text_row(options, &viewing->page, row);
    viewing->page.streamed++;
}

static struct report *on_create(void *user, const struct analysis_context *context)
{
    struct viewing *viewing = user;
    struct analysis_context with_outlet = *context;
    with_outlet.outlet = (struct outlet){on_row, viewing};
    struct report *report = viewing->view->create(viewing->options, &with_outlet);
    viewing->page.report = report;
    viewing->page.period = NULL;
    viewing->page.streamed = 0;
    return report;
}

static bool on_emit(void *user, const struct report *report, const struct period *period,
                    struct error *error)
{
    struct viewing *viewing = user;
    const struct options *options = viewing->options;
    struct page *page = &viewing->page;
    if (viewing->view->check && !viewing->view->check(report, error))
        return false;
    if (viewing->view->seen)
        viewing->view->seen(viewing->view->user, report, period);
    if (viewing->view->write)
        return viewing->view->write(viewing->view->user, report, period, error);
    if (viewing->view->silent || !open_output(viewing))
        return flush_output(viewing, error);

    page->period = period;
    if (options->json)
        render_json(page);
    else if (options->csv)
        render_csv(page);
    else if (viewing->view->text)
        viewing->view->text(options, page);
    else
        render_text_table(page);
    page->first = false;
    /* A series that cannot be made again is a log: each result is whole, and others follow it. */
    bool is_log = page->in_series && !session_reads_plain_file(&options->session);
    return flush_output(viewing, error) && (!is_log || draft_publish(&viewing->draft, error));
}

bool view_run(const struct view *view, struct options *options, struct session_result *result,
              struct error *error)
{
    struct session_options *session = &options->session;
    struct viewing viewing = {
        .view = view,
        .options = options,
        .page = {.in_series = session->schedule.interval_ns > 0,
                 .first = true,
                 .mismatches = &viewing.mismatches},
    };
    if (!view->silent && !view->write) {
        viewing.path =
            options->output && strcmp(options->output, "-") != 0 ? options->output : NULL;
        if (!destination_check(viewing.path ? viewing.path : "-", session->input,
                               REPLACE_ALL_BUT_TRACES, error))
            return false;
    }
    if (!session->input && !session->program && !view->endless && !session->schedule.duration_ns)
        session->schedule.duration_ns = DEFAULT_DURATION_NS;
    options_choose_stacks(options, view->uses_stacks);
    session->quiet_program |= !is_text(options) && !viewing.path;

    struct session_hooks hooks = {on_started, on_create,       on_emit, cli_say,
                                  &viewing,   view->companion, on_fed};
    struct session_result unwanted;
    cli_show_reading(session->input);
    bool done = session_run(session, &hooks, result ? result : &unwanted, error);
    progress_end();
    if (done && viewing.page.out)
        render_text_mismatches(&viewing.page);
    return draft_close(&viewing.draft, done, error);
}
