/* The paths and the lines of scripts. V8 finds where a script's lines end only when it prints one
 * of them, so they are counted here. Nothing else of a source is kept. */
#pragma once

#include "symbol/runtimes/v8/heap.h"

struct v8_script {
    uint64_t id;
    const char *path; /* NULL until it has been read */
    int tries;
    int32_t line_offset;
    VEC(uint32_t) line_ends;
    bool has_lines;
};

struct v8_scripts {
    struct map by_address;
    VEC(struct v8_script *) all;
    size_t bytes; /* that they take */
};

/* NULL unless `object` is a script. It is valid until they are freed. */
const struct v8_script *v8_script(const struct v8_heap *heap, struct v8_scripts *scripts,
                                  uint64_t object);
void v8_scripts_free(struct v8_scripts *scripts);
/* Of the character at `position`; 0 if it is not known. */
uint32_t v8_script_line(const struct v8_script *script, int32_t position);
