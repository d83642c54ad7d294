/* One reader's chunks that wait for the analysis, oldest first. They are in memory, or else
 * compressed in its spool, a scratch file with no name. One thread takes them, and one spills them.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/error.h"

/* For all spools together. */
struct spool_budget {
    int64_t most_bytes;
    _Atomic int64_t used_bytes;
};

struct backlog {
    pthread_mutex_t lock; /* for the next four, and the entries */
    pthread_cond_t spilled;
    struct backlog_entry *first, *last;
    size_t memory_bytes;

    struct spool_budget *budget;
    int64_t most_bytes; /* the budget's, or less on a disk that is short of room */
    FILE *file;         /* NULL until it is needed */
    off_t end;
    ZSTD_CCtx *compressor;
    bytes packed;
};

void backlog_init(struct backlog *backlog, struct spool_budget *budget);
void backlog_free(struct backlog *backlog);

/* Takes over `data`. No later chunk has anything from before `safe_ns`. */
void backlog_push(struct backlog *backlog, bytes data, int64_t safe_ns);
size_t backlog_memory_bytes(struct backlog *backlog);
/* Moves the newest chunk to the file. If that fails, the chunk stays in memory. */
bool backlog_spill(struct backlog *backlog, struct error *error);

bool backlog_is_empty(struct backlog *backlog);
/* The oldest, of one that is not empty. The caller frees `*data`. */
bool backlog_take(struct backlog *backlog, bytes *data, int64_t *safe_ns, struct error *error);
