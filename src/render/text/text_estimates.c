/* The text of `whatif`. */
#include <math.h>

#include "diagnosis/gains/whatif.h"
#include "render/text/text.h"

#define INDENT 3

void render_text_estimates(const struct page *page)
{
    const struct table *rows = &page->report->tables[0];
    text_open_page(page, SEES_THROTTLING);
    if (!rows->count)
        fputs("\nNo program in the scope is known to have run, so there is nothing to change.\n",
              page->out);
    if (rows->count > 1)
        fputs("\nThe changes that were tried, the largest gain first:\n", page->out);
    for (size_t i = 0; i < rows->count; i++) {
        fputc('\n', page->out);
        text_wrap(page->out, rows->count > 1 ? INDENT : 0,
                  ((const struct estimate_row *)table_row(rows, i))->summary);
    }
    double error = page->report->members.items[0].real;
    if (!isnan(error))
        fprintf(page->out, "\nWith nothing changed, the replay is within %s of the trace.\n",
                units_percent(fmax(error, 0.001)).text);
}
