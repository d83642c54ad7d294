/* What a profile's own records say about its samples and its targets' time on a CPU. */
#pragma once

#include "base/util.h"
#include "formats/perf_profile.h"

/* A thread, or a CPU, which is on while it runs anything but the idle task. */
struct lane {
    const char *comm;
    VEC(int64_t) received; /* by event */
    int64_t since_ns, seen_ns, on_ns;
    bool is_on;
};

struct event_evidence {
    int64_t received, idle; /* samples; those of the idle task are among the received */
    int64_t dropped, lost_in_all;
    int64_t throttles, throttled_ns;
    int64_t paces, pace_ns; /* the times from one sample to the next that ended in a throttle */
    double weight, runaway_weight; /* sums of periods: all, and those that no clock rate explains */
};

/* A zeroed one, with `header` set, is ready. */
struct evidence {
    const struct perf_header *header;
    VEC(struct event_evidence) events;
    int64_t start_ns, end_ns; /* of the first and the last record */
    int64_t records, samples, throttles, switches;
    int64_t lost, lost_in_all;
    int64_t on_cpu_ns; /* it means nothing without `switches` */

    struct map threads, cpus; /* a `struct lane` by tid, and by CPU */
    struct map throttled;     /* a `struct stop` by the stream's id */
    struct map last_ns;       /* by event and tid: its last sample, or the end of a throttle */
    bool by_cpu;              /* the switches are those of whole CPUs */
};

/* No CPU is clocked outside these while it works. */
#define SLOWEST_HZ 2e8
#define FASTEST_HZ 6.5e9

#define MOST_SAMPLES 1e15

static inline int64_t samples_rounded(double samples)
{
    return (int64_t)(samples < MOST_SAMPLES ? samples + 0.5 : MOST_SAMPLES);
}

static inline int64_t samples_in(double ns, double hz)
{
    return samples_rounded(ns / (double)SECOND * hz);
}

/* `user` is the evidence. */
void evidence_take(void *user, const struct mark *mark);
void evidence_finish(struct evidence *evidence);
void evidence_free(struct evidence *evidence);
