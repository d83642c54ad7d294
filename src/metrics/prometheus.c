#include "metrics/prometheus.h"

#include <inttypes.h>

#include "diagnosis/finding.h"
#include "render/escape.h"

/* Paths start with a slash, so no cgroup has this name. */
#define OTHERS "other"

struct label {
    const char *name, *value;
};

/* A sample has up to two. */
#define LABELS(...) ((const struct label[3]){__VA_ARGS__})

/* A metric. Its heading is written with its first sample, so one without any is absent. */
struct family {
    FILE *out;
    const char *name, *type, *help;
    bool is_open;
};

static void put_name(struct family *family, const char *suffix, const struct label *labels)
{
    FILE *out = family->out;
    if (!family->is_open)
        fprintf(out, "# HELP cpuwhy_%s %s\n# TYPE cpuwhy_%s %s\n", family->name, family->help,
                family->name, family->type);
    family->is_open = true;
    fprintf(out, "cpuwhy_%s%s", family->name, suffix);
    for (const struct label *label = labels; label && label->name; label++) {
        fprintf(out, "%c%s=\"", label == labels ? '{' : ',', label->name);
        escape_label(out, label->value);
        fputs(label[1].name ? "\"" : "\"}", out);
    }
    fputc(' ', out);
}

struct numeral {
    char text[32];
};

/* Exact, and without trailing zeros. */
static struct numeral seconds_of(struct long_time time)
{
    struct numeral numeral;
    int length = snprintf(numeral.text, sizeof(numeral.text), "%" PRId64 ".%09d", time.seconds,
                          (int)time.ns);
    while (numeral.text[length - 1] == '0')
        length--;
    numeral.text[length - (numeral.text[length - 1] == '.')] = '\0';
    return numeral;
}

static struct long_time long_time_of(int64_t ns)
{
    return (struct long_time){ns / SECOND, ns % SECOND};
}

static void put_time(struct family *family, const struct label *labels, struct long_time time)
{
    put_name(family, "", labels);
    fprintf(family->out, "%s\n", seconds_of(time).text);
}

static void put_ns(struct family *family, const struct label *labels, int64_t ns)
{
    if (ns != NO_VALUE)
        put_time(family, labels, long_time_of(ns));
}

static void put_count(struct family *family, const struct label *labels, int64_t count)
{
    if (count == NO_VALUE)
        return;
    put_name(family, "", labels);
    fprintf(family->out, "%" PRId64 "\n", count);
}

#define COUNTER(name, help) (&(struct family){out, name, "counter", help})
#define GAUGE(name, help) (&(struct family){out, name, "gauge", help})
#define HISTOGRAM(name, help) (&(struct family){out, name, "histogram", help})

/* A member of each CPU's row. Without a `state` it is the family's only one. */
static void put_cpus(struct family *family, const struct metrics_totals *totals, const char *state,
                     size_t offset)
{
    vec_each (cpu, &totals->cpus) {
        char number[24];
        snprintf(number, sizeof(number), "%" PRId64, cpu->row.cpu);
        if (cpu->present)
            (offset == offsetof(struct cpu_row, switches) ? put_count : put_ns)(
                family, LABELS({"cpu", number}, {state ? "state" : NULL, state}),
                CELL(int64_t, &cpu->row, offset));
    }
}

static void render_cpus(FILE *out, const struct metrics_totals *totals)
{
    struct family *seconds =
        COUNTER("cpu_seconds_total", "Time of each CPU by state. The states add up to wall time.");
    put_cpus(seconds, totals, "task", offsetof(struct cpu_row, task_ns));
    put_cpus(seconds, totals, "hardirq", offsetof(struct cpu_row, hardirq_ns));
    put_cpus(seconds, totals, "softirq", offsetof(struct cpu_row, softirq_ns));
    put_cpus(seconds, totals, "idle", offsetof(struct cpu_row, idle_ns));
    put_cpus(seconds, totals, "unknown", offsetof(struct cpu_row, unknown_ns));
    put_cpus(COUNTER("cpu_steal_seconds_total",
                     "Time that the hypervisor took. It overlaps the CPU's states."),
             totals, NULL, offsetof(struct cpu_row, steal_ns));
    put_cpus(COUNTER("cpu_switches_total", "Context switches."), totals, NULL,
             offsetof(struct cpu_row, switches));
}

static void put_states(struct family *family, const char *cgroup, const struct usage *usage,
                       unsigned sees)
{
    static const struct {
        const char *name;
        unsigned needs; /* any of these sights */
    } states[THREAD_STATES] = {
        [STATE_RUNNING] = {"running"},
        [STATE_INTERRUPTED] = {"interrupted", SEES_HARDIRQS | SEES_SOFTIRQS},
        [STATE_QUEUED] = {"queued"},
        [STATE_THROTTLED] = {"throttled", SEES_THROTTLING},
        [STATE_BLOCKED] = {"blocked"},
        [STATE_UNKNOWN] = {"unknown"},
    };
    for (size_t i = 0; i < THREAD_STATES; i++) {
        const struct label *labels = LABELS({"cgroup", cgroup}, {"state", states[i].name});
        if (!states[i].needs || sees & states[i].needs)
            put_time(family, cgroup ? labels : labels + 1, usage->times[i]);
    }
}

static void put_cgroup_counts(struct family *family, const struct cgroup_totals *cgroups,
                              size_t offset)
{
    vec_each (cgroup, &cgroups->placed)
        put_count(family, LABELS({"cgroup", cgroup->path}), CELL(int64_t, &cgroup->usage, offset));
    put_count(family, LABELS({"cgroup", OTHERS}), CELL(int64_t, &cgroups->others, offset));
}

