#include "report/path.h"

#include "analysis/waits/thread_history.h"

#define ROW struct path_row

static const struct column path_columns[] = {
    COLUMN(depth, NULL, COLUMN_NUMBER, "0 for the thread itself, 1 for its waker, and so on"),
    LINK_COLUMNS,
    {.key = "total_ns",
     .type = COLUMN_MS,
     .offset = offsetof(ROW, link.ns),
     .help = "with the rows under it"},
    COLUMN(own_ns, NULL, COLUMN_MS, "without them"),
    {0},
};

struct path {
    struct report report;
    struct thread_history *thread_history;
    struct link *root;
    VEC(struct path_row) rows;
};

static void on_span(struct sink *sink, const struct span *span)
{
    struct path *path = (struct path *)sink;
    if (!scope_has_thread(path->report.context.scope, span->thread) ||
        span->end_ns == span->start_ns)
        return;
    const struct past_span *past = thread_history_latest(path->thread_history);
    struct identity who = thread_identity(span->thread);
    thread_history_follow(path->thread_history,
                          &(struct step){past->place, span->thread->serial, &who}, past,
                          span->start_ns, span->end_ns, span->end_ns - span->start_ns, path->root);
}

static int compare_links(const void *left, const void *right)
{
    const struct link *a = *(const struct link *const *)left;
    const struct link *b = *(const struct link *const *)right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->place->index, b->place->index);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than CHAIN_MOST_LINKS
static void add_rows(struct path *path, const struct link *parent, int64_t depth)
{
    VEC(const struct link *) children = {0};
    for (const struct link *child = parent->children; child; child = child->sibling)
        vec_push(&children, child);
    vec_sort(&children, compare_links);
    vec_each (child, &children) {
        vec_push(&path->rows, (struct path_row){link_describe(*child, path->root->ns), depth,
                                                link_own_ns(*child)});
        add_rows(path, *child, depth + 1);
    }
    vec_free(&children);
}

static void finish(struct report *report, const struct period *period)
{
    struct path *path = (struct path *)report;
    add_rows(path, path->root, 0);
    report->tables[0] = TABLE("path", path_columns, &path->rows);
}

static void release(struct report *report)
{
    struct path *path = (struct path *)report;
    thread_history_destroy(path->thread_history);
    vec_free(&path->rows);
}

struct report *path_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {
        .sink = {.thread_span = on_span}, .finish = finish, .release = release};
    struct thread_history *thread_history = thread_history_create(context, true);
    struct path *path = report_create(sizeof(*path), &prototype, context);
    path->thread_history = thread_history;
    path->root = chains_add_root(thread_history_chains(thread_history));
    return &path->report;
}
