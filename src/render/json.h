/* JSON for a command that has no trace, and so no page. */
#pragma once

#include "report/table.h"

#define JSON_SCHEMA 1

/* `,"key":[rows]` */
void json_table(FILE *out, const struct table *table);
