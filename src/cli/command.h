/* A command of the command line. Each has a file of its own. */
#pragma once

#include "cli/options.h"
#include "render/page.h"

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_WARNING = 3,
    STATUS_UNDETERMINED = 4
};

struct command {
    const char *name, *summary;
    const char *operands; /* for the usage line, or NULL */
    size_t most_operands;
    unsigned groups;
    const struct column *columns; /* for the help, or NULL */
    bool answers_to_link;         /* a symlink of its name runs it */

    /* On success it may set `*status`, which starts as STATUS_DONE. */
    bool (*run)(struct options *options, int *status, struct error *error);
};

extern const struct command command_explain, command_record, command_cpus, command_threads,
    command_irqs, command_waits, command_idle, command_offcputime, command_cpudist, command_runqlat,
    command_timehist, command_latency, command_profile, command_audit, command_diff, command_view,
    command_top, command_export, command_watch, command_metrics, command_info, command_doctor;

/* How a command turns a trace into results. */
struct view {
    struct report *(*create)(const struct options *options, const struct report_context *context);
    void (*text)(const struct options *options, const struct page *page);
    void (*seen)(void *user, const struct report *report,
                 const struct period *period); /* or NULL */
    void *user;
    const char *banner; /* opens a live text result, or NULL */
    bool endless;       /* live, it goes on until Ctrl-C; otherwise for ten seconds */
    bool uses_stacks;   /* live, --stacks is auto unless it is given; otherwise none */
    bool silent;        /* it has no result to write */

    /* For a report that streams: the text of one row, which comes before that of its page. */
    void (*text_row)(const struct options *options, const struct page *page, const void *row);
    struct sink *companion; /* for what a report must know from before its interval; or NULL */
};

bool view_run(const struct view *view, struct options *options, struct session_result *result,
              struct error *error);

/* One line on standard error, after the program's name. */
void cli_say(const char *message);
/* Flushes `out`, and fails if anything written to it was lost. */
bool cli_flush(FILE *out, const char *name, struct error *error);
