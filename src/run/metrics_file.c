#include "run/metrics_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/proc/proc.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/finding.h"
#include "metrics/prometheus.h"
#include "run/destination.h"

/* node_exporter runs as another user, whatever our umask. */
#define FILE_MODE 0644
/* The search for findings costs more than all the rest, so it gets one part of the time in this
 * many. That keeps it out of step with jobs that run by the minute. */
#define LOOK_PARTS 11

struct metrics_file {
    struct metrics_file_options options;
    bool is_stream;
    FILE *stream; /* opened at the first write */
    struct metrics *metrics;
    const struct source_info *info;
    char *backend;
    int64_t updated_ns; /* since 1970, or NO_VALUE */
    int64_t tried_ns;   /* the traced time at the last write */
    int64_t failed_writes;
    int failure; /* the errno of the last write, or 0 */
    bool has_news;
    bool has_told_findings; /* so the next diagnosis replaces them */
};

/* A link is never followed: the folder may be the collector's, and we may be root. */
static bool check_replaceable(const char *path, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        return error_set(error, "%s is a symbolic link, which would be replaced;", path);
    AUTO_FREE char *copy = memory_printf("%s", path);
    const char *folder = dirname(copy);
    return access(folder, W_OK | X_OK) == 0 ||
           error_set(error, "cannot replace %s, because no file can be made in %s: %s;", path,
                     folder, strerror(errno));
}

struct metrics_file *metrics_file_open(const struct metrics_file_options *options,
                                       struct error *error)
{
    struct error cause;
    bool is_stream = destination_is_stream(options->path);
    if (!destination_check(options->path, options->input, REPLACE_ALL_BUT_TRACES, &cause) ||
        (!is_stream && !check_replaceable(options->path, &cause))) {
        const char *remedy = strrchr(cause.message, ';');
        error_set(error, "%.*s; give %s another file", remedy ? (int)(remedy - cause.message) : -1,
                  cause.message, options->flag);
        return NULL;
    }
    struct metrics_file *file = NEW(struct metrics_file);
    file->options = *options;
    file->is_stream = is_stream;
    file->metrics =
        metrics_create(options->most_cgroups ? options->most_cgroups : METRICS_MOST_CGROUPS);
    for (const struct finding_kind *kind = diagnosis_kinds(); kind->id; kind++)
        if (!kind->needs_stalls)
            metrics_expect_finding(file->metrics, kind->id);
    return file;
}

static int64_t resident_bytes(void)
{
    char text[128];
    int64_t pages = 0;
    const char *second =
        proc_read(text, sizeof(text), "/proc/self/statm") ? strchr(text, ' ') : NULL;
    return second && units_parse_integer(second + 1, INT32_MAX, &pages)
               ? pages * sysconf(_SC_PAGESIZE)
               : NO_VALUE;
}

static bool render(const struct metrics_file *file, FILE *out)
{
    bool is_live = !file->options.input;
    struct exporter exporter = {
        .backend = file->backend,
        .updated_ns = file->updated_ns,
        .interval_ns = file->options.interval_ns ? file->options.interval_ns : NO_VALUE,
        .cpu_ns = is_live ? units_clock_ns(CLOCK_PROCESS_CPUTIME_ID) : NO_VALUE,
        .resident_bytes = is_live ? resident_bytes() : NO_VALUE,
        .failed_writes = file->failed_writes,
    };
    render_prometheus(out, metrics_totals(file->metrics), &exporter);
    return fflush(out) == 0 && !ferror(out);
}

/* Returns an errno, or 0. The collector reads only names that end in .prom. Unlike a draft it has
 * no fsync, which could stall the trace for figures that mean nothing after a reboot. */