static void render_cgroups(FILE *out, const struct cgroup_totals *cgroups, unsigned sees)
{
    struct family *seconds = COUNTER(
        "cgroup_seconds_total", "Time of each cgroup's own threads by state, summed over them.");
    vec_each (cgroup, &cgroups->placed)
        put_states(seconds, cgroup->path, &cgroup->usage, sees);
    put_states(seconds, OTHERS, &cgroups->others, sees);
    put_cgroup_counts(COUNTER("cgroup_slices_total", "Times that a cgroup's threads left a CPU."),
                      cgroups, offsetof(struct usage, slices));
    put_cgroup_counts(COUNTER("cgroup_preemptions_total",
                              "Times that a cgroup's threads left a CPU while still runnable."),
                      cgroups, offsetof(struct usage, preemptions));
    put_count(GAUGE("other_cgroups", "Cgroups that the last interval summed as " OTHERS "."), NULL,
              cgroups->other_count);
}

static void put_histogram(struct family *family, const struct metrics_histogram *histogram)
{
    int64_t count = 0;
    for (size_t i = 0; i <= METRICS_BOUNDS; i++) {
        struct numeral bound = i < METRICS_BOUNDS ? seconds_of(long_time_of(metrics_bounds_ns[i]))
                                                  : (struct numeral){"+Inf"};
        count += histogram->counts[i];
        put_name(family, "_bucket", LABELS({"le", bound.text}));
        fprintf(family->out, "%" PRId64 "\n", count);
    }
    put_name(family, "_sum", NULL);
    fprintf(family->out, "%s\n", seconds_of(histogram->sum).text);
    put_name(family, "_count", NULL);
    fprintf(family->out, "%" PRId64 "\n", count);
}

static void render_findings(FILE *out, const struct metrics_totals *totals)
{
    static const char *const severities[] = {
        [SEVERITY_INFO] = "info", [SEVERITY_WARNING] = "warning", [SEVERITY_CRITICAL] = "critical"};
    struct family *active =
        GAUGE("finding_active", "1 if the latest search for findings made this one.");
    struct family *impact =
        COUNTER("finding_impact_seconds_total",
                "Time that threads lost to a finding, or that was misreported, while searching.");
    vec_each (finding, &totals->findings)
        for (size_t i = 0; i < COUNT_OF(severities); i++)
            put_count(active, LABELS({"finding", finding->id}, {"severity", severities[i]}),
                      finding->active >> i & 1);
    vec_each (finding, &totals->findings)
        put_time(impact, LABELS({"finding", finding->id}), finding->impact);
    put_ns(COUNTER("diagnosed_seconds_total", "Time that was searched for findings."), NULL,
           totals->diagnosed_ns);
}

static void render_quality(FILE *out, const struct metrics_totals *totals)
{
    put_ns(COUNTER("traced_seconds_total", "Time that the counters cover."), NULL,
           totals->traced_ns);
    put_count(COUNTER("events_total", "Events that reached the ledger."), NULL, totals->events);
    put_count(COUNTER("lost_events_total", "Events that did not."), NULL, totals->lost_events);
    put_count(COUNTER("gaps_total", "Stretches in which events were lost."), NULL, totals->gaps);
    struct family *oddities =
        COUNTER("oddities_total", "Events that contradicted the ledger, by kind.");
    for (enum oddity kind = 0; kind < ODDITIES; kind++)
        put_count(oddities, LABELS({"kind", ledger_oddity_name(kind)}), totals->oddities[kind]);
}

/* Not the usual process_* names, which node_exporter has for itself. */
static void render_exporter(FILE *out, const struct exporter *exporter)
{
    put_ns(COUNTER("process_cpu_seconds_total",
                   "CPU time of cpuwhy itself, without that of its hooks in the kernel."),
           NULL, exporter->cpu_ns);
    put_count(GAUGE("process_resident_memory_bytes", "Resident memory of cpuwhy itself."), NULL,
              exporter->resident_bytes);
    put_count(COUNTER("write_failures_total", "Times that these metrics could not be written."),
              NULL, exporter->failed_writes);
    put_ns(GAUGE("write_interval_seconds", "How often these metrics are written."), NULL,
           exporter->interval_ns);
    put_ns(GAUGE("last_update_timestamp_seconds", "Unix time up to which the counters reach."),
           NULL, exporter->updated_ns);
    put_count(GAUGE("info", "The version of cpuwhy, and what captured the events."),
              LABELS({"version", CPUWHY_VERSION},
                     {exporter->backend ? "backend" : NULL, exporter->backend}),
              1);
}

void render_prometheus(FILE *out, const struct metrics_totals *totals,
                       const struct exporter *exporter)
{
    render_cpus(out, totals);
    put_states(COUNTER("thread_seconds_total", "Time of all threads by state, summed over them."),
               NULL, &totals->threads, totals->sees);
    if (totals->sees & SEES_CGROUPS)
        render_cgroups(out, &totals->cgroups, totals->sees);
    if (totals->sees & SEES_WAKEUPS)
        put_histogram(HISTOGRAM("runqueue_wait_seconds",
                                "Waits from becoming runnable to running, throttling included."),
                      &totals->waits);
    put_histogram(HISTOGRAM("slice_duration_seconds", "Stays on a CPU, interrupts included."),
                  &totals->slices);
    render_findings(out, totals);
    render_quality(out, totals);
    render_exporter(out, exporter);
}
