/* Fills a new SQLite database. After a failure every call does nothing, and `sql_close` tells. */
#pragma once

#include "base/error.h"
#include "base/util.h"
#include "base/vec.h"
#include "export/printable.h"

/* Null if it has no text and its number is NO_VALUE. */
struct sql_value {
    int64_t number;
    const char *text;
};

struct sql {
    struct sqlite3 *db;
    struct map inserters;        /* by the address of a table's name */
    VEC(struct inserter *) list; /* the same, in an order that addresses have no part in */
    struct printables names;
    const char *failure;
};

#define SQL_NUMBER(value) ((struct sql_value){(value), NULL})
/* It is stored as `printable` gives it, and must last as that asks. */
#define SQL_TEXT(value) ((struct sql_value){NO_VALUE, (value)})

/* A row, with a value for each column. `table` is a literal. Rows are written in batches, the
 * last of them by `sql_close`. */
#define sql_insert(sql, table, ...) \
    sql_insert_row(sql, table, (struct sql_value[]){__VA_ARGS__}, \
                   sizeof((struct sql_value[]){__VA_ARGS__}) / sizeof(struct sql_value))

/* `path` is an empty file. With no journal, it is a database only once `sql_close` has succeeded.
 */
void sql_open(struct sql *sql, const char *path, const char *schema);
/* `name` is what the error calls the file. */
bool sql_close(struct sql *sql, const char *name, struct error *error);

void sql_insert_row(struct sql *sql, const char *table, const struct sql_value *values,
                    size_t count);
