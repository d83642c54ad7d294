/* The sets of CPUs that threads may run on. The first is the whole machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"

struct cpu_numbers {
    VEC(int) list; /* in order */
};

typedef VEC(uint32_t) index_list;

struct affinity {
    struct cpu_numbers cpus;
    index_list within; /* the sets that hold all of its CPUs, itself too */
};

/* A zeroed one is empty. */
struct affinities {
    VEC(struct affinity) sets;
    VEC(index_list) of_cpu; /* the sets that hold it */
    struct map by_text;
};

void affinities_start(struct affinities *affinities, const struct cpu_numbers *machine);
/* The set for an interned list such as "0-3,8". NULL is all. */
uint32_t affinities_add(struct affinities *affinities, const char *list);
/* Sets `within` and `of_cpu`. */
void affinities_finish(struct affinities *affinities);
void affinities_free(struct affinities *affinities);
