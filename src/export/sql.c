#include "export/sql.h"

#include <sqlite3.h>

#include "base/memory.h"

/* Starting a statement costs as much as a row does. No SQLite allows fewer than 999 values. */
#define STATEMENT_VALUES 999
#define STATEMENT_ROWS 64

struct inserter {
    const char *table;
    size_t columns, rows; /* of a full statement */
    sqlite3_stmt *statement;
    VEC(struct sql_value) values; /* that wait for it */
    VEC(struct sql_value) bound;  /* it keeps these from its last run, and many do not change */
};

static bool check(struct sql *sql, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !sql->failure)
        sql->failure = strpool_add_text(&sql->names.strings, sqlite3_errmsg(sql->db));
    return !sql->failure;
}

static void run(struct sql *sql, const char *statements)
{
    if (!sql->failure)
        check(sql, sqlite3_exec(sql->db, statements, NULL, NULL, NULL));
}

void sql_open(struct sql *sql, const char *path, const char *schema)
{
    /* SQLite would take a name that starts with "file:" for a URI. */
    AUTO_FREE char *plain = memory_printf("%s%s", *path == '/' ? "" : "./", path);
    *sql = (struct sql){0};
    check(sql, sqlite3_open_v2(plain, &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    run(sql,
        "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    run(sql, schema);
}

static sqlite3_stmt *prepare(struct sql *sql, const struct inserter *inserter, size_t rows)
{
    sqlite3_stmt *statement = NULL;
    AUTO_FREE char *row = memory_printf("(?");
    for (size_t i = 1; i < inserter->columns; i++)
        memory_append(&row, ",?");
    /* With the default, ABORT, it would keep what it takes to undo the statement. */
    AUTO_FREE char *text = memory_printf("INSERT OR FAIL INTO %s VALUES ", inserter->table);
    for (size_t i = 0; i < rows; i++)
        memory_append(&text, "%s%s)", i ? "," : "", row);
    check(sql, sqlite3_prepare_v2(sql->db, text, -1, &statement, NULL));
    return statement;
}

static int bind_value(struct sql *sql, sqlite3_stmt *statement, int column, struct sql_value value)
{
    if (value.text)
        return sqlite3_bind_text(statement, column, printable(&sql->names, value.text), -1,
                                 SQLITE_STATIC);
    return value.number == NO_VALUE ? sqlite3_bind_null(statement, column)
                                    : sqlite3_bind_int64(statement, column, value.number);
}

static void flush(struct sql *sql, struct inserter *inserter, sqlite3_stmt *statement)
{
    int status = SQLITE_OK;
    for (size_t i = 0; statement && status == SQLITE_OK && i < inserter->values.count; i++) {
        struct sql_value value = inserter->values.items[i];
        if (i < inserter->bound.count && inserter->bound.items[i].number == value.number &&
            inserter->bound.items[i].text == value.text)
            continue;
        *vec_at(&inserter->bound, i) = value;
        status = bind_value(sql, statement, (int)i + 1, value);
    }
    if (check(sql, status) && check(sql, sqlite3_step(statement)))
        sqlite3_reset(statement);
    inserter->values.count = 0;
}

void sql_insert_row(struct sql *sql, const char *table, const struct sql_value *values,
                    size_t count)
{
    if (sql->failure)
        return;
    struct inserter *inserter = map_get(&sql->inserters, (uintptr_t)table);
    if (!inserter) {
        inserter = map_put(&sql->inserters, (uintptr_t)table)->pointer = NEW(struct inserter);
        *inserter = (struct inserter){
            table, count, (size_t)min64(STATEMENT_ROWS, STATEMENT_VALUES / (int64_t)count)};
        vec_push(&sql->list, inserter);
    }
    for (size_t i = 0; i < count; i++)
        vec_push(&inserter->values, values[i]);
    if (inserter->values.count < inserter->rows * count)
        return;
    if (!inserter->statement)
        inserter->statement = prepare(sql, inserter, inserter->rows);
    flush(sql, inserter, inserter->statement);
}

static void close_inserter(struct sql *sql, struct inserter *inserter)
{
    sqlite3_finalize(inserter->statement);
    inserter->bound.count = 0;
    if (inserter->values.count && !sql->failure) {
        sqlite3_stmt *rest = prepare(sql, inserter, inserter->values.count / inserter->columns);
        flush(sql, inserter, rest);
        sqlite3_finalize(rest);
    }
    vec_free(&inserter->values);
    vec_free(&inserter->bound);
    free(inserter);
}

bool sql_close(struct sql *sql, const char *name, struct error *error)
{
    vec_each (inserter, &sql->list)
        close_inserter(sql, *inserter);
    run(sql, "COMMIT");
    check(sql, sqlite3_close(sql->db));
    bool done =
        !sql->failure ||
        error_set(error, "cannot write %s: %s; free some space, or choose another place with -o",
                  name, sql->failure);
    map_free(&sql->inserters);
    vec_free(&sql->list);
    printables_free(&sql->names);
    return done;
}
