#include <math.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "render/about.h"
#include "render/escape.h"
#include "render/field.h"
#include "render/page.h"

/* A line being written. */
struct line {
    FILE *out;
    bool started;
};

static FILE *next_field(struct line *line)
{
    if (line->started)
        putc_unlocked(',', line->out);
    line->started = true;
    return line->out;
}

static void put_facts(FILE *out, const facts *list)
{
    AUTO_FREE char *text = NULL;
    vec_each (fact, list) {
        char buffer[32];
        memory_append(&text, "%s%s=%s", text ? "; " : "", fact->key, about_value(fact, buffer));
    }
    escape_csv(out, text ? text : "");
}

static void put_words(FILE *out, const struct words *words)
{
    bytes text = {0};
    for (size_t i = 0; i < words->count; i++) {
        bytes_put(&text, words->items[i], strlen(words->items[i]));
        vec_push(&text, i + 1 < words->count ? ';' : '\0');
    }
    if (text.count)
        escape_csv(out, (const char *)text.items);
    vec_free(&text);
}

static void put_cell(FILE *out, const struct column *column, const void *row)
{
    if (column->type == COLUMN_FACTS || column->type == COLUMN_MAYBE_FACTS) {
        put_facts(out, &CELL(facts, row, column->offset));
    } else if (column->type == COLUMN_WORDS) {
        put_words(out, &CELL(struct words, row, column->offset));
    } else if (column->type == COLUMN_REAL) {
        if (!isnan(CELL(double, row, column->offset)))
            fprintf(out, "%.6g", CELL(double, row, column->offset));
    } else if (column->type == COLUMN_TEXT) {
        if (CELL(const char *, row, column->offset))
            escape_csv(out, CELL(const char *, row, column->offset));
    } else if (CELL(int64_t, row, column->offset) != NO_VALUE) {
        field_number(out, CELL(int64_t, row, column->offset), 0, 0);
    }
}

static bool is_field(const struct column *column)
{
    return column->key && column->type != COLUMN_TABLE && column->type != COLUMN_FRAMES;
}

/* With a NULL row, empty fields. */
static void put_cells(struct line *line, const struct column *columns, const void *row)
{
    column_each (column, columns) {
        if (!is_field(column))
            continue;
        FILE *out = next_field(line);
        if (row)
            put_cell(out, column, row);
    }
}

static bool has_key(const struct column *columns, const char *key)
{
    column_each (column, columns)
        if (column->key && strcmp(column->key, key) == 0)
            return true;
    return false;
}

/* A nested key that the outer table has too gets the nested table's name in front. */
static void put_header(const struct page *page, const struct table *table,
                       const struct column *nested)
{
    struct line line = {.out = page->out};
    if (page->in_series)
        fputs("start_ns", next_field(&line));
    column_each (column, table->columns)
        if (is_field(column))
            fputs(column->key, next_field(&line));
    if (nested) {
        column_each (column, nested->columns) {
            if (!is_field(column))
                continue;
            bool clashes = has_key(table->columns, column->key);
            fprintf(next_field(&line), "%s%s%s", clashes ? nested->key : "", clashes ? "_" : "",
                    column->key);
        }
    }
    fputc('\n', page->out);
}

static void put_rows(const struct page *page, const struct table *table,
                     const struct column *nested, const void *row)
{
    struct table inner = nested ? CELL(struct table, row, nested->offset) : (struct table){0};
    for (size_t i = 0; i == 0 || i < inner.count; i++) {
        struct line line = {.out = page->out};
        if (page->in_series)
            field_number(next_field(&line), page->report->context.start_ns, 0, 0);
        put_cells(&line, table->columns, row);
        if (nested)
            put_cells(&line, nested->columns, inner.count ? table_row(&inner, i) : NULL);
        fputc('\n', page->out);
    }
}

static void put_object(FILE *out, const facts *list)
{
    vec_each (fact, list)
        fprintf(out, "%s%s", fact == list->items ? "" : ",", fact->key);
    vec_each (fact, list) {
        char buffer[32];
        fprintf(out, "%s%s", fact == list->items ? "\n" : ",", about_value(fact, buffer));
    }
    fputc('\n', out);
}

void render_csv_row(const struct page *page, const void *row)
{
    if (page->first && !page->streamed)
        put_header(page, &page->report->stream, NULL);
    put_rows(page, &page->report->stream, NULL, row);
}

void render_csv(const struct page *page)
{
    const struct report *report = page->report;
    const struct table *table = report->stream.columns ? &report->stream : &report->tables[0];
    if (!table->columns) {
        put_object(page->out, &page->report->facts);
        return;
    }
    const struct column *nested = NULL;
    column_each (column, table->columns)
        if (column->type == COLUMN_TABLE && table->has_nested && !nested)
            nested = column;
    if (page->first && !page->streamed)
        put_header(page, table, nested);
    for (size_t i = 0; i < table->count; i++)
        put_rows(page, table, nested, table_row(table, i));
}
