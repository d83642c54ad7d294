#include "formats/recording/chunk.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/util.h"
#include "event/event.h"

#define FILE_MAGIC "\211CPUWHY\n"
#define FILE_MAGIC_BYTES 8
#define MARKER "\307WHY"
#define MARKER_BYTES 4
/* Below this, new entropy tables cost more than they save. */
#define OWN_BLOCK_BYTES 512

enum compression { COMPRESSION_NONE = 0, COMPRESSION_ZSTD = 1 };

struct framing {
    uint8_t compression;
    uint32_t stored_bytes, raw_bytes, checksum;
};

static uint32_t checksum(const uint8_t *data, size_t size)
{
    return (uint32_t)crc32_z(0, data, size);
}

/* Headers end in the checksum of all that comes before it. */
static void seal(bytes *out, size_t size)
{
    bytes_put_fixed(out, checksum(out->items + out->count - (size - 4), size - 4), 4);
}

static bool is_sealed(const uint8_t *header, size_t size)
{
    struct cursor cursor = {.at = header + size - 4, .left = 4};
    return cursor_fixed(&cursor, 4) == checksum(header, size - 4);
}

bool chunk_file_recognised(const uint8_t *data, size_t size)
{
    if (size && memcmp(data, FILE_MAGIC, (size_t)min64((int64_t)size, FILE_MAGIC_BYTES)) == 0)
        return true;
    return size >= FILE_HEADER_BYTES + CHUNK_HEADER_BYTES &&
           memcmp(data + FILE_HEADER_BYTES, MARKER, MARKER_BYTES) == 0 &&
           is_sealed(data + FILE_HEADER_BYTES, CHUNK_HEADER_BYTES);
}

void chunk_put_file_header(bytes *out)
{
    bytes_put(out, FILE_MAGIC, FILE_MAGIC_BYTES);
    bytes_put_fixed(out, RECORDING_VERSION, 4);
    seal(out, FILE_HEADER_BYTES);
}

uint32_t chunk_file_version(const uint8_t *header)
{
    struct cursor cursor = {.at = header + FILE_MAGIC_BYTES, .left = 4};
    return is_sealed(header, FILE_HEADER_BYTES) ? (uint32_t)cursor_fixed(&cursor, 4) : 0;
}

static bool compress_part(ZSTD_CCtx *zstd, ZSTD_inBuffer *in, ZSTD_EndDirective directive,
                          bytes *out, struct error *error)
{
    for (size_t pending = 1; pending;) {
        vec_reserve(out, out->count + ZSTD_CStreamOutSize());
        ZSTD_outBuffer to = {out->items, out->capacity, out->count};
        pending = ZSTD_compressStream2(zstd, &to, in, directive);
        if (ZSTD_isError(pending))
            return error_set(error, "cannot compress the recording: %s",
                             ZSTD_getErrorName(pending));
        out->count = to.pos;
    }
    return true;
}

static bool compress_payload(ZSTD_CCtx *zstd, const struct payload *payload, bytes *out,
                             struct error *error)
{
    ZSTD_inBuffer in = {.src = payload->data.items};
    ZSTD_CCtx_setPledgedSrcSize(zstd, payload->data.count);
    vec_each (end, &payload->part_ends) {
        in.size = *end;
        if (in.size - in.pos >= OWN_BLOCK_BYTES &&
            !compress_part(zstd, &in, ZSTD_e_flush, out, error))
            return false;
    }
    in.size = payload->data.count;
    return compress_part(zstd, &in, ZSTD_e_end, out, error);
}

bool chunk_put(bytes *out, const struct chunk *chunk, const struct payload *payload,
               ZSTD_CCtx *zstd, struct error *error)
{
    if (payload->data.count > CHUNK_MAX_BYTES)
        return error_set(error, "a chunk would exceed the format's limit of %u MiB",
                         CHUNK_MAX_BYTES >> 20);
    bytes stored = {0};
    if (!zstd)
        bytes_put(&stored, payload->data.items, payload->data.count);
    bool done = !zstd || compress_payload(zstd, payload, &stored, error);
    if (done) {
        const uint8_t codes[] = {chunk->kind, chunk->encoding,
                                 zstd ? COMPRESSION_ZSTD : COMPRESSION_NONE, 0};
        bytes_put(out, MARKER, MARKER_BYTES);
        bytes_put(out, codes, sizeof(codes));
        bytes_put_fixed(out, chunk->sequence, 4);
        bytes_put_fixed(out, stored.count, 4);
        bytes_put_fixed(out, payload->data.count, 4);
        bytes_put_fixed(out, (uint64_t)chunk->start_ns, 8);
        bytes_put_fixed(out, (uint64_t)chunk->end_ns, 8);
        bytes_put_fixed(out, checksum(stored.items, stored.count), 4);
        seal(out, CHUNK_HEADER_BYTES);
        bytes_put(out, stored.items, stored.count);
    }
    vec_free(&stored);
    return done;
}

