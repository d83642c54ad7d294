/* Amounts over time, in bins, for many series at once. Its memory has a limit: when that is
 * reached it forgets the faintest bins, and then makes all bins twice as wide. */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "base/vec.h"

/* Packed, since there may be half a million. */
struct __attribute__((packed, aligned(2))) load_cell {
    uint16_t bin;
    float amount;
};

/* A zeroed one is empty. */
struct load_series {
    int64_t open_start_ns, open_end_ns, open_amount; /* the latest bin, which has no cell yet */
    VEC(struct load_cell) cells;                     /* in order, without the empty bins */
    bool is_count;                                   /* and not nanoseconds */
};

struct load_log {
    int64_t start_ns, bin_ns;
    size_t bins; /* the whole ones, once it is closed */
    size_t cells;
    VEC(struct load_series *) series;
};

struct load_log load_log_make(int64_t start_ns);
/* The series must stay where it is, and its cells are then the log's to free. */
void load_log_enrol(struct load_log *log, struct load_series *series);
/* Cells can be read only after this. */
void load_log_close(struct load_log *log, int64_t end_ns);
void load_log_free(struct load_log *log);

/* Adds a share of each moment of a stretch of time. */
void load_log_spread(struct load_log *log, struct load_series *series, int64_t start_ns,
                     int64_t end_ns, double share);

/* Adds a stretch of time. One of a nanosecond adds 1 to a count. */
static inline void load_log_add(struct load_log *log, struct load_series *series, int64_t start_ns,
                                int64_t end_ns)
{
    if (start_ns >= series->open_start_ns && end_ns <= series->open_end_ns)
        series->open_amount += end_ns - start_ns;
    else
        load_log_spread(log, series, start_ns, end_ns, 1);
}

static inline int64_t load_log_time_ns(const struct load_log *log, size_t bin)
{
    return log->start_ns + (int64_t)bin * log->bin_ns;
}
