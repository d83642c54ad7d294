#include "export/sql.h"

#include <sqlite3.h>

#include "base/memory.h"

static bool check(struct sql *sql, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !sql->failure)
        sql->failure = strpool_add_text(&sql->names.strings, sqlite3_errmsg(sql->db));
    return !sql->failure;
}

void sql_run(struct sql *sql, const char *statements)
{
    if (!sql->failure)
        check(sql, sqlite3_exec(sql->db, statements, NULL, NULL, NULL));
}

void sql_open(struct sql *sql, const char *path)
{
    /* SQLite would take a name that starts with "file:" for a URI. */
    AUTO_FREE char *plain = memory_printf("%s%s", *path == '/' ? "" : "./", path);
    *sql = (struct sql){0};
    check(sql, sqlite3_open_v2(plain, &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    sql_run(sql, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

static sqlite3_stmt *statement_for(struct sql *sql, const char *table, size_t count)
{
    struct map_entry *entry = map_put(&sql->inserts, (uintptr_t)table);
    if (!entry->pointer) {
        sqlite3_stmt *statement = NULL;
        AUTO_FREE char *text = memory_printf("INSERT INTO %s VALUES (", table);
        for (size_t i = 1; i <= count; i++)
            memory_append(&text, "?%c", i < count ? ',' : ')');
        check(sql, sqlite3_prepare_v2(sql->db, text, -1, &statement, NULL));
        entry->pointer = statement;
    }
    return entry->pointer;
}

static int bind_value(struct sql *sql, sqlite3_stmt *statement, int column, struct sql_value value)
{
    if (value.text)
        return sqlite3_bind_text(statement, column, printable(&sql->names, value.text), -1,
                                 SQLITE_STATIC);
    return value.number == NO_VALUE ? sqlite3_bind_null(statement, column)
                                    : sqlite3_bind_int64(statement, column, value.number);
}

void sql_insert_row(struct sql *sql, const char *table, const struct sql_value *values,
                    size_t count)
{
    sqlite3_stmt *statement = sql->failure ? NULL : statement_for(sql, table, count);
    for (size_t i = 0; !sql->failure && i < count; i++)
        check(sql, bind_value(sql, statement, (int)i + 1, values[i]));
    if (!sql->failure && check(sql, sqlite3_step(statement)))
        sqlite3_reset(statement);
}

bool sql_close(struct sql *sql, const char *name, struct error *error)
{
    sql_run(sql, "COMMIT");
    map_each (entry, &sql->inserts)
        sqlite3_finalize(entry->pointer);
    check(sql, sqlite3_close(sql->db));
    bool done =
        !sql->failure ||
        error_set(error, "cannot write %s: %s; free some space, or choose another place with -o",
                  name, sql->failure);
    map_free(&sql->inserts);
    printables_free(&sql->names);
    return done;
}
