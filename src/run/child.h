/* The traced program. It is forked before tracing starts and held until the window opens, so that
 * all of its life is inside, and none of our privileges or priority is. */
#pragma once

#include <sys/types.h>

#include "base/util.h"
#include "event/source.h"
#include "run/descendants.h"

/* A zeroed one stands for no program, and every function accepts it. */
struct child {
    char *const *argv;
    pid_t pid;
    int channel; /* carries the word to go, and back the reason if exec fails */
    bool released, reaped, stopped;
    int status;
    id_list processes; /* it and its descendants, as far as known to run; the owner frees it */
    size_t stopped_descendants;
};

/* With `quiet`, its standard output goes to standard error. */
bool child_fork(struct child *child, char *const *argv, bool quiet, struct error *error);
bool child_release(struct child *child, struct error *error);
bool child_has_ended(struct child *child);

#define CHILD_GRACE_NS (2 * SECOND)

/* True if it has ended. It gives up after `limit_ns`, or when we are told to stop once more. */
bool child_wait(struct child *child, int64_t limit_ns);

/* If it still runs, ends it and its descendants: SIGTERM, and SIGKILL two seconds later. What a
 * program that has ended by itself leaves behind, such as a daemon, stays in `processes`. */
void child_stop(struct child *child);

/* Puts the command, and how it ended if it has, into the source's info. */
void child_describe(const struct child *child, struct source *source);
/* As a shell gives it; 0 if we ended the program. */
int child_exit_status(const struct child *child);
