/* What the commands that read a trace share: defaults, the output file, and the choice of form. */
#pragma once

#include "cli/options.h"
#include "render/page.h"

/* How a command turns a trace into results. */
struct view {
    struct report *(*create)(const struct options *options, const struct analysis_context *context);
    void (*text)(const struct options *options, const struct page *page); /* NULL: a table */
    /* Both may be NULL. The first is shown each result; the second writes it, in place of text,
     * JSON or CSV. */
    void (*seen)(void *user, const struct report *report, const struct period *period);
    bool (*write)(void *user, const struct report *report, const struct period *period,
                  struct error *error);
    void *user;
    /* Whether a result is one to show, or else why not; may be NULL. */
    bool (*check)(const struct report *report, struct error *error);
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
