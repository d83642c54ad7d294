#include "cli/say.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/units.h"
#include "render/escape.h"
#include "render/text/text.h"
#include "report/audit/audit.h"

void cli_say(const char *message)
{
    progress_erase();
    fputs("cpuwhy: ", stderr);
    escape_terminal_text(stderr, message);
    fputc('\n', stderr);
}

void cli_say_notes(const struct table *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        cli_say(*(const char *const *)table_row(notes, i));
}

void cli_say_audit(const struct audit_event *event)
{
    if (!event)
        return;
    AUTO_FREE char *message =
        memory_printf("audit of %s: %s. %s", event->name, event->verdict, event->summary);
    cli_say(message);
}

void cli_say_program_end(const struct source_info *info)
{
    AUTO_FREE char *end = text_program_end(info);
    if (end && !info->path)
        cli_say(end);
}

void cli_say_asides(const struct page *page)
{
    const struct analysis_context *context = &page->report->context;
    struct page aside = *page;
    aside.out = stderr;
    if (!page->first || fflush(page->out) != 0)
        return;
    progress_erase();
    if (context->info->program || (context->scope->inherited && context->scope->selectors.count))
        text_preamble(&aside);
    text_unseen(&aside, SEES_WAKEUPS);
}

void cli_say_tracing(int64_t duration_ns)
{
    if (duration_ns)
        fprintf(stderr, "Tracing for %s; Ctrl-C ends it sooner.\n",
                units_duration(duration_ns).text);
    else
        fputs("Tracing; Ctrl-C ends it.\n", stderr);
}

void cli_show_reading(const char *input)
{
    struct stat status;
    if (!input)
        return;
    bool exists = (strcmp(input, "-") ? stat(input, &status) : fstat(STDIN_FILENO, &status)) == 0;
    progress_begin("reading the trace", exists && S_ISREG(status.st_mode) ? status.st_size : 0);
}

void cli_make_way(FILE *out)
{
    struct stat status;
    if (fstat(fileno(out), &status) != 0 || !S_ISREG(status.st_mode))
        progress_end();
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