static bool parse_header(const uint8_t *header, struct chunk *chunk, struct framing *frame)
{
    if (memcmp(header, MARKER, MARKER_BYTES) != 0 || !is_sealed(header, CHUNK_HEADER_BYTES))
        return false;
    struct cursor cursor = {.at = header + MARKER_BYTES, .left = CHUNK_HEADER_BYTES - MARKER_BYTES};
    chunk->kind = (uint8_t)cursor_fixed(&cursor, 1);
    chunk->encoding = (uint8_t)cursor_fixed(&cursor, 1);
    frame->compression = (uint8_t)cursor_fixed(&cursor, 1);
    cursor_take(&cursor, 1);
    chunk->sequence = (uint32_t)cursor_fixed(&cursor, 4);
    frame->stored_bytes = (uint32_t)cursor_fixed(&cursor, 4);
    frame->raw_bytes = (uint32_t)cursor_fixed(&cursor, 4);
    chunk->start_ns = (int64_t)cursor_fixed(&cursor, 8);
    chunk->end_ns = (int64_t)cursor_fixed(&cursor, 8);
    frame->checksum = (uint32_t)cursor_fixed(&cursor, 4);
    return chunk->start_ns >= 0 && chunk->start_ns <= chunk->end_ns &&
           chunk->end_ns <= EVENT_MAX_TIME_NS;
}

size_t chunk_peek(const uint8_t *data, struct chunk *chunk)
{
    struct framing frame = {0};
    bool is_valid = parse_header(data, chunk, &frame) && frame.stored_bytes <= CHUNK_MAX_BYTES;
    return is_valid ? CHUNK_HEADER_BYTES + (size_t)frame.stored_bytes : 0;
}

void chunk_restamp(uint8_t *data, uint8_t kind, uint32_t sequence)
{
    /* It has room for just what is put in it, so it writes in place. */
    bytes header = {data, MARKER_BYTES + 4, CHUNK_HEADER_BYTES};
    data[MARKER_BYTES] = kind;
    bytes_put_fixed(&header, sequence, 4);
    header.count = CHUNK_HEADER_BYTES - 4;
    seal(&header, CHUNK_HEADER_BYTES);
}

/* Skips to the next byte that could start a chunk. */
static enum chunk_outcome skip_damage(struct input *input)
{
    const uint8_t *data = input_data(input);
    const uint8_t *next = memchr(data + 1, MARKER[0], input_left(input) - 1);
    input_skip(input, next ? (size_t)(next - data) : input_left(input));
    return CHUNK_DAMAGED;
}

static bool unpack(const struct framing *frame, const uint8_t *stored, bytes *payload,
                   ZSTD_DCtx *zstd)
{
    payload->count = 0;
    vec_reserve(payload, (size_t)frame->raw_bytes + 1);
    if (frame->compression == COMPRESSION_NONE)
        bytes_put(payload, stored, frame->stored_bytes);
    else if (ZSTD_decompressDCtx(zstd, payload->items, frame->raw_bytes, stored,
                                 frame->stored_bytes) == frame->raw_bytes)
        payload->count = frame->raw_bytes;
    return payload->count == frame->raw_bytes;
}

enum chunk_outcome chunk_read(struct input *input, struct chunk *chunk, bytes *payload,
                              ZSTD_DCtx *zstd, struct error *error)
{
    struct framing frame;
    if (!input_fill(input, CHUNK_HEADER_BYTES, error))
        return CHUNK_FAILED;
    if (input_left(input) < CHUNK_HEADER_BYTES)
        return CHUNK_NONE;
    if (!parse_header(input_data(input), chunk, &frame))
        return skip_damage(input);
    if (frame.stored_bytes > CHUNK_MAX_BYTES || frame.raw_bytes > CHUNK_MAX_BYTES) {
        error_set(error, "%s: the chunk at byte %" PRIu64 " exceeds the format's limit of %u MiB",
                  input->name, input->offset, CHUNK_MAX_BYTES >> 20);
        return CHUNK_FAILED;
    }

    size_t size = CHUNK_HEADER_BYTES + (size_t)frame.stored_bytes;
    if (!input_fill(input, size, error))
        return CHUNK_FAILED;
    if (input_left(input) < size)
        return CHUNK_NONE;
    const uint8_t *stored = input_data(input) + CHUNK_HEADER_BYTES;
    if (checksum(stored, frame.stored_bytes) != frame.checksum)
        return skip_damage(input);
    if (frame.compression > COMPRESSION_ZSTD)
        chunk->encoding = 0; /* as foreign as an encoding that we do not know */
    else if (!unpack(&frame, stored, payload, zstd))
        return skip_damage(input);
    input_skip(input, size);
    return CHUNK_READ;
}
