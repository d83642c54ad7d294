#include "render/text_audit.h"

#include "render/escape.h"
#include "render/text.h"

#define MOST_ROWS 5

static void put_shortest(FILE *out, const char *what, struct table table)
{
    if (table.count < 2)
        return;
    fprintf(out, "\n%s, the largest shortfall first", what);
    if (table.count > MOST_ROWS)
        fprintf(out, " (%d of %zu)", MOST_ROWS, table.count);
    fputs(":\n", out);
    table.count = (size_t)min64((int64_t)table.count, MOST_ROWS);
    struct layout layout = text_measure(&table, NULL);
    text_heading(out, &layout);
    text_rows(out, &layout, &table);
}

static void put_event(FILE *out, const struct audit_event *event, bool has_switches)
{
    fputc('\n', out);
    escape_terminal_text(out, event->name);
    fputc('\n', out);
    text_wrap(out, 3, event->summary);
    if (event->advice)
        text_wrap(out, 3, event->advice);
    if (event->command) {
        fputs("   -> ", out);
        escape_terminal_text(out, event->command);
        fputc('\n', out);
    }
    if (event->expected > event->received && event->ground != GROUND_COMPLETE && has_switches) {
        put_shortest(out, "Threads", event->threads);
        put_shortest(out, "CPUs", event->cpus);
    }
}

void render_text_audit(FILE *out, const struct audit *audit)
{
    struct table table = TABLE("events", audit_columns, &audit->events);
    struct layout layout = text_measure(&table, NULL);
    text_heading(out, &layout);
    text_rows(out, &layout, &table);
    vec_each (event, &audit->events)
        put_event(out, event, audit->evidence.switches > 0);
    fprintf(out, "\nVerdict: %s.\n", audit_verdict(audit->soundness));
}
