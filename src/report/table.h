/* Typed rows. A row is a plain struct, and its columns are declared once: text, JSON, CSV and help
 * all come from that declaration. A number of NO_VALUE, a real of NAN or a NULL string is null. */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "base/vec.h"

enum column_type {
    COLUMN_NUMBER, /* int64_t; all of the next three are too, and differ only in a text table */
    COLUMN_MS,     /* nanoseconds, shown as milliseconds */
    COLUMN_SHARE,  /* shown as a percentage of the member at `whole` */
    COLUMN_MARK,   /* shown as `+` unless it is zero */
    COLUMN_REAL,   /* double */
    COLUMN_TEXT,   /* const char * */
    COLUMN_WORDS,  /* struct words: an array in JSON, joined by semicolons in CSV */
    COLUMN_FACTS,  /* facts */
    COLUMN_MAYBE_FACTS, /* the same, but null if there are none */
    COLUMN_FRAMES,      /* struct stack_view, which only JSON shows */
    COLUMN_TABLE,       /* struct table */
};

/* A list of columns ends with a zeroed one. */
struct column {
    const char *key;     /* in JSON and CSV; NULL for a column that only text has */
    const char *heading; /* in text; NULL for a column that only JSON and CSV have */
    enum column_type type;
    size_t offset, whole;
    const char *help;
    const struct column *columns; /* of a COLUMN_TABLE */
};

/* For a file that has defined ROW as its row's type. */
#define COLUMN(member, heading_, type_, help_) \
    { \
        .key = #member, .heading = (heading_), .type = (type_), .offset = offsetof(ROW, member), \
        .help = (help_) \
    }
#define TEXT_AT(key_, member, help_) \
    { \
        .key = (key_), .type = COLUMN_TEXT, .offset = offsetof(ROW, member), .help = (help_) \
    }
#define SHARE(key_, member, heading_, of, help_) \
    { \
        .key = (key_), .heading = (heading_), .type = COLUMN_SHARE, \
        .offset = offsetof(ROW, member), .whole = offsetof(ROW, of), .help = (help_) \
    }
#define NESTED(member, columns_, help_) \
    { \
        .key = #member, .type = COLUMN_TABLE, .offset = offsetof(ROW, member), .help = (help_), \
        .columns = (columns_) \
    }

#define column_each(each, list) \
    for (const struct column *(each) = (list); (each)->key || (each)->heading; (each)++)

/* The numeric column that `name` means, with or without its `_ns`; NULL if there is none. */
static inline const struct column *column_find_number(const struct column *columns,
                                                      const char *name)
{
    column_each (column, columns) {
        const char *rest = column->key ? after_prefix(column->key, name) : NULL;
        if (rest && column->type <= COLUMN_REAL && (!*rest || strcmp(rest, "_ns") == 0))
            return column;
    }
    return NULL;
}

/* It does not own its texts. NULL `items` are null. */
struct words {
    const char *const *items;
    size_t count;
};

/* It does not own its rows. A nested table without columns is left out. */
struct table {
    const char *key;
    const struct column *columns;
    const void *rows;
    size_t count, row_size;
    bool has_nested;   /* its first COLUMN_TABLE, the one that CSV shows, is filled in */
    const void *total; /* a last row for text alone, or NULL */
    /* Instead of `rows`, where they may be too many for memory. A row holds until the next. */
    const void *(*fetch)(void *source, size_t index);
    void *source;
    size_t first; /* its place in a source that has the rows of many tables */
};

#define FETCHED_TABLE(key_, columns_, count_, fetch_, source_) \
    ((struct table){.key = (key_), \
                    .columns = (columns_), \
                    .count = (count_), \
                    .fetch = (fetch_), \
                    .source = (source_)})

#define TABLE(key_, columns_, vec) \
    ((struct table){.key = (key_), \
                    .columns = (columns_), \
                    .rows = (vec)->items, \
                    .count = (vec)->count, \
                    .row_size = sizeof(*(vec)->items)})

static inline const void *table_row(const struct table *table, size_t index)
{
    return table->fetch ? table->fetch(table->source, table->first + index)
                        : (const char *)table->rows + index * table->row_size;
}

#define CELL(type, row, offset) (*(type const *)((const char *)(row) + (offset)))

/* Named values that make up one object rather than rows. */
enum fact_type { FACT_NUMBER, FACT_REAL, FACT_TEXT, FACT_BOOL, FACT_OBJECT };

struct fact {
    const char *key;
    enum fact_type type;
    int64_t number;
    double real;
    const char *text;
    const void *object; /* facts, which it does not own; only JSON shows them */
};

typedef VEC(struct fact) facts;

static inline void facts_number(facts *to, const char *key, int64_t number)
{
    vec_push(to, (struct fact){.key = key, .type = FACT_NUMBER, .number = number});
}

static inline void facts_real(facts *to, const char *key, double real)
{
    vec_push(to, (struct fact){.key = key, .type = FACT_REAL, .real = real});
}

static inline void facts_text(facts *to, const char *key, const char *text)
{
    vec_push(to, (struct fact){.key = key, .type = FACT_TEXT, .text = text});
}

static inline void facts_bool(facts *to, const char *key, bool value)
{
    vec_push(to, (struct fact){.key = key, .type = FACT_BOOL, .number = value});
}

static inline void facts_object(facts *to, const char *key, const facts *object)
{
    vec_push(to, (struct fact){.key = key, .type = FACT_OBJECT, .object = object});
}
