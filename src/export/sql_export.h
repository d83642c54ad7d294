/* The ledger as an SQLite database. cpuwhy-exports(5) has the schema. Only with HAVE_SQLITE. */
#pragma once

#include "export/intervals.h"

/* `intervals` must have a wall report. `path` is an empty file, which errors call `name`. */
bool sql_export(const char *path, const char *name, const struct intervals *intervals,
                const struct period *period, struct error *error);
