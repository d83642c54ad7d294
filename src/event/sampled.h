/* A profile's event, such as cycles or cpu-clock: what was asked of it, whoever recorded it.
 * Recordings store these numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SAMPLED_MOST 256

/* No CPU is clocked outside these while it works. */
#define SLOWEST_HZ 2e8
#define FASTEST_HZ 6.5e9

enum sampled_kind {
    SAMPLED_HARDWARE = 0,
    SAMPLED_CYCLES = 1,
    SAMPLED_CLOCK = 2, /* cpu-clock or task-clock, in nanoseconds */
    SAMPLED_SOFTWARE = 3,
};

enum sampled_trait {
    TRAIT_FREQUENCY = 1 << 0, /* the interval is samples a second, and not a period */
    TRAIT_NO_USER = 1 << 1,
    TRAIT_NO_KERNEL = 1 << 2,
    TRAIT_OVERWRITTEN = 1 << 3,  /* its ring kept only the newest records */
    TRAIT_NARROWED = 1 << 4,     /* the recorder's options may have kept it from some time */
    TRAIT_STARTED_LATE = 1 << 5, /* after the records of switches did */
    TRAIT_CPU_WIDE = 1 << 6,
    TRAIT_OURS = 1 << 7,     /* cpuwhy sampled it: marks tell its rate and its full rings */
    TRAIT_ADAPTIVE = 1 << 8, /* and varied that rate */
    TRAIT_STACKS = 1 << 9,   /* its samples have callers */
    TRAIT_LINES = 1 << 10,
    TRAIT_BLIND = 1 << 11,  /* cpuwhy could not count the samples in the kernel either */
    TRAIT_MEMBER = 1 << 12, /* it is only read, at the samples of its group's leader */
};

struct sampled_event {
    const char *name;
    int64_t interval;
    enum sampled_kind kind;
    unsigned traits;
    /* The command that recorded it, on either side of a new frequency; or NULL. */
    const char *before_rate, *after_rate;
};

/* From the type and the config of a perf_event_attr. */
enum sampled_kind sampled_kind_of(uint32_t type, uint64_t config);

/* The samples that a second on a CPU is owed, or 0: only time and cycles pass steadily enough. */
double sampled_steady_hz(const struct sampled_event *event);

static inline bool sampled_is_hardware(const struct sampled_event *event)
{
    return event->kind == SAMPLED_HARDWARE || event->kind == SAMPLED_CYCLES;
}

static inline bool sampled_follows_time(const struct sampled_event *event)
{
    return event->kind == SAMPLED_CLOCK || event->kind == SAMPLED_CYCLES;
}
