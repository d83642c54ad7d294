/* The tables and views of the SQLite export, which cpuwhy-exports(5) describes. */
#pragma once

extern const char sql_schema[];
