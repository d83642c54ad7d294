/* A program that acts out the incidents that cpuwhy explains, and reports what it really did by its
 * own clocks. workload.c runs the threads; acts*.c have what they do. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct settings {
    int64_t duration_ns, period_ns, work_ns, threads;
    const char *name;
    bool is_fixed;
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

/* Keeps a function whole and apart from its twin, so that it is in the stack under its own name. */
#define IN_STACK __attribute__((noinline))
#define KEEP_FRAME(mark) __asm__ volatile("" ::"r"(mark) : "memory")

/* What the acts are made of. */
void act_add(cast *actors, const struct settings *settings, const char *name,
             void (*play)(struct actor *), int cpu);
int act_stage(const struct settings *settings);
void act_sleep_until(int64_t time_ns);
void act_spin_for(int64_t length_ns);
void act_spin(struct actor *actor);
void act_beat(struct actor *actor, int64_t period_ns, int64_t work_ns);

/* acts_bursts.c */
void cast_bursts(const struct settings *settings, cast *actors);

/* acts_guides.c */
void cast_shop(const struct settings *settings, cast *actors);
void cast_control(const struct settings *settings, cast *actors);

/* acts_waiting.c */
void cast_fsync(const struct settings *settings, cast *actors);
void cast_paths(const struct settings *settings, cast *actors);
void cast_maze(const struct settings *settings, cast *actors);
void cast_uneven(const struct settings *settings, cast *actors);
void cast_hog(const struct settings *settings, cast *actors);
void cast_deadline(const struct settings *settings, cast *actors);
void cast_pool(const struct settings *settings, cast *actors);
