/* Keeps a run's recording: the events as they come, and the ledger's state as checkpoints. */
#pragma once

#include "formats/recording/recording_writer.h"
#include "run/redaction.h"

/* A zeroed one records nothing, and every function accepts it. */
struct recorder {
    const char *path;
    bool may_replace;
    char *draft; /* where it is written until it is whole, or NULL */
    char *older; /* where the file that it replaces waits until then, or NULL */
    struct recording_writer *writer;
    struct chunk_ring *ring;     /* which takes the file's place, or NULL */
    size_t events;               /* since the last checkpoint */
    struct redaction *redaction; /* for its checkpoints and states, or NULL */
    size_t unsaved_events;       /* since the last saved state */
    int64_t bytes;               /* once it is finished */
};

/* `path` may be NULL. With `all_or_nothing`, it appears only when it is whole. Otherwise it can be
 * read as it grows. Either way, a failure leaves a file that was there. */
void recorder_init(struct recorder *recorder, const char *path, bool may_replace,
                   bool all_or_nothing, const struct source_info *info);
/* The arguments must outlive it. It needs no start. */
void recorder_init_ring(struct recorder *recorder, struct chunk_ring *ring,
                        const struct source_info *info);
/* After a failure, puts back the file that was there, and adds to the error where the new one is.
 */
void recorder_undo(struct recorder *recorder, struct error *error);
void recorder_close(struct recorder *recorder);

/* Creates the file. A cache's old one is of no worth. */
bool recorder_start(struct recorder *recorder, bool is_cache, struct error *error);
/* The ledger must have been fed the batch. */
bool recorder_add(struct recorder *recorder, const struct batch *batch, const struct ledger *ledger,
                  struct error *error);
bool recorder_finish(struct recorder *recorder, struct error *error);
/* For one that has had no last batch. */
bool recorder_finish_at(struct recorder *recorder, int64_t end_ns, struct error *error);
