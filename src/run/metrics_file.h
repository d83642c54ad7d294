/* Keeps a file of Prometheus metrics up to date, from the hooks of any session:
 *
 *     before session_run   metrics_file_open
 *     in `create`          metrics_file_begin, metrics_file_wants_diagnosis
 *     in `emit`            metrics_file_end
 *     after it             metrics_file_close
 *
 * It adds its own sinks to the session's ledger, and follows the session's scope. The session needs
 * an interval. That may be shorter than the file's, which is then rounded up to a whole number of
 * them. With a NULL file all but the first do nothing, so a host need not ask whether it has one.
 */
#pragma once

#include "report/report.h"

#define METRICS_INTERVAL_NS (15 * SECOND)
#define METRICS_MOST_CGROUPS 100

struct metrics_file_options {
    const char *path;    /* "-" for standard output */
    const char *flag;    /* that gave the path, for an error */
    const char *input;   /* the session's; NULL if it is live */
    int64_t interval_ns; /* between writes; 0 to write only at the close */
    size_t most_cgroups; /* 0 for METRICS_MOST_CGROUPS */
    bool always_diagnoses;
    void (*warn)(const char *message);
};

struct metrics_file;

/* Fails if the path cannot be written. It writes nothing yet. */
struct metrics_file *metrics_file_open(const struct metrics_file_options *options,
                                       struct error *error);

void metrics_file_begin(struct metrics_file *file, const struct analysis_context *context);

/* Whether the interval that begins is to be searched for findings. Live, most are not. */
bool metrics_file_wants_diagnosis(const struct metrics_file *file);

/* `diagnosis` is the interval's finished report from diagnosis_report_create, or NULL, which
 * leaves the last findings active. A file that cannot be replaced is warned of, and tried again
 * when the next write is due. Only a pipe or a device that cannot be written is a failure. */
bool metrics_file_end(struct metrics_file *file, const struct report *diagnosis,
                      const struct period *period, struct error *error);

/* Writes what is not written yet, fails if it cannot, and frees the file. After a session that
 * failed, pass NULL for `error`: then nothing is written. */
bool metrics_file_close(struct metrics_file *file, struct error *error);
