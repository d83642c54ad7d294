/* Saves the incidents of `watch`. The tracer only forks: a child, which so has the ring as it was,
 * writes the recording and its explanation, and another runs the user's program on them. Every
 * failure is said, and none ends the trace. */
#pragma once

#include "run/archive.h"
#include "run/recorder.h"
#include "watch/alarm.h"

struct saver_options {
    const char *folder;
    const char *input; /* or NULL */
    int64_t budget_bytes;
    const char *program; /* to run on each; or NULL */
    int64_t program_limit_ns;

    /* Called in the child. */
    bool (*explain)(void *user, const struct saving *saving, FILE *out, struct error *error);
    /* Its `explanation` is NULL if that could not be written. */
    void (*saved)(void *user, const struct saving *saving);
    void (*warn)(const char *message);
    void *user;
};

/* Zero it before it is opened. */
struct saver {
    const struct saver_options *options;
    struct archive archive;
    char *program_path;
    int nice;
    VEC(struct job *) jobs;
    int64_t saved, failed;
};

/* Before the trace raises our priority, which the children do not keep. */
bool saver_open(struct saver *saver, const struct saver_options *options, struct error *error);
void saver_close(struct saver *saver);

/* Saves what the recorder's ring holds, up to `saving->end_ns`. */
void saver_start(struct saver *saver, struct recorder *recorder, const struct saving *saving);
/* Takes the results of the children, and ends those that are late. It never waits. */
void saver_poll(struct saver *saver);
/* Waits for them. After a signal to stop, the user's program gets only a little more time. */
void saver_wait(struct saver *saver);
