#include "render/text_audit.h"

#include "render/escape.h"
#include "render/text.h"

static void put_event(FILE *out, const struct audit_event *event)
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
}

void render_text_audit(FILE *out, const struct audit *audit)
{
    struct table table = TABLE("events", audit_columns, &audit->events);
    struct layout layout = text_measure(&table, NULL);
    text_heading(out, &layout);
    text_rows(out, &layout, &table);
    vec_each (event, &audit->events)
        put_event(out, event);
    fprintf(out, "\nVerdict: %s.\n", audit_verdict(audit->soundness));
}
