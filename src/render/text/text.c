#include "render/text/text.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "render/escape.h"
#include "report/cpus.h"

#define STAMP_WIDTH 9

static const char *format_cell(const struct column *column, const void *row, char buffer[32])
{
    if (column->type == COLUMN_TEXT) {
        const char *text = CELL(const char *, row, column->offset);
        return text ? text : "-";
    }
    if (column->type == COLUMN_REAL) {
        snprintf(buffer, 32, "%.2f", CELL(double, row, column->offset));
        return buffer;
    }
    int64_t value = CELL(int64_t, row, column->offset);
    if (column->type == COLUMN_MARK)
        return value ? "+" : "";
    if (value == NO_VALUE ||
        (column->type == COLUMN_SHARE && CELL(int64_t, row, column->whole) <= 0))
        return "-";
    if (column->type == COLUMN_SHARE)
        snprintf(buffer, 32, "%.1f%%", 100 * ratio(value, CELL(int64_t, row, column->whole)));
    else if (column->type == COLUMN_MS)
        snprintf(buffer, 32, "%.3f", ratio(value, MS));
    else
        snprintf(buffer, 32, "%" PRId64, value);
    return buffer;
}

struct layout text_measure(const struct table *table, const char *stamp)
{
    struct layout layout = {.columns = table->columns, .stamp = stamp};
    column_each (column, table->columns) {
        /* Room for the usual values keeps a series in line from one page to the next. */
        int usual = column->type == COLUMN_SHARE ? 6 : column->type == COLUMN_MS ? 8 : 0;
        if (column->heading)
            layout.widths[column - table->columns] =
                (int)max64(usual, (int64_t)strlen(column->heading));
    }
    for (size_t i = 0; i < table->count + (table->total != NULL); i++) {
        const void *row = i < table->count ? table_row(table, i) : table->total;
        column_each (column, table->columns) {
            char buffer[32];
            if (!column->heading)
                continue;
            int *width = &layout.widths[column - table->columns];
            *width =
                (int)max64(*width, escape_terminal_text(NULL, format_cell(column, row, buffer)));
        }
    }
    return layout;
}

/* With a NULL row, the headings. */
static void put_line(FILE *out, const struct layout *layout, const void *row, const char *label)
{
    int gap = 0; /* held back, so that no line ends in spaces */
    if (layout->stamp) {
        fprintf(out, "%*s", STAMP_WIDTH, row ? layout->stamp : "TIME");
        gap = 2;
    }
    column_each (column, layout->columns) {
        if (!column->heading)
            continue;
        char buffer[32];
        const char *text = row                           ? format_cell(column, row, buffer)
                           : column->type == COLUMN_MARK ? ""
                                                         : column->heading;
        if (label && column == layout->columns)
            text = label;
        int padding = layout->widths[column - layout->columns] - escape_terminal_text(NULL, text);
        bool left = column->type == COLUMN_TEXT;
        fprintf(out, "%*s", column->type == COLUMN_MARK ? padding : gap + (left ? 0 : padding), "");
        escape_terminal_text(out, text);
        gap = (column->type == COLUMN_MARK ? 1 : 2) + (left ? padding : 0);
    }
    fputc('\n', out);
}

void text_heading(FILE *out, const struct layout *layout)
{
    put_line(out, layout, NULL, NULL);
}

void text_row(FILE *out, const struct layout *layout, const void *row, const char *label)
{
    put_line(out, layout, row, label);
}

void text_rows(FILE *out, const struct layout *layout, const struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        text_row(out, layout, table_row(table, i), NULL);
    if (table->total && table->count > 1)
        text_row(out, layout, table->total, "all");
}

void text_table(FILE *out, const struct table *table)
{
    struct layout layout = text_measure(table, NULL);
    text_heading(out, &layout);
    text_rows(out, &layout, table);
}

void text_table_top(FILE *out, struct table table, size_t most)
{
    size_t rest = table.count > most ? table.count - most : 0;
    table.count -= rest;
    text_table(out, &table);
    if (rest)
        fprintf(out, "%s more; --limit shows them.\n", units_count((int64_t)rest).text);
}

