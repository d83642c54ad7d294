/* One run from source to results: it opens the source, starts the program, keeps the recording,
 * and hands each interval's finished report to its caller. */
#pragma once

#include "capture/live.h"
#include "run/pipeline.h"
#include "run/redaction.h"
#include "symbol/symbols.h"

struct session_options {
    const char *input; /* NULL to trace live */
    char *const *program;
    const char *backend; /* NULL for the best that works */
    size_t ring_bytes;
    int64_t readers, spool_bytes; /* 0 for the default */
    enum stack_policy stacks;     /* with none, those of a perf.data file are not read either */
    enum wanted_events wanted;
    unsigned spared; /* live: the enum spare that the report can do without */
    struct sampling_request sampling;
    struct symbol_options symbols; /* for a file that has only addresses */
    struct schedule schedule;
    struct scope_text scope;
    int64_t doubted_id; /* see the scope's */
    const char *record_path;
    bool records_clip;           /* only the range is recorded, with the scope as its default */
    struct redaction *redaction; /* for a clip, or NULL */

    bool ends_with_scope; /* live, the trace ends when the threads that were named by id have */
    /* Live, it may run for months: it is cheap, and between two intervals it frees the source's
     * names that are no longer in use. See `keep_names`. */
    bool is_endless;
    bool scope_may_have_ended; /* live, it is no error if what the scope names is not there */
    /* Live, single moments matter and not only sums, so far more waits get a stack of their own. */
    bool is_detailed;
    bool frame_pointers;
    bool small;
    bool quiet_program; /* its output goes to standard error */
    bool is_passed_on;  /* the result is, so it leaves out the program's arguments */
    bool may_replace;
    bool recording_is_extra; /* if it cannot be written, warn and go on */
};

struct session_hooks {
    void (*started)(void *user); /* may be NULL */
    struct report *(*create)(void *user, const struct analysis_context *context);
    /* If it is NULL, the report only listens: it is not finished, and a file gives no warning. */
    bool (*emit)(void *user, const struct report *report, const struct period *period,
                 struct error *error);
    void (*warn)(const char *message);
    void *user;
    struct sink *companion; /* hears the whole window, whatever is reported; may be NULL */
    /* After each batch that the ledger has had. May be NULL. */
    bool (*fed)(void *user, struct source *source, struct ledger *ledger, const struct batch *batch,
                struct error *error);
    int64_t step_ns; /* if it is not 0, a batch ends at each multiple of it */
    /* For an endless session; may be NULL. It is called between one report's end and the next one's
     * creation, and gives strpool_keep each of the source's names that the caller still holds. The
     * others are then freed, and their addresses may come back as other names. */
    void (*keep_names)(void *user, struct strpool *strings);
    /* Asked before each live batch; may be NULL. Returns 0, or the length of the intervals that are
     * to follow this one, whose end it may move from its start, `*edge_ns`, to any later time. */
    int64_t (*steer)(void *user, int64_t *edge_ns);
};

struct session_result {
    int program_status;
    int64_t recorded_bytes;
};

bool session_run(const struct session_options *options, const struct session_hooks *hooks,
                 struct session_result *result, struct error *error);

/* As opposed to a live trace, a pipe or trace_pipe, which may never end and come only once. */
bool session_reads_plain_file(const struct session_options *options);
