/* A program that acts out the incidents that cpuwhy explains, and reports what it really did by its
 * own clocks. workload.c runs the threads; acts.c has what they do. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct settings {
    int64_t duration_ns, period_ns, work_ns, threads;
    const char *name;
    VEC(int) cpus; /* that it may use; the last is the stage */
};

/* A thread's own clocks and counts at one moment. */
struct mark {
    int64_t time_ns, cpu_ns, voluntary, involuntary;
};

struct actor {
    const struct settings *settings;
    const char *name;
    void (*play)(struct actor *actor);
    int cpu; /* -1 for all of the settings' */
    int64_t end_ns;

    pthread_t handle;
    int tid;
    VEC(struct mark) marks;
};

typedef VEC(struct actor) cast;

struct act {
    const char *name, *help;
    size_t least_cpus;
    void (*cast)(const struct settings *settings, cast *actors);
};

/* It ends with a zeroed entry. */
extern const struct act acts[];

/* False once the time is up. It also takes a mark every 100 ms. */
bool actor_goes_on(struct actor *actor);
