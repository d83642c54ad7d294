/* A child process that does what could hang, so that the tracer never waits for it. It has its own
 * process group, none of our descriptors, and a time limit. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct errand {
    pid_t pid;
    int64_t deadline_ns; /* on CLOCK_MONOTONIC */
    int signals;         /* how many it was sent for being late */
    int status;          /* as from waitpid, once it has ended */
};

/* The child takes the priority `nice`, and exits with what `work` returns. What it prints goes to
 * standard error. */
bool errand_start(struct errand *errand, int (*work)(void *user), void *user, int nice,
                  int64_t limit_ns, struct error *error);

enum errand_state { ERRAND_RUNS, ERRAND_LATE, ERRAND_ENDED };

/* It is ERRAND_LATE once, as its group is sent SIGTERM. SIGKILL follows after CHILD_GRACE_NS. */
enum errand_state errand_poll(struct errand *errand);
/* Whether even SIGKILL has not ended it, as in a wait for a dead disk. */
bool errand_is_stuck(const struct errand *errand);
