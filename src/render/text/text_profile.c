/* The text of `profile`, in opreport's layout. */
#include "render/text/text_profile.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "render/escape.h"
#include "render/folded.h"
#include "render/text/text.h"
#include "render/text/text_audit.h"
#include "report/profile/wall.h"

#define DEFAULT_ROWS 20
#define MOST_CALLERS 3
#define LEAST_CALLER_SHARE 0.05
#define WALL_THREAD_ROWS 8

struct widths {
    int image, line;
};

static void put_event(FILE *out, const struct profile *profile)
{
    const struct audit_event *event = profile->event;
    const struct audit *audit = audit_of(profile->audit);
    AUTO_FREE char *text = memory_printf("%s sample%s of %s", units_count(event->received).text,
                                         units_plural(event->received), event->name);
    bool varies = event->sampled->traits & TRAIT_ADAPTIVE && event->sampled->kind == SAMPLED_CLOCK;
    if (varies && event->hz >= 1)
        memory_append(
            &text,
            ", at about %s a second on a CPU. The rate varies, and shares are weighted to match.",
            units_count(samples_rounded(event->hz)).text);
    else if (event->sampled->traits & TRAIT_MEMBER)
        memory_append(&text, ", read at the samples of its group's leader.");
    else if (event->frequency != NO_VALUE)
        memory_append(&text, ", asked for at %s a second.", units_count(event->frequency).text);
    else if (event->period != NO_VALUE)
        memory_append(&text, ", with a period of %s.", units_count(event->period).text);
    else
        memory_append(&text, ".");
    const char *joint = " -e picks another event:";
    vec_each (other, &audit->events) {
        if (other != event) {
            memory_append(&text, "%s %s", joint, other->name);
            joint = ",";
        }
    }
    memory_append(&text, "%s", audit->events.count > 1 ? "." : "");
    text_wrap(out, 0, text);
}

static const char *or_dash(const char *text)
{
    return text ? text : "-";
}

static const char *line_of(const struct function_row *row)
{
    return row->line ? basename(row->line) : "-";
}

/* Returns the columns that it took. */
static int put_padded(FILE *out, const char *text, int width)
{
    int used = escape_terminal_text(out, text);
    return used + fprintf(out, "%*s", width - used + 2, "");
}

static bool has_namesake(const struct table *table, const struct function *function)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct function *other =
            &((const struct function_row *)table_row(table, i))->function;
        if (other->symbol == function->symbol && other->path == function->path &&
            other->address != function->address)
            return function->address != NO_VALUE;
    }
    return false;
}

static void put_row(FILE *out, const struct table *table, const struct function_row *row,
                    struct widths widths)
{
    int column = fprintf(out, "%-8" PRId64 " %6.2f  %6.2f -%6.2f  ", row->samples, 100 * row->share,
                         100 * row->share_low, 100 * row->share_high);
    if (row->callers.columns)
        column += fprintf(out, "%7.2f  ", 100 * row->total_share);
    if (widths.line)
        column += put_padded(out, line_of(row), widths.line);
    column += put_padded(out, or_dash(row->function.image), widths.image);
    escape_terminal_text(out, row->function.symbol);
    if (has_namesake(table, &row->function))
        fprintf(out, " at 0x%" PRIx64, row->function.address);
    fputc('\n', out);
    for (size_t i = 0; i < row->callers.count && i < MOST_CALLERS; i++) {
        const struct caller_row *caller = table_row(&row->callers, i);
        if (caller->share < LEAST_CALLER_SHARE)
            break;
        fprintf(out, "%*s  %4s from ", column, "", units_percent(caller->share).text);
        escape_terminal_text(out, function_name(&caller->function));
        fputc('\n', out);
    }
}

static void put_functions(FILE *out, const struct table *table, size_t limit)
{
    bool by_line = table->columns == line_columns;
    struct widths widths = {(int)strlen("image name"), by_line ? (int)strlen("linenr info") : 0};
    size_t count = (size_t)min64((int64_t)table->count, (int64_t)limit);
    for (size_t i = 0; i < count; i++) {
        const struct function_row *row = table_row(table, i);
        widths.image =
            (int)max64(widths.image, escape_terminal_text(NULL, or_dash(row->function.image)));
        if (by_line)
            widths.line = (int)max64(widths.line, escape_terminal_text(NULL, line_of(row)));
    }
    fprintf(out, "\n%-8s %6s  %14s  %s", "samples", "%", "95% interval",
            table->has_nested ? "total %  " : "");
    if (by_line)
        put_padded(out, "linenr info", widths.line);
    put_padded(out, "image name", widths.image);
    fputs("symbol name\n", out);

    double rest = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct function_row *row = table_row(table, i);
        if (i < count)
            put_row(out, table, row, widths);
        else
            rest += row->share;
    }
    if (count < table->count)
        fprintf(out, "%s more, with %s in all; --limit shows them.\n",
                units_count((int64_t)(table->count - count)).text, units_percent(rest).text);
}

void render_text_profile(const struct page *page, size_t limit)
{
    const struct profile *profile = profile_of(page->report);
    const struct table *tables = page->report->tables;
    limit = limit ? limit : DEFAULT_ROWS;
    text_open_page(page, 0);
    put_event(page->out, profile);
    if (profile->options.lines && profile->options.callers && tables[PROFILE_MAIN].count)
        put_functions(page->out, &tables[PROFILE_BESIDE_LINES], limit);
    if (tables[PROFILE_MAIN].count)
        put_functions(page->out, &tables[PROFILE_MAIN], limit);
    text_notes(page->out, &tables[PROFILE_NOTES]);
    text_audit_in_brief(page->out, profile->event);
}

void render_text_wall(const struct page *page, size_t limit)
{
    const struct report *report = page->report;
    text_open_page(page, SEES_WAKEUPS | SEES_THROTTLING | SEES_STACKS);
    fputc('\n', page->out);
    text_table_top(page->out, report->tables[WALL_SYMBOLS], limit ? limit : DEFAULT_ROWS);
    fputs("\nThe threads, with times in ms:\n", page->out);
    text_table_top(page->out, report->tables[WALL_THREADS], limit ? limit : WALL_THREAD_ROWS);
    text_notes(page->out, &report->tables[WALL_NOTES]);
    if (audit_of(report->annex)->events.count)
        text_audit_in_brief(page->out, audit_of(report->annex)->events.items);
}

void render_folded_profile(const struct page *page)
{
    vec_each (stack, &profile_of(page->report)->stacks)
        if (stack->weighted)
            folded_put(page->out,
                       &(struct folded){stack->comm, &stack->view, .value = stack->weighted});
}

void render_folded_wall(const struct page *page)
{
    const struct table *stacks = &page->report->tables[WALL_STACKS];
    for (size_t i = 0; i < stacks->count; i++) {
        const struct wall_stack *row = table_row(stacks, i);
        folded_put(page->out, &(struct folded){row->comm, &row->view, row->state,
                                               (row->time_ns + US / 2) / US});
    }
}
