#include "page/html_stalls.h"

#include "diagnosis/wording/wording.h"
#include "render/json.h"

struct part_row {
    int64_t start_ns, ns, stack;
    const char *text;
};

#define ROW struct part_row
static const struct column part_columns[] = {
    COLUMN(start_ns, NULL, COLUMN_NUMBER, NULL),
    COLUMN(ns, NULL, COLUMN_NUMBER, NULL),
    COLUMN(text, NULL, COLUMN_TEXT, NULL),
    COLUMN(stack, NULL, COLUMN_NUMBER, NULL),
    {0},
};
#undef ROW

struct stall_row {
    int64_t tid, start_ns, duration_ns;
    const char *title, *habit;
    VEC(struct part_row) part_rows;
    struct table parts;
};

#define ROW struct stall_row
static const struct column columns[] = {
    COLUMN(tid, NULL, COLUMN_NUMBER, NULL),
    COLUMN(start_ns, NULL, COLUMN_NUMBER, NULL),
    COLUMN(duration_ns, NULL, COLUMN_NUMBER, NULL),
    COLUMN(title, NULL, COLUMN_TEXT, NULL),
    COLUMN(habit, NULL, COLUMN_TEXT, NULL),
    NESTED(parts, part_columns, NULL),
    {0},
};

static struct stall_row row_of(const struct stall *stall, int64_t start_ns,
                               struct html_stacks *stacks, struct strpool *strings)
{
    AUTO_FREE char *title = NULL;
    AUTO_FREE char *habit = NULL;
    say_stall(&title, stall);
    say_habit(&habit, stall);
    struct stall_row row = {stall->thread->who.tid, stall->start_ns - start_ns, stall->ns,
                            strpool_add_text(strings, title),
                            habit ? strpool_add_text(strings, habit) : NULL};
    vec_each (part, &stall->parts) {
        AUTO_FREE char *text = NULL;
        say_part(&text, stall, part);
        vec_push(&row.part_rows, (struct part_row){part->start_ns - start_ns, part->ns,
                                                   html_stacks_number(stacks, part->stack),
                                                   strpool_add_text(strings, text)});
    }
    row.parts = TABLE("parts", part_columns, &row.part_rows);
    return row;
}

void html_put_stalls(FILE *out, const struct stall_list *list, int64_t start_ns,
                     struct html_stacks *stacks)
{
    struct strpool strings = {0};
    VEC(struct stall_row) rows = {0};
    vec_each (stall, &list->stalls)
        vec_push(&rows, row_of(stall, start_ns, stacks, &strings));
    struct table table = TABLE("stalls", columns, &rows);
    json_table(out, &table);
    vec_each (row, &rows)
        vec_free(&row->part_rows);
    vec_free(&rows);
    strpool_free(&strings);
}
