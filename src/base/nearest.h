/* Of many names, the few that are nearest to one that was mistyped. */
#pragma once

#include <stdint.h>

#define NEAREST_MOST 3

/* Zero it, then set the first member. */
struct nearest {
    const char *wanted;
    struct candidate_name {
        const char *name;
        int64_t distance;
    } best[NEAREST_MOST];
};

/* The name must outlive it. */
void nearest_offer(struct nearest *nearest, const char *name);
/* "a, b, c"; NULL if none was offered. The caller frees it. */
char *nearest_list(const struct nearest *nearest);
