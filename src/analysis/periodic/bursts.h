/* Finds bursts that recur in one load. cpuwhy-findings(7) says which ones count. */
#pragma once

#include "analysis/periodic/load_log.h"
#include "analysis/periodic/recurrence.h"

/* In bins. */
struct burst {
    size_t start, end;
    double excess; /* over the quiet level */
};

struct bursts {
    VEC(struct burst) list;
    struct recurrence recurrence; /* in bins */
};

/* What the average burst must come to. */
struct burst_floor {
    double rise; /* in CPUs */
    int64_t excess_ns;
};

#define FEWEST_BURSTS 4

enum burst_pattern { BURSTS_NONE, BURSTS_IRREGULAR, BURSTS_RECURRING };

/* `levels` has a load in CPUs for each of the log's bins. Only recurring bursts are listed, and the
 * caller frees that list. */
enum burst_pattern bursts_find(const struct load_log *log, const double *levels,
                               struct burst_floor floor, struct bursts *found);
const struct burst *bursts_largest(const struct bursts *bursts);
/* Whether most of the bursts of `some` overlap one of `others`. */
bool bursts_coincide(const struct bursts *some, const struct bursts *others);
