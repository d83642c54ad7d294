#include "render/text/text_sched.h"

#include "render/escape.h"
#include "render/field.h"
#include "render/text/text.h"

static int put_id(FILE *out, const char *before, int64_t id)
{
    if (!out)
        return snprintf(NULL, 0, "%s%d", before, (int)id);
    field_text(out, before);
    return 1 + field_number(out, id, 0, 0);
}

/* perf calls a thread without a name ":tid". */
int sched_put_task(FILE *out, const struct identity *task)
{
    if (task->tid == NO_VALUE)
        return escape_terminal_text(out, "-");
    int width = task->comm ? escape_terminal_text(out, task->comm) : put_id(out, ":", task->tid);
    width += put_id(out, "[", task->tid);
    if (task->pid != NO_VALUE && task->pid != task->tid)
        width += put_id(out, "/", task->pid);
    if (out)
        field_text(out, "]");
    return width + 1;
}

void sched_put_rule(FILE *out, int width)
{
    while (width-- > 0)
        fputc('-', out);
}

void sched_put_stamp(const struct page *page)
{
    char stamp[32];
    text_stamp(page, stamp);
    if (page->in_series)
        fprintf(page->out, "\nInterval at %s s:\n", stamp);
}
