/* A child process that does what could hang, so that the tracer never waits for it. It has its own
 * process group, none of our descriptors, and a time limit. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct subprocess {
    pid_t pid;
    int64_t deadline_ns; /* on CLOCK_MONOTONIC */
    int signals;         /* how many it was sent for being late */
    int status;          /* as from waitpid, once it has ended */
};

/* The child takes the priority `nice`, and exits with what `work` returns. What it prints goes to
 * standard error. */
bool subprocess_start(struct subprocess *subprocess, int (*work)(void *user), void *user, int nice,
                      int64_t limit_ns, struct error *error);

enum subprocess_state { SUBPROCESS_RUNS, SUBPROCESS_LATE, SUBPROCESS_ENDED };

/* It is SUBPROCESS_LATE once, as its group is sent SIGTERM. SIGKILL follows after CHILD_GRACE_NS.
 */
enum subprocess_state subprocess_poll(struct subprocess *subprocess);
/* Whether even SIGKILL has not ended it, as in a wait for a dead disk. */
bool subprocess_is_stuck(const struct subprocess *subprocess);
