/* The text of `diff`: warnings first, then the changes. */
#include "base/memory.h"
#include "base/units.h"
#include "render/escape.h"
#include "render/text/text.h"
#include "render/text/text_profile.h"
#include "report/profile/diff.h"

#define DEFAULT_ROWS 25

static void put_side(FILE *out, const char *title, const struct diff_side *side)
{
    AUTO_FREE char *text = memory_printf("%s %s of %s, from %.3f", title,
                                         units_duration(side->end_ns - side->start_ns).text,
                                         side->path, ratio(side->start_ns, SECOND));
    if (side->event)
        memory_append(&text, ", with %s sample%s of %s", units_count(side->samples).text,
                      units_plural(side->samples), side->event);
    memory_append(&text, ".");
    text_wrap(out, 0, text);
}

static void put_change(FILE *out, const struct change *row)
{
    fprintf(out, "%+8.1f%% %7.1f%% %7.1f%%  ", 100 * row->change, 100 * row->before,
            100 * row->after);
    if (row->margin > 0)
        fprintf(out, "%5.1f%%", 100 * row->margin);
    else
        fprintf(out, "%6s", "-");
    fprintf(out, "  %-9s  ", row->kind);
    escape_terminal_text(out, row->name);
    if (row->detail) {
        fputs(row->order == MEASURE_SYMBOL ? " in " : ": ", out);
        escape_terminal_text(out, row->detail);
    }
    fputc('\n', out);
}

void render_text_diff(const struct page *page, size_t limit)
{
    const struct diff *diff = (const struct diff *)page->report;
    FILE *out = page->out;
    size_t count =
        (size_t)min64((int64_t)diff->changes.count, limit ? (int64_t)limit : DEFAULT_ROWS);
    vec_each (warning, &diff->warnings) {
        AUTO_FREE char *text = memory_printf("Warning: %s", *warning);
        text_wrap(out, 0, text);
        fputc('\n', out);
    }
    put_side(out, "Before:", diff->before);
    put_side(out, "After:", &diff->after);
    if (count)
        fprintf(out,
                "\nIn %% of one CPU, or of one thread's time, the largest change first:\n"
                "%9s %8s %8s  %6s  %-9s  %s\n",
                "CHANGE", "BEFORE", "AFTER", "ERROR", "KIND", "WHAT");
    else
        fputs(diff->has_compared ? "\nNothing changed by more than its error.\n"
                                 : "\nThe two have nothing that can be compared.\n",
              out);
    for (size_t i = 0; i < count; i++)
        put_change(out, &diff->changes.items[i]);
    if (count < diff->changes.count)
        fprintf(out, "%zu more; --limit shows them.\n", diff->changes.count - count);
    text_notes(out, &page->report->tables[DIFF_NOTES]);
}
