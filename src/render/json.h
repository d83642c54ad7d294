/* Pieces of JSON, for what is not a report's page. */
#pragma once

#include "report/table.h"

#define JSON_SCHEMA 1

/* `{"key":value}` */
void json_object(FILE *out, const facts *list);
/* `,"key":[rows]` */
void json_table(FILE *out, const struct table *table);
