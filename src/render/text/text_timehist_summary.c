/* The tables that timehist ends with. */
#include <inttypes.h>

#include "render/escape.h"
#include "render/field.h"
#include "render/text/text_sched.h"
#include "report/timehist/timehist_summary.h"

#define RULE_WIDTH 117

static int put_name(FILE *out, const struct summary_task *task)
{
    return sched_put_task(out, &(struct identity){task->tid, task->pid, task->comm});
}

static void put_name_at_right(FILE *out, const struct summary_task *task, int width)
{
    field_spaces(out, width - put_name(NULL, task));
    put_name(out, task);
}

/* The space keeps a figure that is too long apart from the one before. */
static void put_time(FILE *out, int64_t ns, int width)
{
    fputc(' ', out);
    field_ms(out, ns, width - 1);
}

static void put_heading(FILE *out, bool idle, bool waits, int width)
{
    const char *title = idle ? "Idle-time" : waits ? "Wait-time" : "Runtime";
    const char *names =
        idle    ? "sched-out    idle-time   min-idle    avg-idle    max-idle  stddev  migrations"
        : waits ? " sched-in     run-time      sleep      iowait     preempt       delay"
                : " sched-in     run-time    min-run     avg-run     max-run  stddev  migrations";
    fprintf(out, "\n%s summary\n%*s  parent  %s\n", title, width, "comm", names);
    fprintf(out, "%*s%19s%13s%11s%12s%12s       %s\n", width, "", "(count)", "(msec)", "(msec)",
            "(msec)", "(msec)", waits ? "(msec)" : "%");
    sched_put_rule(out, RULE_WIDTH);
    fputc('\n', out);
}

static void put_task(FILE *out, const struct summary_task *task, bool waits, int width)
{
    put_name_at_right(out, task, width);
    fputc(' ', out);
    field_number(out, task->parent, 0, 7);
    fprintf(out, "  %9" PRId64, task->count);
    put_time(out, task->total_ns, 13);
    put_time(out, waits ? task->sleep_ns : task->min_ns, 11);
    put_time(out, waits ? task->iowait_ns : task->avg_ns, 12);
    put_time(out, waits ? task->preempt_ns : task->max_ns, 12);
    if (waits)
        put_time(out, task->delay_ns, 12);
    else
        fprintf(out, "   %5.2f   %5" PRId64, task->stddev_percent, task->migrations);
    fputc('\n', out);
}

static void put_rest(FILE *out, const char *name, int64_t ns, int64_t window_ns)
{
    if (ns < US)
        return;
    fprintf(out, "  %s", name);
    put_time(out, ns, 0);
    fprintf(out, " (%.2f%%)", 100 * ratio(ns, window_ns));
}

static void put_cpu(FILE *out, const struct summary_cpu *cpu, int64_t window_ns)
{
    fprintf(out, "    CPU %2" PRId64 " idle ", cpu->cpu);
    if (!cpu->count && cpu->open_ns && cpu->open_ns == window_ns) {
        fputs("entire time window\n", out);
        return;
    }
    if (cpu->idle_ns == NO_VALUE) {
        fputs("- (this trace sees only some threads)\n", out);
        return;
    }
    fputs("for", out);
    put_time(out, cpu->idle_ns, 11);
    fprintf(out, "  msec  (%6.2f%%)", 100 * ratio(cpu->idle_ns, window_ns));
    put_rest(out, "open", cpu->open_ns, window_ns);
    put_rest(out, "unknown", cpu->unknown_ns, window_ns);
    fputc('\n', out);
}

static void put_callchains(FILE *out, const struct summary_cpu *cpu)
{
    fprintf(out, "  CPU %2" PRId64 ":", cpu->cpu);
    field_ms(out, cpu->idle_ns, 10);
    fputs("  msec\n  Idle time (msec)     Count  Callchains\n  ----------------  --------  ", out);
    sched_put_rule(out, 50);
    fputc('\n', out);
    vec_each (row, &cpu->chains) {
        put_time(out, row->idle_ns, 18);
        fprintf(out, "  %8" PRId64 "  %s", row->count, row->label ? "(" : "");
        escape_terminal_text(out, row->text);
        fputs(row->label ? ")\n" : "\n", out);
    }
    fputc('\n', out);
}

static void put_totals(FILE *out, const struct fact *totals, size_t cpu_count)
{
    fprintf(out, "\n%32s: %" PRId64, "Total number of unique tasks", totals[TOTAL_TASKS].number);
    fprintf(out, "\n%32s: %" PRId64, "Total number of context switches",
            totals[TOTAL_SWITCHES].number);
    fprintf(out, "\n%32s:", "Total run time (msec)");
    put_time(out, totals[TOTAL_TIME].number, 7);
    fprintf(out, "\n%32s:", "Total scheduling time (msec)");
    put_time(out, totals[TOTAL_WINDOW].number, 7);
    fprintf(out, "  (x %zu)\n", cpu_count);
}

/* Without it, a thread that never leaves its CPU would not show at all. */
static void put_open(FILE *out, const struct table *tasks, bool idle, int width)
{
    bool first = true;
    for (size_t i = 0; i < tasks->count; i++) {
        const struct summary_task *task = table_row(tasks, i);
        if (task->open_ns < US)
            continue;
        if (first)
            fprintf(out, "\nOpen %s time, not counted above because an end was not seen (msec):\n",
                    idle ? "idle" : "run");
        first = false;
        put_name_at_right(out, task, width);
        put_time(out, task->open_ns, 32);
        fputc('\n', out);
    }
}

void render_text_timehist_summary(const struct page *page, const struct timehist_options *options)
{
    FILE *out = page->out;
    const struct table *tasks = &page->report->tables[SUMMARY_TASKS];
    const struct table *cpus = &page->report->tables[SUMMARY_CPUS];
    const struct fact *totals = page->report->facts.items;
    bool waits = options->state && !options->idle;
    int width = SCHED_TASK_WIDTH;
    for (size_t i = 0; i < tasks->count; i++)
        width = (int)max64(width, put_name(NULL, table_row(tasks, i)));

    sched_put_stamp(page);
    put_heading(out, options->idle, waits, width);
    for (size_t i = 0; i < tasks->count; i++) {
        const struct summary_task *task = table_row(tasks, i);
        if (task->count)
            put_task(out, task, waits, width);
    }
    fputs("\nIdle stats:\n", out);
    for (size_t i = 0; i < cpus->count; i++)
        put_cpu(out, table_row(cpus, i), totals[TOTAL_WINDOW].number);
    if (options->idle && timehist_shows_stacks(options)) {
        fputs("\nIdle stats by callchain:\n", out);
        for (size_t i = 0; i < cpus->count; i++)
            put_callchains(out, table_row(cpus, i));
    }
    put_totals(out, totals, cpus->count);
    put_open(out, tasks, options->idle, width);
    if (page->in_series && !options->summary_only)
        fputc('\n', out);
}
