/* The heading and the rows of timehist. */
#include "render/escape.h"
#include "render/field.h"
#include "render/text/text_sched.h"

#define TIME_WIDTH 15
#define PRIORITY_WIDTH 8
/* From the task's column to the word that names a wake-up or a move. */
#define QUEUE_EVENT_INDENT 35

enum heading_line { NAMES, UNITS, RULES, HEADING_LINES };

/* A negative width puts the text at the left. */
static void put_label(FILE *out, enum heading_line line, const char *gap, int width,
                      const char *name, const char *unit)
{
    fputs(gap, out);
    if (line == RULES)
        sched_put_rule(out, abs(width));
    else
        fprintf(out, "%*s", width, line == NAMES ? name : unit);
}

static void put_heading(FILE *out, const struct timehist_options *options, int cpu_count)
{
    for (enum heading_line line = NAMES; line < HEADING_LINES; line++) {
        put_label(out, line, "", TIME_WIDTH, "time", "");
        put_label(out, line, " ", 6, "cpu", "");
        for (int cpu = 0; options->cpu_visual && cpu < cpu_count; cpu++)
            put_label(out, line, cpu ? "" : "  ", 1, (char[2]){"0123456789abcdef"[cpu % 16]}, "");
        put_label(out, line, "  ", -SCHED_TASK_WIDTH, "task name", "[tid/pid]");
        if (options->show_priority)
            put_label(out, line, "  ", -PRIORITY_WIDTH, "prio", "");
        put_label(out, line, "  ", 9, "wait time", "(msec)");
        put_label(out, line, "  ", 9, "sch delay", "(msec)");
        put_label(out, line, "  ", 9, "run time", "(msec)");
        if (options->premigration)
            put_label(out, line, "  ", 9, "pre-mig time", "(msec)");
        if (options->state)
            put_label(out, line, "  ", 5, "state", "");
        fputc('\n', out);
    }
}

/* A summary comes between one interval's rows and the next's, which then need a heading again. */
static bool lacks_heading(const struct page *page, const struct timehist_options *options)
{
    return !page->streamed && !options->summary_only && (page->first || options->with_summary);
}

static void put_place(FILE *out, const struct timehist_row *row, bool cpu_visual)
{
    field_seconds(out, row->time_ns, TIME_WIDTH);
    field_text(out, row->cpu < 10     ? " [000"
                    : row->cpu < 100  ? " [00"
                    : row->cpu < 1000 ? " [0"
                                      : " [");
    field_number(out, row->cpu, 0, 0);
    field_text(out, "]  ");
    if (!cpu_visual)
        return;
    field_spaces(out, (int)row->cpu);
    if (row->kind == TIMEHIST_SWITCH)
        field_text(out, row->task.tid ? "s" : "i");
    else
        field_text(out, row->kind == TIMEHIST_MIGRATION ? "m" : " ");
    field_spaces(out, row->cpu_count - (int)row->cpu + 1);
}

static void put_queue_event(FILE *out, const struct timehist_row *row)
{
    field_spaces(out, QUEUE_EVENT_INDENT);
    field_text(out, row->kind == TIMEHIST_WAKEUP ? "awakened: " : "migrated: ");
    sched_put_task(out, &row->target);
    if (row->kind == TIMEHIST_MIGRATION) {
        field_text(out, " cpu ");
        field_number(out, row->from_cpu, 0, 0);
        field_text(out, " => ");
        field_number(out, row->to_cpu, 0, 0);
    }
}

static void put_priority(FILE *out, const struct timehist_row *row)
{
    int width = 0;
    field_text(out, "  ");
    if (row->prio_in != NO_VALUE && row->prio_in != row->prio) {
        width = field_number(out, row->prio_in, 0, 0) + 2;
        field_text(out, "->");
    }
    width += field_number(out, row->prio, 0, 0);
    field_spaces(out, PRIORITY_WIDTH - width);
}

static void put_time(FILE *out, int64_t ns)
{
    field_text(out, " ");
    field_ms(out, ns, 10);
}

/* Returns how many spaces would fill its column. */
static int put_next(FILE *out, const struct timehist_row *row)
{
    struct identity next = {row->target.tid, NO_VALUE, row->target.comm};
    int width = escape_terminal_text(out, "  next: ") - 2;
    if (next.tid) {
        width += sched_put_task(out, &next);
    } else {
        width += escape_terminal_text(out, "swapper/");
        width += field_number(out, row->cpu, 0, 0);
        width += escape_terminal_text(out, "[0]");
    }
    return (int)max64(0, SCHED_TASK_WIDTH - width);
}

static void put_switch(FILE *out, const struct timehist_options *options,
                       const struct timehist_row *row)
{
    int gap = 0; /* held back, so that no line ends in spaces */
    if (options->show_priority)
        put_priority(out, row);
    put_time(out, row->wait_ns);
    put_time(out, row->delay_ns);
    put_time(out, row->run_ns);
    if (options->premigration)
        put_time(out, row->premigration_ns);
    if (options->state) {
        field_spaces(out, 6);
        field_text(out, row->state ? row->state : "-");
    }
    if (options->next)
        gap = put_next(out, row) - 1;
    else if (options->wakeups && !options->idle)
        gap = SCHED_TASK_WIDTH + 2;
    if (options->idle) {
        field_spaces(out, gap + 2);
        field_text(out, "after: ");
        gap = (int)max64(0, SCHED_TASK_WIDTH - 4 - sched_put_task(out, &row->last)) - 2;
    }
    if (row->stack_text) {
        field_spaces(out, gap + 4);
        escape_terminal_text(out, row->stack_text);
    }
}

void render_text_timehist_row(const struct page *page, const struct timehist_options *options,
                              const struct timehist_row *row)
{
    FILE *out = page->out;
    if (lacks_heading(page, options))
        put_heading(out, options, row->cpu_count);
    put_place(out, row, options->cpu_visual);
    const char *idle_name = row->kind == TIMEHIST_SWITCH ? "<idle>" : "swapper";
    int width =
        row->task.tid ? sched_put_task(out, &row->task) : escape_terminal_text(out, idle_name);
    field_spaces(out, SCHED_TASK_WIDTH - width);
    if (row->kind == TIMEHIST_SWITCH)
        put_switch(out, options, row);
    else
        put_queue_event(out, row);
    field_text(out, "\n");
}

void render_text_timehist(const struct page *page, const struct timehist_options *options)
{
    if (lacks_heading(page, options))
        put_heading(page->out, options, page->report->context.cpu_count);
    if (timehist_has_summary(options))
        render_text_timehist_summary(page, options);
}
