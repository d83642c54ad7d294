#include "render/text/text_chain.h"

#include "base/memory.h"
#include "base/units.h"
#include "render/escape.h"

#define MARGIN (CHAIN_INDENT + CHAIN_LABEL_WIDTH)

void text_label(FILE *out, const char *label)
{
    fprintf(out, "%*s%-*s", CHAIN_INDENT, "", CHAIN_LABEL_WIDTH, label);
}

static void put_interrupt(FILE *out, const struct link_row *link)
{
    fputs(strcmp(link->reason, "timer") == 0 ? "a timer" : "an interrupt", out);
    if (link->comm) {
        fputs(" (", out);
        escape_terminal_text(out, link->comm);
        fputc(')', out);
    }
}

void text_link(FILE *out, const struct link_row *link)
{
    if (link->tid == NO_VALUE) {
        put_interrupt(out, link);
        return;
    }
    escape_terminal_text(out, link->comm ? link->comm : "thread");
    fprintf(out, "[%d]", (int)link->tid);
    if (link->threads > 1)
        fprintf(out, " and %s more", units_count(link->threads - 1).text);
    if (link->work) {
        fputs(", for ", out);
        escape_terminal_text(out, link->work);
    }
    fprintf(out, ": %s%s", place_is_site(link->place) ? "blocked, " : "", link->reason);
    if (link->call) {
        fputs(" (", out);
        escape_terminal_text(out, link->call);
        fputc(')', out);
    }
}

void text_chain(FILE *out, const struct table *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        const struct link_row *link = table_row(chain, i);
        text_label(out, i ? "" : "chain");
        fprintf(out, "%5s  %s", units_percent(link->share).text, i ? "for " : "");
        text_link(out, link);
        fputc('\n', out);
    }
}

static void put_frames(FILE *out, const char *label, const char *const *frames, size_t count)
{
    int column = MARGIN;
    if (count)
        text_label(out, label);
    for (size_t i = 0; i < count; i++) {
        if (i && column + 3 + escape_terminal_text(NULL, frames[i]) > TEXT_WIDTH) {
            fprintf(out, "\n%*s", MARGIN - 1, "");
            column = MARGIN - 1;
        }
        column += fprintf(out, "%s", i ? " < " : "");
        column += escape_terminal_text(out, frames[i]);
    }
    if (count)
        fputc('\n', out);
}

/* Every kernel stack starts in the scheduler and ends in the way into the kernel. */
static bool is_plumbing(const char *label)
{
    return strcmp(label, "__schedule") == 0 || strcmp(label, "schedule") == 0 ||
           after_prefix(label, "entry_SYSCALL") || after_prefix(label, "do_syscall_") ||
           after_prefix(label, "ret_from_fork") || after_prefix(label, "el0");
}

/* How a run time gets from a function to the system call is the same for all, and left out. */
static void put_user_frames(FILE *out, const struct stack_view *view)
{
    const struct frame *source = stack_first_source(view->stack);
    VEC(const char *) labels = {0};
    AUTO_FREE char *with_line = NULL;
    for (size_t i = (size_t)view->kernel_frames; i < view->labels.count; i++) {
        const struct frame *frame = source ? view->stack->frames[i] : NULL;
        if (frame && frame->is_system)
            continue;
        bool is_function = frame && !with_line && frame->file && frame->symbol == view->function;
        if (is_function)
            with_line =
                memory_printf("%s (%s:%u)", frame->symbol, basename(frame->file), frame->line);
        vec_push(&labels, is_function ? with_line : view->labels.items[i]);
    }
    put_frames(out, "user", labels.items, labels.count);
    vec_free(&labels);
}

void text_stack(FILE *out, const struct stack_view *view)
{
    const char *const *labels = view->labels.items;
    if (!labels)
        return;
    size_t first = 0;
    size_t end = (size_t)view->kernel_frames;
    put_user_frames(out, view);
    while (first < end && is_plumbing(labels[first]))
        first++;
    while (first < end && is_plumbing(labels[end - 1]))
        end--;
    put_frames(out, "kernel", labels + first, end - first);
}