static void wrap(FILE *out, int indent, int written, const char *prose)
{
    for (int column = 0; *prose; written = 0) {
        size_t length = strcspn(prose, " \n");
        int width = escape_terminal(NULL, prose, length);
        if (column && column + 1 + width > TEXT_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += written + fprintf(out, "%*s", column ? 1 : indent - written, "");
        column += escape_terminal(out, prose, length);
        prose += length;
        if (*prose != ' ' || !prose[1]) {
            fputc('\n', out);
            column = 0;
        }
        prose += *prose != '\0';
    }
}

void text_wrap(FILE *out, int indent, const char *prose)
{
    wrap(out, indent, 0, prose);
}

void text_wrap_from(FILE *out, int column, const char *prose)
{
    wrap(out, column, column, prose);
}

char *text_program_end(const struct source_info *info)
{
    if (info->program_stopped == 1)
        return memory_printf("The program was still running at the end, and was stopped.");
    if (info->program_signal != NO_VALUE)
        return memory_printf("The program was killed by signal %" PRId64 ".", info->program_signal);
    if (info->program_exit_code != NO_VALUE)
        return memory_printf("The program exited with status %" PRId64 ".",
                             info->program_exit_code);
    return NULL;
}

void text_preamble(const struct page *page)
{
    const struct analysis_context *context = &page->report->context;
    const char *path = context->info->path;
    struct phrase length = units_duration(page->period->end_ns - page->period->start_ns);
    AUTO_FREE char *text = memory_printf("%s%s %s %s", page->in_series ? "Every " : "", length.text,
                                         path ? "of" : "traced",
                                         !path                    ? "live"
                                         : strcmp(path, "-") == 0 ? "standard input"
                                                                  : path);
    /* CPU totals stay whole, whichever threads are in the scope. */
    struct scope cpus_alone = {.text.cpus = context->scope->text.cpus};
    AUTO_FREE char *scope = scope_describe(
        page->report->tables[0].columns == cpus_columns ? &cpus_alone : context->scope);
    memory_append(&text, "%s%s.", scope ? ", for " : "", scope ? scope : "");
    AUTO_FREE char *end = text_program_end(context->info);
    if (end)
        memory_append(&text, "\n%s", end);
    text_wrap(page->out, 0, text);
}

char *text_say_unseen(const struct source_info *info, unsigned capabilities)
{
    static const struct {
        unsigned capability;
        const char *what;
    } notes[] = {
        {SEES_WAKEUPS,
         "wake-ups (a sleep lasts until the thread runs, so only preempted threads are queued)"},
        {SEES_HARDIRQS, "hardirqs (their time stays in the other terms)"},
        {SEES_SOFTIRQS, "softirqs"},
        {SEES_PIDS, "process ids"},
        {SEES_PROCSTAT, "readings of /proc"},
        {SEES_THROTTLING, "quotas (a throttled thread shows as queued)"},
        {SEES_SITES, "system calls (a wait's reason comes from its kernel stack, if any)"},
        {SEES_STACKS, "stacks"},
        {SEES_TIMERS, "timers (a delay counts from the wake-up, not from when that was due)"},
    };
    char *text = NULL;
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i].capability & capabilities & ~(info->sees | info->unwanted))
            memory_append(&text, "%s%s", text ? ", " : "Not in this trace: ", notes[i].what);
    if (capabilities && info->per_task)
        memory_append(&text, "%sother programs and idle time (both are unknown, and not in BUSY)",
                      text ? ", " : "Not in this trace: ");
    if (text)
        memory_append(&text, ".");
    return text;
}

void text_unseen(const struct page *page, unsigned capabilities)
{
    AUTO_FREE char *text = text_say_unseen(page->report->context.info, capabilities);
    if (text)
        text_wrap(page->out, 0, text);
}

void text_stamp(const struct page *page, char stamp[32])
{
    int64_t offset_ns = page->period->start_ns - page->period->window_ns;
    snprintf(stamp, 32, "+%.*f", offset_ns % MS ? 6 : 3, ratio(offset_ns, SECOND));
}

void text_open_page(const struct page *page, unsigned capabilities)
{
    if (page->first) {
        text_preamble(page);
        text_unseen(page, capabilities);
    }
    if (page->in_series) {
        char stamp[32];
        text_stamp(page, stamp);
        fprintf(page->out, "\nFrom %s s:\n", stamp);
    }
}

void text_notes(FILE *out, const struct table *notes)
{
    for (size_t i = 0; i < notes->count; i++) {
        fputs(i ? "" : "\n", out);
        text_wrap(out, 0, *(const char *const *)table_row(notes, i));
    }
}
