/* Where in a recording the saved states are, so that a reader can start at one. */
#pragma once

#include "formats/recording/chunk.h"

struct seek_point {
    int64_t time_ns;
    uint64_t offset; /* of the info chunk that comes just before the state */
};

typedef VEC(struct seek_point) seek_index;

/* The payload of an index chunk. */
void seek_index_put(bytes *out, const seek_index *index);

/* Moves on to the last sound state from before `time_ns`, and gives the header of its chunk. If
 * there is none ahead, or the input cannot seek, that stays where it is and `state->kind` is 0. */
bool seek_index_skip(struct input *input, int64_t time_ns, ZSTD_DCtx *zstd, struct chunk *state,
                     struct error *error);
