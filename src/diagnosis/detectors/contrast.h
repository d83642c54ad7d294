/* Bursts against the quiet time between them. Each becomes one side of a diff, which tells what
 * accounts for the difference. */
#pragma once

#include "analysis/periodic/bursts.h"
#include "analysis/periodic/load_history.h"

/* In CPUs, or in samples a nanosecond. */
struct levels {
    double quiet, burst;
};

static inline double levels_rise(struct levels levels)
{
    return levels.burst - levels.quiet;
}

struct contrast {
    const struct load_log *log;
    const struct bursts *bursts;
    int32_t *places; /* for each bin: the index of its burst, or a negative number */
    int64_t quiet_ns, burst_ns;
};

/* What some samples were drawn from. */
struct sample_basis {
    struct levels on_cpu, samples;
};

enum label { LABEL_PROGRAM, LABEL_THREAD, LABEL_OWNER, LABEL_NAME };

/* Its name is NULL if there is none. */
struct leader {
    const char *name;
    struct levels levels; /* in CPUs */
};

struct contrast contrast_make(const struct load_log *log, const struct bursts *bursts);
void contrast_free(struct contrast *contrast);

struct levels contrast_track(const struct contrast *contrast, const struct track *track);
struct levels contrast_sum(const struct contrast *contrast, const track_list *tracks);

/* Sums the tracks by a label, and finds the sum that rises most: by `least_rise` or more, and in
 * most of the bursts. If there is one, only its tracks are left in the list. Samples need a
 * `basis`; for time it is NULL. */
struct leader contrast_narrow(const struct contrast *contrast, track_list *tracks, enum label label,
                              double least_rise, const struct sample_basis *basis);
