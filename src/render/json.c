#include "render/json.h"

#include <inttypes.h>

#include "render/about.h"
#include "render/escape.h"
#include "render/page.h"

static void put_members(FILE *out, const facts *list)
{
    vec_each (fact, list) {
        char buffer[32];
        const char *value = about_value(fact, buffer);
        fprintf(out, "%s\"%s\":", fact == list->items ? "" : ",", fact->key);
        if (fact->type == FACT_TEXT)
            escape_json(out, fact->text);
        else
            fputs(*value ? value : "null", out);
    }
}

static void put_object(FILE *out, const facts *list)
{
    fputc('{', out);
    put_members(out, list);
    fputc('}', out);
}

void json_facts(FILE *out, const char *key, const facts *list)
{
    fprintf(out, ",\"%s\":", key);
    put_object(out, list);
}

static void put_words(FILE *out, const struct words *words)
{
    fputs(words->items ? "[" : "null", out);
    for (size_t i = 0; words->items && i < words->count; i++) {
        fputs(i ? "," : "", out);
        escape_json(out, words->items[i]);
    }
    fputs(words->items ? "]" : "", out);
}

static void put_cell(FILE *out, const struct column *column, const void *row)
{
    if (column->type == COLUMN_TEXT)
        escape_json(out, CELL(const char *, row, column->offset));
    else if (column->type == COLUMN_REAL)
        fprintf(out, "%.6g", CELL(double, row, column->offset));
    else if (column->type == COLUMN_WORDS)
        put_words(out, &CELL(struct words, row, column->offset));
    else if (column->type == COLUMN_FACTS)
        put_object(out, &CELL(facts, row, column->offset));
    else if (CELL(int64_t, row, column->offset) == NO_VALUE)
        fputs("null", out);
    else
        fprintf(out, "%" PRId64, CELL(int64_t, row, column->offset));
}

/* Tables nest only as deep as their columns are declared. */
void json_table(FILE *out, const struct table *table) // NOLINT(misc-no-recursion)
{
    if (!table->columns)
        return;
    fprintf(out, ",\"%s\":[", table->key);
    for (size_t i = 0; i < table->count; i++) {
        const void *row = table_row(table, i);
        fputs(i ? ",{" : "{", out);
        column_each (column, table->columns) {
            if (column->type == COLUMN_TABLE) {
                json_table(out, &CELL(struct table, row, column->offset));
            } else if (column->key) {
                fprintf(out, "%s\"%s\":", column == table->columns ? "" : ",", column->key);
                put_cell(out, column, row);
            }
        }
        fputc('}', out);
    }
    fputc(']', out);
}

static void put_source(FILE *out, const struct source_info *info)
{
    facts source = about_source(info);
    const char *comma = "";
    fputs(",\"source\":{", out);
    put_members(out, &source);
    fputs(",\"unseen\":[", out);
    for (unsigned bit = 0; bit < SIGHT_COUNT; bit++) {
        if (!(info->sees & 1U << bit)) {
            fprintf(out, "%s\"%s\"", comma, source_sight_name(bit));
            comma = ",";
        }
    }
    fputs("]}", out);
    vec_free(&source);
}

static void put_and_free(FILE *out, const char *key, facts list)
{
    json_facts(out, key, &list);
    vec_free(&list);
}

void render_json(const struct page *page)
{
    FILE *out = page->out;
    const struct report *report = page->report;
    const struct source_info *info = report->context.info;
    fprintf(out, "{\"schema\":%d,\"start_ns\":%" PRId64 ",\"end_ns\":%" PRId64, JSON_SCHEMA,
            page->period->start_ns, page->period->end_ns);
    put_source(out, info);
    put_and_free(out, "scope", about_scope(report->context.scope));
    if (info->program)
        put_and_free(out, "program", about_program(info));
    put_and_free(out, "quality", about_quality(info, &page->period->tally));
    if (report->facts_key)
        json_facts(out, report->facts_key, &report->facts);
    for (size_t i = 0; i < REPORT_TABLES; i++)
        json_table(out, &report->tables[i]);
    fputs("}\n", out);
}
