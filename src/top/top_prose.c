/* What top says in words: its findings and its help. */
#include "base/memory.h"
#include "render/text/text_mismatch.h"
#include "top/top_view.h"

#define INDENT 3
#define KEYS_WIDTH 16

static enum style style_of(const struct top_finding *finding)
{
    return strcmp(finding->severity, "critical") == 0  ? STYLE_CRITICAL
           : strcmp(finding->severity, "warning") == 0 ? STYLE_WARNING
                                                       : STYLE_STRONG;
}

static const char *no_findings(const struct top_interval *interval_data)
{
    return !interval_data->per_task &&
                   2 * interval_data->all.row.unknown_ns >= interval_data->all.row.wall_ns
               ? "too much of this interval is unknown to tell"
               : "none";
}

/* In a log each is one line, as the limits are. */
static void draw_mismatches(const struct top_interval *interval_data, struct canvas *canvas)
{
    struct mismatch_notes notes = {0};
    const struct page page = {.mismatches = &notes};
    text_mismatch_note_cpus(&page, &TABLE(NULL, NULL, &interval_data->cpus));
    text_mismatch_note_threads(&page, &TABLE(NULL, NULL, &interval_data->threads));
    for (char *text = NULL; (text = text_mismatch_take(&notes)); free(text)) {
        if (top_is_log(canvas)) {
            canvas_put(canvas, STYLE_PLAIN, "Differs: ");
            canvas_put_field(canvas, STYLE_PLAIN, text, canvas->width - canvas->x);
            canvas_end_line(canvas);
        } else {
            canvas_wrap(canvas, STYLE_PLAIN, 0, text);
        }
    }
}

void top_draw_findings_line(const struct top_view *view, struct canvas *canvas)
{
    const struct top_interval *interval_data = view->interval_data;
    AUTO_FREE char *titles = NULL;
    vec_each (finding, &interval_data->findings) {
        memory_append(&titles, "%s%s", titles ? "; " : "", finding->title);
        if (top_is_log(canvas))
            memory_append(&titles, " (%s, %s)", finding->id, finding->severity);
    }
    if (interval_data->findings.count > 1)
        canvas_printf(canvas, STYLE_PLAIN, "Findings (%zu): ", interval_data->findings.count);
    else
        canvas_put(canvas, STYLE_PLAIN, "Findings: ");
    if (titles)
        canvas_put_field(canvas, style_of(interval_data->findings.items), titles,
                         canvas->width - canvas->x);
    else
        canvas_put(canvas, STYLE_PLAIN, no_findings(interval_data));
    canvas_end_line(canvas);
    /* The screen has room for one; the findings' page has them all. */
    for (size_t i = 0;
         i < interval_data->limits.count && (!i || top_is_log(canvas)) && view->page == PAGE_TABLE;
         i++) {
        canvas_put(canvas, STYLE_PLAIN, "Limit: ");
        canvas_put_field(canvas, STYLE_PLAIN, interval_data->limits.items[i],
                         canvas->width - canvas->x);
        canvas_end_line(canvas);
    }
    if (top_is_log(canvas))
        draw_mismatches(interval_data, canvas);
}

void top_draw_findings(const struct top_view *view, struct canvas *canvas)
{
    const struct top_interval *interval_data = view->interval_data;
    canvas_end_line(canvas);
    if (!interval_data->findings.count)
        top_draw_findings_line(view, canvas);
    vec_each (finding, &interval_data->findings) {
        AUTO_FREE char *title =
            memory_printf("%td. %s (%s, %s)", finding - interval_data->findings.items + 1,
                          finding->title, finding->id, finding->severity);
        AUTO_FREE char *command =
            finding->command ? memory_printf("See it: %s", finding->command) : NULL;
        const char *const paragraphs[] = {finding->summary, finding->advice, command};
        canvas_wrap(canvas, style_of(finding), 0, title);
        for (size_t i = 0; i < COUNT_OF(paragraphs); i++)
            if (paragraphs[i])
                canvas_wrap(canvas, STYLE_PLAIN, INDENT, paragraphs[i]);
        canvas_end_line(canvas);
    }
    vec_each (limit, &interval_data->limits)
        canvas_wrap(canvas, STYLE_PLAIN, 0, *limit);
    draw_mismatches(interval_data, canvas);
}

static void draw_entry(struct canvas *canvas, const char *name, const char *meaning)
{
    canvas_printf(canvas, STYLE_STRONG, " %-*s", KEYS_WIDTH, name);
    canvas_put(canvas, STYLE_PLAIN, meaning);
    canvas_end_line(canvas);
}

void top_draw_help(const struct top_view *view, struct canvas *canvas)
{
    static const char *const keys[][2] = {
        {"Up Down", "choose a row, or scroll; also PgUp, PgDn, Home and End"},
        {"Enter", "a group's threads; a thread's slices, preemptors and waits"},
        {"Esc", "go back"},
        {"H", "threads or processes"},
        {"g", "group by process, cgroup or parent, or not at all"},
        {"P N T", "sort by %CPU, by id, by RUN"},
        {"I Q B S", "sort by IRQ, QUEUE, BLOCK, SLICES"},
        {"< > R", "sort by the column to the left, to the right; reverse"},
        {"o /", "filter, as in sql, !sql, PID=42 or QUEUE>5"},
        {"i", "hide or show rows that never wanted a CPU"},
        {"=", "show all rows again"},
        {"1", "each CPU, or only their sum"},
        {"e", "explain the findings, and why TOP-SAYS differs"},
        {"d s", "set the delay"},
        {"p", "pause, or go on"},
        {"Space", "refresh now; in a file, the next interval"},
        {"Left Right [ ]", "in a file: the interval before, after, the first, the last"},
        {"q", "quit"},
    };
    static const char *const cpu_fields[][2] = {
        {"BUSY", "TASK + HARD + SOFT: threads, hardirqs and softirqs"},
        {"TOP-SAYS", "the same, according to /proc/stat"},
        {"STEAL", "taken by the hypervisor; it overlaps the other terms"},
    };
    canvas_end_line(canvas);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        draw_entry(canvas, keys[i][0], keys[i][1]);
    canvas_end_line(canvas);
    canvas_wrap(
        canvas, STYLE_PLAIN, 0,
        "Times are in percent of the interval; - is what the trace cannot see.\nFor a CPU:");
    for (size_t i = 0; i < COUNT_OF(cpu_fields); i++)
        draw_entry(canvas, cpu_fields[i][0], cpu_fields[i][1]);
    canvas_wrap(canvas, STYLE_PLAIN, 0, "For a thread, or summed for a group:");
    column_each (column, top_columns)
        draw_entry(canvas, column->heading, column->help + strlen(column->heading) + strlen(": "));
}
