/* top's table of threads, processes, parents or cgroups. */
#include <inttypes.h>

#include "render/escape.h"
#include "top/top_view.h"

#define NAME_WIDTH 15
#define ID_WIDTH 7

/* What a narrow screen does without, in this order. */
static const enum top_field expendable[] = {
    TOP_CGROUP,      TOP_MIGRATIONS, TOP_PREEMPTIONS, TOP_SLICES,  TOP_PID,
    TOP_THREADS,     TOP_UNKNOWN,    TOP_THROTTLED,   TOP_RUNNING, TOP_BLOCKED,
    TOP_INTERRUPTED, TOP_SAYS,       TOP_QUEUED};

struct grid {
    int widths[TOP_FIELDS]; /* 0 for a column that is left out */
    const struct column *sort;
};

struct phrase top_format(const struct column *column, const void *row)
{
    struct phrase cell = {"-"};
    int64_t value = CELL(int64_t, row, column->offset);
    if (value != NO_VALUE && column->type != COLUMN_SHARE)
        snprintf(cell.text, sizeof(cell.text), "%" PRId64, value);
    else if (value != NO_VALUE && CELL(int64_t, row, column->whole) > 0)
        snprintf(cell.text, sizeof(cell.text), "%.1f",
                 100 * ratio(value, CELL(int64_t, row, column->whole)));
    return cell;
}

static const char *text_of(const struct column *column, const struct thread_row *row)
{
    const char *text = CELL(const char *, row, column->offset);
    return text ? text : "-";
}

/* Room for the usual values keeps the columns still from one refresh to the next. */
static int measure(const struct column *column, const struct thread_row *rows, size_t count)
{
    int64_t width =
        max64((int64_t)strlen(column->heading), column <= &top_columns[TOP_PID] ? ID_WIDTH
                                                : column->type == COLUMN_SHARE  ? 5
                                                : column->type == COLUMN_TEXT   ? NAME_WIDTH
                                                                                : 0);
    const struct thread_row *largest = rows;
    for (size_t i = 0; i < count; i++) {
        if (column->type == COLUMN_TEXT)
            width = max64(width, escape_terminal_text(NULL, text_of(column, &rows[i])));
        else if (CELL(int64_t, &rows[i], column->offset) > CELL(int64_t, largest, column->offset))
            largest = &rows[i];
    }
    if (count && column->type != COLUMN_TEXT)
        width = max64(width, (int64_t)strlen(top_format(column, largest).text));
    return (int)width;
}

static struct grid lay_out(const struct top_query *query, const struct thread_row *rows,
                           size_t count, int room)
{
    struct grid grid = {.sort = query->sort};
    for (int field = 0; field < TOP_FIELDS; field++) {
        const struct column *column = &top_columns[field];
        if (!top_has_column(query->by, column))
            continue;
        grid.widths[field] = measure(column, rows, count);
        room -= 1 + (column->type == COLUMN_TEXT ? NAME_WIDTH : grid.widths[field]);
    }
    /* A cgroup's row has no other name, and its name is long. */
    room -= query->by == BY_CGROUP ? NAME_WIDTH / 2 : 0;
    for (size_t i = 0; room < 0 && i < COUNT_OF(expendable); i++) {
        enum top_field field = expendable[i];
        bool names_row = (field == TOP_CGROUP && query->by == BY_CGROUP) ||
                         (field == TOP_PID && query->by == BY_PROCESS);
        if (!grid.widths[field] || names_row || &top_columns[field] == query->sort)
            continue;
        room += 1 + (field == TOP_CGROUP ? NAME_WIDTH : grid.widths[field]);
        grid.widths[field] = 0;
    }
    for (int field = TOP_COMMAND; field <= TOP_PARENT; field++)
        grid.widths[field] = (int)min64(grid.widths[field], NAME_WIDTH + max64(0, room));
    return grid;
}

