#include "formats/recording/chunk_ring.h"

#include "base/memory.h"
#include "base/util.h"
#include "formats/recording/columns.h"

#define LABEL_KEY "saved_as="

void chunk_ring_add(struct chunk_ring *ring, const bytes *chunks, bool is_checkpoint)
{
    struct chunk first;
    chunk_peek(chunks->items, &first);
    uint8_t *data = memcpy(memory_resize(NULL, chunks->count, 1), chunks->items, chunks->count);
    vec_push(&ring->blocks,
             (struct ring_block){data, chunks->count, first.start_ns, is_checkpoint});
    ring->size += chunks->count;
    ring->tail_size = is_checkpoint ? 0 : ring->tail_size + chunks->count;
}

void chunk_ring_free(struct chunk_ring *ring)
{
    vec_each (block, &ring->blocks)
        free(block->data);
    vec_free(&ring->blocks);
}

int64_t chunk_ring_start_ns(const struct chunk_ring *ring)
{
    return ring->blocks.count ? ring->blocks.items[0].start_ns : NO_VALUE;
}

/* 0 if there is none. */
static size_t next_checkpoint(const struct chunk_ring *ring)
{
    for (size_t i = 1; i < ring->blocks.count; i++)
        if (ring->blocks.items[i].is_checkpoint)
            return i;
    return 0;
}

int64_t chunk_ring_next_start_ns(const struct chunk_ring *ring)
{
    size_t next = next_checkpoint(ring);
    return next ? ring->blocks.items[next].start_ns : NO_VALUE;
}

void chunk_ring_drop(struct chunk_ring *ring)
{
    struct ring_block *blocks = ring->blocks.items;
    size_t count = next_checkpoint(ring);
    for (size_t i = 0; i < count; i++) {
        ring->size -= blocks[i].size;
        free(blocks[i].data);
    }
    ring->blocks.count -= count;
    memmove(blocks, blocks + count, ring->blocks.count * sizeof(*blocks));
}

/* Frees the payload. */
static bool put_chunk(bytes *out, const struct chunk *chunk, struct payload *payload,
                      struct error *error)
{
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    bool done = chunk_put(out, chunk, payload, zstd, error);
    ZSTD_freeCCtx(zstd);
    vec_free(&payload->data);
    vec_free(&payload->part_ends);
    return done;
}

static bool put_label(bytes *out, const char *label, int64_t time_ns, struct error *error)
{
    struct payload payload = {0};
    bytes_put(&payload.data, LABEL_KEY, strlen(LABEL_KEY));
    bytes_put(&payload.data, label, strlen(label) + 1);
    return put_chunk(out, &(struct chunk){CHUNK_INFO, CHUNK_ENCODING, 0, time_ns, time_ns},
                     &payload, error);
}

static bool put_window(bytes *out, uint32_t sequence, int64_t time_ns, struct error *error)
{
    struct payload payload = {0};
    AUTO_FREE struct columns_encoder *encoder = NEW(struct columns_encoder);
    encoder->start_ns = encoder->last_ns = time_ns;
    columns_encode(encoder, &(struct event){.time_ns = time_ns, .kind = EVENT_WINDOW});
    columns_finish(encoder, &payload, time_ns);
    columns_encoder_free(encoder);
    return put_chunk(out, &(struct chunk){CHUNK_EVENTS, CHUNK_ENCODING, sequence, time_ns, time_ns},
                     &payload, error);
}

/* A reader skips a checkpoint unless something is damaged. So the one that the file starts with
 * becomes plain events, and the window opens after them, as it does after a live task snapshot. */
static bool put_block(bytes *out, const struct ring_block *block, bool is_first, uint32_t *sequence,
                      struct error *error)
{
    size_t at = out->count;
    bytes_put(out, block->data, block->size);
    while (at < out->count) {
        struct chunk chunk;
        size_t size = chunk_peek(out->items + at, &chunk);
        uint8_t kind = is_first && chunk.kind == CHUNK_CHECKPOINT ? CHUNK_EVENTS : chunk.kind;
        chunk_restamp(out->items + at, kind, *sequence);
        *sequence += kind == CHUNK_EVENTS;
        at += size;
    }
    return !is_first || !block->is_checkpoint ||
           put_window(out, (*sequence)++, block->start_ns, error);
}

bool chunk_ring_write(const struct chunk_ring *ring, const char *label, FILE *out,
                      struct error *error)
{
    bytes part = {0};
    uint32_t sequence = 0;
    chunk_put_file_header(&part);
    bool done = put_label(&part, label, chunk_ring_start_ns(ring), error);
    for (size_t i = 0; done && i < ring->blocks.count; i++) {
        done = put_block(&part, &ring->blocks.items[i], i == 0, &sequence, error);
        fwrite(part.items, 1, part.count, out);
        part.count = 0;
    }
    vec_free(&part);
    return done;
}

static bool read_first_chunk(struct input *input, bytes *payload)
{
    struct error ignored;
    struct chunk chunk;
    if (!input_fill(input, FILE_HEADER_BYTES, &ignored) || input_left(input) < FILE_HEADER_BYTES ||
        !chunk_file_version(input_data(input)))
        return false;
    input_skip(input, FILE_HEADER_BYTES);
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    bool found = chunk_read(input, &chunk, payload, zstd, &ignored) == CHUNK_READ;
    ZSTD_freeDCtx(zstd);
    return found && chunk.kind == CHUNK_INFO;
}

bool chunk_ring_has_label(const char *path, const char *label)
{
    struct error ignored;
    struct input input;
    if (!input_open(&input, path, &ignored))
        return false;
    bytes payload = {0};
    AUTO_FREE char *entry = memory_printf(LABEL_KEY "%s", label);
    bool has = read_first_chunk(&input, &payload) && payload.count == strlen(entry) + 1 &&
               memcmp(payload.items, entry, payload.count) == 0;
    vec_free(&payload);
    input_close(&input);
    return has;
}
