#include "render/json.h"

#include <inttypes.h>
#include <math.h>

#include "render/about.h"
#include "render/escape.h"
#include "render/field.h"
#include "render/page.h"
#include "report/stack_view.h"

static void put_members(FILE *out, const facts *list) // NOLINT(misc-no-recursion)
{
    vec_each (fact, list) {
        char buffer[32];
        const char *value = about_value(fact, buffer);
        fprintf(out, "%s\"%s\":", fact == list->items ? "" : ",", fact->key);
        if (fact->type == FACT_TEXT)
            escape_json(out, fact->text);
        else if (fact->type == FACT_OBJECT)
            json_object(out, fact->object);
        else
            fputs(*value ? value : "null", out);
    }
}

void json_object(FILE *out, const facts *list) // NOLINT(misc-no-recursion)
{
    fputc('{', out);
    put_members(out, list);
    fputc('}', out);
}

static void put_facts(FILE *out, const char *key, const facts *list)
{
    fprintf(out, ",\"%s\":", key);
    json_object(out, list);
}

static void put_words(FILE *out, const struct words *words)
{
    field_text(out, words->items ? "[" : "null");
    for (size_t i = 0; words->items && i < words->count; i++) {
        field_text(out, i ? "," : "");
        escape_json(out, words->items[i]);
    }
    field_text(out, words->items ? "]" : "");
}

static void put_frames(FILE *out, const struct stack_view *view)
{
    field_text(out, view->stack ? "[" : "null");
    for (size_t i = 0; view->stack && i < view->stack->count; i++) {
        const struct frame *frame = view->stack->frames[i];
        field_text(out, i ? ",{\"function\":" : "{\"function\":");
        escape_json(out, view->labels.items[i]);
        field_text(out, ",\"image\":");
        escape_json(out, frame->image);
        field_text(out, ",\"file\":");
        escape_json(out, frame->file);
        field_text(out, frame->file ? ",\"line\":" : ",\"line\":null");
        if (frame->file)
            field_number(out, frame->line, 0, 0);
        field_text(out, ",\"kind\":\"");
        field_text(out, frame_kind_name(frame->kind));
        field_text(out, "\"}");
    }
    field_text(out, view->stack ? "]" : "");
}

static void put_real(FILE *out, double value)
{
    if (isnan(value))
        field_text(out, "null");
    else
        fprintf(out, "%.6g", value);
}

static void put_cell(FILE *out, const struct column *column, const void *row)
{
    if (column->type == COLUMN_TEXT)
        escape_json(out, CELL(const char *, row, column->offset));
    else if (column->type == COLUMN_REAL)
        put_real(out, CELL(double, row, column->offset));
    else if (column->type == COLUMN_WORDS)
        put_words(out, &CELL(struct words, row, column->offset));
    else if (column->type == COLUMN_FRAMES)
        put_frames(out, &CELL(struct stack_view, row, column->offset));
    else if (column->type == COLUMN_FACTS ||
             (column->type == COLUMN_MAYBE_FACTS && CELL(facts, row, column->offset).count))
        json_object(out, &CELL(facts, row, column->offset));
    else if (column->type == COLUMN_MAYBE_FACTS || CELL(int64_t, row, column->offset) == NO_VALUE)
        field_text(out, "null");
    else
        field_number(out, CELL(int64_t, row, column->offset), 0, 0);
}

/* Tables nest only as deep as their columns are declared. */
// NOLINTNEXTLINE(misc-no-recursion)
static void put_row(FILE *out, const struct column *columns, const void *row, size_t index)
{
    field_text(out, index ? ",{" : "{");
    column_each (column, columns) {
        if (column->type == COLUMN_TABLE) {
            json_table(out, &CELL(struct table, row, column->offset));
        } else if (column->key) {
            field_text(out, column == columns ? "\"" : ",\"");
            field_text(out, column->key);
            field_text(out, "\":");
            put_cell(out, column, row);
        }
    }
    field_text(out, "}");
}

void json_table(FILE *out, const struct table *table) // NOLINT(misc-no-recursion)
{
    if (!table->columns)
        return;
    fprintf(out, ",\"%s\":[", table->key);
    for (size_t i = 0; i < table->count; i++)
        put_row(out, table->columns, table_row(table, i), i);
    fputc(']', out);
}

static void put_source(FILE *out, const struct source_info *info)
{
    facts source = about_source(info);
    const char *comma = "";
    fputs(",\"source\":{", out);
    put_members(out, &source);
    fputs(",\"unseen\":[", out);
    for (unsigned bit = 0; bit < CAPABILITY_COUNT; bit++) {
        if (!(info->sees & 1U << bit)) {
            fprintf(out, "%s\"%s\"", comma, source_capability_name(bit));
            comma = ",";
        }
    }
    if (info->per_task)
        fprintf(out, "%s\"idle\"", comma);
    fputs("]}", out);
    vec_free(&source);
}

static void take_facts(FILE *out, const char *key, facts list)
{
    put_facts(out, key, &list);
    vec_free(&list);
}

/* Streamed rows come before all that is known only when the interval ends. */
static void open_page(const struct page *page)
{
    const struct report *report = page->report;
    if (page->streamed)
        return;
    fprintf(page->out, "{\"schema\":%d,\"start_ns\":%" PRId64, JSON_SCHEMA,
            report->context.start_ns);
    if (report->stream.columns)
        fprintf(page->out, ",\"%s\":[", report->stream.key);
}

void render_json_row(const struct page *page, const void *row)
{
    open_page(page);
    put_row(page->out, page->report->stream.columns, row, page->streamed);
}

/* Without a comma before the first member. */
static void put_result(FILE *out, const struct report *report)
{
    put_members(out, &report->members);
    if (report->facts_key)
        put_facts(out, report->facts_key, &report->facts);
    for (size_t i = 0; i < REPORT_TABLES; i++)
        json_table(out, &report->tables[i]);
}

void render_json(const struct page *page)
{
    FILE *out = page->out;
    const struct report *report = page->report;
    const struct source_info *info = report->context.info;
    open_page(page);
    fprintf(out, "%s,\"end_ns\":%" PRId64, report->stream.columns ? "]" : "", page->period->end_ns);
    put_source(out, info);
    take_facts(out, "scope", about_scope(report->context.scope));
    if (info->program)
        take_facts(out, "program", about_program(&report->context));
    take_facts(out, "quality", about_quality(info, &page->period->tally));
    fputs(report->members.count ? "," : "", out);
    put_result(out, report);
    if (report->annex) {
        fprintf(out, ",\"%s\":{", report->annex_key);
        put_result(out, report->annex);
        fputc('}', out);
    }
    fputs("}\n", out);
}
