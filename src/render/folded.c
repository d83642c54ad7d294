#include "render/folded.h"

#include <inttypes.h>

#include "render/escape.h"

/* A semicolon in a name would start another frame. */
static void put_name(FILE *out, const char *before, const char *name)
{
    fputs(before, out);
    for (;; name++) {
        size_t length = strcspn(name, ";");
        escape_terminal(out, name, length);
        name += length;
        if (!*name)
            return;
        fputs("\\x3b", out);
    }
}

void folded_put(FILE *out, const struct folded *line)
{
    const struct words *labels = &line->view->labels;
    put_name(out, "", line->comm ? line->comm : "thread");
    for (size_t i = labels->count; i > 0; i--)
        put_name(out, line->delimited && (int64_t)i == line->view->kernel_frames ? ";-;" : ";",
                 labels->items[i - 1]);
    fputs(labels->items ? "" : ";" NO_STACK, out);
    if (line->state)
        fprintf(out, ";[%s]", line->state);
    fprintf(out, " %" PRId64 "\n", line->value);
}