static void draw_heading(const struct grid *grid, struct canvas *canvas)
{
    column_each (column, top_columns) {
        int width = grid->widths[column - top_columns];
        if (!width)
            continue;
        int padding = width - (int)strlen(column->heading);
        int end = canvas->x + 1 + width;
        canvas_pad(canvas, STYLE_HEADING,
                   canvas->x + 1 + (column->type == COLUMN_TEXT ? 0 : padding));
        canvas_put(canvas, column == grid->sort ? STYLE_SORTED : STYLE_HEADING, column->heading);
        canvas_pad(canvas, STYLE_HEADING, end);
    }
    canvas_pad(canvas, STYLE_HEADING, canvas->width);
    canvas_end_line(canvas);
}

/* Time that a thread wanted and did not get stands out, and what is nothing recedes. */
static enum style style_of(const struct column *column, const struct thread_row *row)
{
    enum top_field field = (enum top_field)(column - top_columns);
    if (column->type != COLUMN_SHARE)
        return STYLE_PLAIN;
    double share = ratio(or_zero(CELL(int64_t, row, column->offset)), row->interval_ns);
    bool is_loss = field == TOP_INTERRUPTED || field == TOP_QUEUED || field == TOP_THROTTLED ||
                   field == TOP_UNKNOWN;
    return share < 0.0005             ? STYLE_FAINT
           : is_loss && share >= 0.10 ? STYLE_WARNING
           : field == TOP_CPU         ? STYLE_STRONG
           : field == TOP_SAYS        ? STYLE_CLAIM
                                      : STYLE_PLAIN;
}

static void draw_row(const struct grid *grid, const struct thread_row *row, bool is_chosen,
                     struct canvas *canvas)
{
    enum style ground = is_chosen ? STYLE_CHOSEN : STYLE_PLAIN;
    column_each (column, top_columns) {
        int width = grid->widths[column - top_columns];
        if (!width)
            continue;
        canvas_put(canvas, ground, is_chosen && !canvas->x ? ">" : " ");
        if (column->type == COLUMN_TEXT)
            canvas_put_field(canvas, ground, text_of(column, row), width);
        else
            canvas_printf(canvas, is_chosen ? ground : style_of(column, row), "%*s", width,
                          top_format(column, row).text);
    }
    canvas_pad(canvas, ground, canvas->width);
    canvas_end_line(canvas);
}

void top_draw_thread(const struct thread_row *row, struct canvas *canvas)
{
    struct grid grid = lay_out(&(struct top_query){.by = BY_THREAD}, row, 1, canvas->width);
    draw_heading(&grid, canvas);
    draw_row(&grid, row, false, canvas);
}

void top_draw_table(struct top_view *view, struct canvas *canvas, int bottom)
{
    const thread_rows *rows = &view->rows;
    struct grid grid = lay_out(&view->query, rows->items, rows->count, canvas->width);
    draw_heading(&grid, canvas);

    view->page_lines = (int)max64(1, bottom - canvas->y);
    int64_t cursor = (int64_t)view->cursor;
    int64_t first = min64((int64_t)view->first, (int64_t)rows->count - view->page_lines);
    view->first = (size_t)max64(0, max64(min64(first, cursor), cursor + 1 - view->page_lines));
    for (size_t i = view->first; i < rows->count && canvas->y < bottom; i++)
        draw_row(&grid, &rows->items[i], i == view->cursor && !top_is_log(canvas), canvas);
    if (!rows->count)
        canvas_wrap(canvas, STYLE_FAINT, 1,
                    view->interval_data->threads.count
                        ? "No row matches; = shows them all."
                        : "No thread of the scope lived in this interval.");
}

void top_view_select(struct top_view *view)
{
    struct top_query *query = &view->query;
    if (!view->interval_data)
        return;
    if (top_needs_pids(query->by) && !(view->interval_data->sees & SEES_PIDS))
        query->by = BY_THREAD;
    if (!top_has_column(query->by, query->sort))
        query->sort = &top_columns[TOP_CPU];
    view->total = top_select_rows(view->interval_data, query, &view->rows);

    for (size_t i = 0; view->follows && i < view->rows.count; i++) {
        if (top_key_of(&view->rows.items[i], query->by) == view->chosen) {
            view->cursor = i;
            break;
        }
    }
    view->cursor = (size_t)max64(0, min64((int64_t)view->cursor, (int64_t)view->rows.count - 1));
}
