/* The framing of a recording: a file header, then checksummed chunks. cpuwhy-trace(5) is the
 * specification. */
#pragma once

#include <zstd.h>

#include "formats/input.h"

#define RECORDING_VERSION 1
#define FILE_HEADER_BYTES 16
#define CHUNK_HEADER_BYTES 44
#define CHUNK_MAX_BYTES ((uint32_t)128 << 20)

enum chunk_kind {
    CHUNK_INFO = 1,
    CHUNK_EVENTS = 2,
    CHUNK_CHECKPOINT = 3,
    CHUNK_END = 4,
    CHUNK_STATE = 5,
    CHUNK_INDEX = 6,
};

/* The only encoding of each kind so far. A state's is its layout. */
#define CHUNK_ENCODING 1

struct chunk {
    uint8_t kind, encoding;
    uint32_t sequence; /* how many event chunks come before it */
    int64_t start_ns, end_ns;
};

/* A payload to write. Each part gets entropy tables of its own. */
struct payload {
    bytes data;
    VEC(size_t) part_ends;
};

/* Also true for a file that is cut inside its header, or damaged there. */
bool chunk_file_recognised(const uint8_t *data, size_t size);
void chunk_put_file_header(bytes *out);
/* The version, or 0 if the header is damaged. */
uint32_t chunk_file_version(const uint8_t *header);

/* Without `zstd` the payload is stored as it is. */
bool chunk_put(bytes *out, const struct chunk *chunk, const struct payload *payload,
               ZSTD_CCtx *zstd, struct error *error);

/* Reads only the header. Returns the chunk's size, or 0 if the header is damaged. */
size_t chunk_peek(const uint8_t *data, struct chunk *chunk);
/* For one that chunk_put made. */
void chunk_restamp(uint8_t *data, uint8_t kind, uint32_t sequence);

enum chunk_outcome {
    CHUNK_READ,
    CHUNK_DAMAGED, /* some bytes were skipped; read again */
    CHUNK_NONE,    /* the file ends here, or inside the chunk that starts here */
    CHUNK_FAILED,  /* see the error */
};

enum chunk_outcome chunk_read(struct input *input, struct chunk *chunk, bytes *payload,
                              ZSTD_DCtx *zstd, struct error *error);
