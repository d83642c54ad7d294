/* The last seconds of a recording, as its compressed chunks. It always starts at the start of the
 * trace or at a checkpoint, so what it holds can be written out as a whole recording. */
#pragma once

#include <stdio.h>

#include "formats/recording/chunk.h"

/* What the writer put out at once. */
struct ring_block {
    uint8_t *data;
    size_t size;
    int64_t start_ns;
    bool is_checkpoint;
};

/* Zero it, then set the first two members. They tell the writer how fine to cut; the ring's owner
 * does the dropping. */
struct chunk_ring {
    int64_t span_ns, most_size;
    VEC(struct ring_block) blocks;
    size_t size;
    size_t tail_size; /* since the last checkpoint */
};

void chunk_ring_add(struct chunk_ring *ring, const bytes *chunks, bool is_checkpoint);
void chunk_ring_free(struct chunk_ring *ring);

/* NO_VALUE if it is empty. */
int64_t chunk_ring_start_ns(const struct chunk_ring *ring);
/* Where it would start after a drop; NO_VALUE if it has no later checkpoint. */
int64_t chunk_ring_next_start_ns(const struct chunk_ring *ring);
/* Drops all before that. */
void chunk_ring_drop(struct chunk_ring *ring);

/* The ring must end with an end chunk. `label` goes in the file, for chunk_ring_has_label. */
bool chunk_ring_write(const struct chunk_ring *ring, const char *label, FILE *out,
                      struct error *error);
bool chunk_ring_has_label(const char *path, const char *label);
