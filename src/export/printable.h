/* Names for formats that store text and leave it to another program to show. They are escaped as
 * for a terminal, which makes them valid UTF-8 and harmless wherever that program prints them. */
#pragma once

#include "base/strpool.h"

/* A zeroed one is ready. */
struct printables {
    struct map by_name;
    struct strpool strings;
};

/* Interned until `printables` is freed; NULL for NULL. `name` is known by its address from then on,
 * so it must not change or be freed sooner. */
const char *printable(struct printables *printables, const char *name);
void printables_free(struct printables *printables);
