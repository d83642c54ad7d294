/* Records of one size, kept in a scratch file and read back in order by the same process, so they
 * may hold pointers. Each is stored as its difference from the one before. */
#pragma once

#include <stdio.h>

#include "base/bytes.h"

#define SPOOL_MOST_WORDS 16

/* Zero it, then set the first two members. */
struct spool {
    FILE *file;   /* empty, and open for update; it stays the caller's */
    size_t words; /* of 64 bits, in a record */

    uint64_t latest[SPOOL_MOST_WORDS];
    bytes block;
    int64_t size; /* of the blocks that are written */
    int failure;  /* the errno of the first write that failed */
};

void spool_put(struct spool *spool, const void *record);
/* Ends the writing. */
void spool_seal(struct spool *spool);
/* Hands over each record of a sealed spool, until `take` says no. Fails, with errno set, if the
 * file has not kept them all. It keeps the line of progress up to date. */
bool spool_replay(const struct spool *spool, bool (*take)(void *user, const void *record),
                  void *user);
void spool_free(struct spool *spool);
