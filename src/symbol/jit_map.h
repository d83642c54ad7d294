/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: a line "START SIZE NAME" for
 * each function, in hexadecimal. A later line overrides an earlier one. */
#pragma once

#include "symbol/symbols.h"

struct jit_map;

/* A file last written before `started_ns` is that of an earlier process with the same pid. */
struct jit_map *jit_map_create(const char *path, int64_t started_ns);
void jit_map_destroy(struct jit_map *map);

/* Reads what has been added to the file. True if that may have changed a name. */
bool jit_map_refresh(struct jit_map *map);
/* NULL if there is none. */
const char *jit_map_name(struct jit_map *map, uint64_t address, struct strpool *strings);