static int replace(const struct metrics_file *file)
{
    AUTO_FREE char *temporary = memory_printf("%s.XXXXXX", file->options.path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return errno;
    FILE *out = fdopen(fd, "w");
    int failure = out && fchmod(fd, FILE_MODE) == 0 && render(file, out) ? 0 : errno;
    if ((out ? fclose(out) : close(fd)) != 0 && !failure)
        failure = errno;
    if (!failure && rename(temporary, file->options.path) != 0)
        failure = errno;
    if (failure)
        unlink(temporary);
    return failure;
}

static int append(struct metrics_file *file)
{
    const char *path = file->options.path;
    if (file->stream)
        fputc('\n', file->stream);
    else
        file->stream = strcmp(path, "-") == 0 ? stdout : destination_open(path);
    return file->stream && render(file, file->stream) ? 0 : errno;
}

static bool write_out(struct metrics_file *file, struct error *error)
{
    file->tried_ns = metrics_totals(file->metrics)->traced_ns;
    file->failure = file->is_stream ? append(file) : replace(file);
    if (!file->failure) {
        file->has_news = false;
        file->has_told_findings = true;
        return true;
    }
    file->failed_writes++;
    /* A reader that has had enough, such as head, needs no message. */
    if (file->failure == EPIPE)
        return error_set(error, "%s", "");
    return error_set(error, "cannot write %s: %s",
                     file->stream == stdout ? "the metrics" : file->options.path,
                     strerror(file->failure));
}

/* One warning for each run of failures, so that a full disk is not filled further by the log. */
static void write_or_warn(struct metrics_file *file)
{
    int before = file->failure;
    struct error error;
    bool done = write_out(file, &error);
    if (file->failure == before)
        return;
    AUTO_FREE char *message =
        done ? memory_printf("%s is up to date again", file->options.path)
             : memory_printf("%s; tracing goes on, and the file is stale until a write succeeds",
                             error.message);
    file->options.warn(message);
}

void metrics_file_begin(struct metrics_file *file, const struct analysis_context *context)
{
    if (!file)
        return;
    file->info = context->info;
    metrics_begin(file->metrics, context);
}

bool metrics_file_wants_diagnosis(const struct metrics_file *file)
{
    if (!file)
        return false;
    const struct metrics_totals *totals = metrics_totals(file->metrics);
    return file->options.always_diagnoses || file->options.input ||
           totals->diagnosed_ns <= totals->traced_ns / LOOK_PARTS;
}

/* Live, the clocks are compared anew each time: the date may be set, or the machine suspended. */
static int64_t since_1970_ns(const struct metrics_file *file, int64_t time_ns)
{
    int64_t offset_ns = file->options.input ? file->info->realtime_offset_ns
                                            : units_clock_ns(CLOCK_REALTIME) - units_now_ns();
    int64_t sum_ns = 0;
    return offset_ns == NO_VALUE || __builtin_add_overflow(time_ns, offset_ns, &sum_ns) ||
                   sum_ns < 0
               ? NO_VALUE
               : sum_ns;
}

static void take_findings(struct metrics_file *file, const struct table *findings,
                          const struct period *period)
{
    if (file->has_told_findings)
        metrics_clear_findings(file->metrics);
    file->has_told_findings = false;
    metrics_add_diagnosed(file->metrics, period->end_ns - period->start_ns);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = table_row(findings, i);
        metrics_add_finding(file->metrics, finding->id, finding->severity, finding->impact_ns);
    }
}

bool metrics_file_end(struct metrics_file *file, const struct report *diagnosis,
                      const struct period *period, struct error *error)
{
    if (!file)
        return true;
    metrics_end(file->metrics, period);
    if (diagnosis)
        take_findings(file, &diagnosis->tables[DIAGNOSIS_FINDINGS], period);
    if (!file->backend && file->info->backend)
        file->backend = memory_printf("%s", file->info->backend);
    file->updated_ns = since_1970_ns(file, period->end_ns);
    file->has_news = true;

    int64_t interval_ns = file->options.interval_ns;
    if (!interval_ns || metrics_totals(file->metrics)->traced_ns - file->tried_ns < interval_ns)
        return true;
    if (file->is_stream)
        return write_out(file, error);
    write_or_warn(file);
    return true;
}

bool metrics_file_close(struct metrics_file *file, struct error *error)
{
    if (!file)
        return true;
    bool done = !error || !file->has_news || write_out(file, error);
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    metrics_destroy(file->metrics);
    free(file->backend);
    free(file);
    return done;
}
