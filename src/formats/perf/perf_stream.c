#include "formats/perf/perf_stream.h"

#include <inttypes.h>
#include <zstd_errors.h>

#define UNPACK_BYTES ((size_t)256 * 1024)
/* A compressed record has at most 64 KiB, and the window is that of zstd's highest level. */
#define MAX_INFLATED_MIB 256
#define MAX_WINDOW_LOG 27

/* What the perf tool adds to the kernel's records: tools/lib/perf/include/perf/event.h. */
enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum framing { FRAMED, INCOMPLETE, BROKEN, REFUSED };

static inline enum framing frame(const struct perf_stream *stream, const uint8_t *data, size_t left,
                                 struct perf_record *record, size_t *size)
{
    bool big_endian = stream->header.big_endian;
    *size = PERF_RECORD_HEADER_BYTES;
    if (left < PERF_RECORD_HEADER_BYTES)
        return INCOMPLETE;
    record->type = (uint32_t)load_fixed(data, 4, big_endian);
    record->misc = (uint16_t)load_fixed(data + 4, 2, big_endian);
    *size = (size_t)load_fixed(data + 6, 2, big_endian);
    if (*size < PERF_RECORD_HEADER_BYTES || record->type == 0)
        return BROKEN;
    record->body = (struct cursor){data + PERF_RECORD_HEADER_BYTES,
                                   *size - PERF_RECORD_HEADER_BYTES, .big_endian = big_endian};
    return *size <= left ? FRAMED : INCOMPLETE;
}

static bool end_early(struct perf_stream *stream, struct perf_record *record, bool damaged)
{
    struct source *source = stream->header.source;
    source->info.truncated = true;
    source->info.damaged_parts += damaged;
    source_warn(source, "%s is %s at byte %" PRIu64 "; this is what it holds before that",
                stream->input.name, damaged ? "damaged" : "cut off", stream->input.offset);
    record->type = 0;
    return true;
}

/* perf writes no more of a ring than fits in its last compressed record, and the rest only with the
 * next ring's. So the last ring of a file may lack its end. */
static bool end_unflushed(struct perf_stream *stream)
{
    stream->header.source->info.truncated = stream->is_unflushed = true;
    source_warn(stream->header.source,
                "%s lacks its last events, at byte %" PRIu64
                ", which `perf record -z` can leave unwritten; this is "
                "what it holds before them",
                stream->input.name, stream->input.offset);
    return true;
}

/* A little at a time, because one record can unpack to a great size. INCOMPLETE if it went well. */
static enum framing inflate(struct perf_stream *stream, struct error *error)
{
    bytes *out = &stream->unpacked;
    vec_reserve(out, out->count - stream->unpacked_used + UNPACK_BYTES);
    out->count -= stream->unpacked_used;
    memmove(out->items, out->items + stream->unpacked_used, out->count);
    stream->unpacked_used = 0;
    if (!stream->zstd) {
        stream->zstd = ZSTD_createDStream();
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    }

    ZSTD_outBuffer to = {out->items, out->capacity, out->count};
    size_t result = ZSTD_decompressStream(stream->zstd, &to, &stream->packed);
    stream->inflated += to.pos - out->count;
    out->count = to.pos;
    stream->inflating = stream->packed.pos < stream->packed.size || to.pos == to.size;

    const struct input *input = &stream->input;
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        perf_header_exceeds(input, input->offset, 1U << (MAX_WINDOW_LOG - 20),
                            "MiB for zstd's window", error);
    else if (stream->inflated > (uint64_t)MAX_INFLATED_MIB << 20)
        perf_header_exceeds(input, input->offset, MAX_INFLATED_MIB, "MiB in a decompressed record",
                            error);
    else
        return ZSTD_isError(result) ? BROKEN : INCOMPLETE;
    return REFUSED;
}

static enum framing next_unpacked(struct perf_stream *stream, struct perf_record *record,
                                  struct error *error)
{
    for (;;) {
        size_t size = 0;
        size_t left = stream->unpacked.count - stream->unpacked_used;
        enum framing framing = left ? frame(stream, stream->unpacked.items + stream->unpacked_used,
                                            left, record, &size)
                                    : INCOMPLETE;
        stream->unpacked_used += framing == FRAMED ? size : 0;
        if (framing != INCOMPLETE || !stream->inflating)
            return framing;
        framing = inflate(stream, error);
        if (framing != INCOMPLETE)
            return framing;
    }
}

static bool next_in_file(struct perf_stream *stream, struct perf_record *record,
                         struct error *error)
{
    struct input *input = &stream->input;
    input_skip(input, stream->held);
    stream->held = 0;
    *record = (struct perf_record){0};
    bool is_inside_record = stream->unpacked_used < stream->unpacked.count;
    if (input->offset >= stream->header.data_end)
        return !is_inside_record || end_unflushed(stream);
    for (;;) {
        size_t size = 0;
        enum framing framing = frame(stream, input_data(input), input_left(input), record, &size);
        if (size > stream->header.data_end - input->offset)
            return end_early(stream, record, true);
        if (framing == FRAMED) {
            stream->held = size;
            return true;
        }
        if (framing == INCOMPLETE && input->ended && !input_left(input) &&
            stream->header.pipe_mode && !input->is_cut && !is_inside_record)
            return true;
        if (framing == BROKEN || input->ended)
            return end_early(stream, record, framing == BROKEN);
        if (!input_fill(input, size, error))
            return false;
    }
}

/* These two records are followed by data that their size leaves out. Without all of it, the record
 * becomes the end. */
static bool take_trailing(struct perf_stream *stream, struct perf_record *record,
                          struct error *error)
{
    struct input *input = &stream->input;
    uint64_t size = cursor_fixed(&record->body, record->type == RECORD_AUXTRACE ? 8 : 4);
    input_skip(input, stream->held);
    stream->held = 0;
    uint64_t start = input->offset;
    if (record->type == RECORD_TRACING_DATA) {
        if (size > (uint64_t)PERF_MAX_SECTION_MIB << 20)
            return perf_header_exceeds(input, start, PERF_MAX_SECTION_MIB, "MiB in a section",
                                       error);
        if (!input_fill(input, (size_t)size, error))
            return false;
        if (input_left(input) >= size)
            perf_header_add_tracing(&stream->header, start,
                                    (struct cursor){.at = input_data(input), .left = (size_t)size});
    }
    if (size > stream->header.data_end - start)
        return end_early(stream, record, true);
    return input_discard(input, size, error) &&
           (input->offset - start == size || end_early(stream, record, false));
}

static void start_inflating(struct perf_stream *stream, struct perf_record *record)
{
    struct cursor *body = &record->body;
    uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_fixed(body, 8) : body->left;
    const uint8_t *data = cursor_take(body, size);
    stream->packed = (ZSTD_inBuffer){data, data ? (size_t)size : 0, 0};
    stream->inflating = true;
    stream->inflated = 0;
}

bool perf_stream_next(struct perf_stream *stream, struct perf_record *record, struct error *error)
{
    for (;;) {
        enum framing framing = next_unpacked(stream, record, error);
        if (framing != INCOMPLETE)
            return framing == FRAMED || (framing == BROKEN && end_early(stream, record, true));
        if (!next_in_file(stream, record, error))
            return false;

        if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
            start_inflating(stream, record);
        } else if (record->type == RECORD_ATTR) {
            if (!perf_header_add_attribute(&stream->header, &stream->input, record->body, error))
                return false;
        } else if (record->type == RECORD_BUILD_ID) {
            perf_header_add_build_id(&stream->header, record->misc, record->body);
        } else if (record->type == RECORD_FEATURE) {
            uint64_t feature = cursor_fixed(&record->body, 8);
            perf_header_add_feature(&stream->header, feature, record->body);
        } else if (record->type != RECORD_TRACING_DATA && record->type != RECORD_AUXTRACE) {
            return true;
        } else if (!take_trailing(stream, record, error)) {
            return false;
        }
        if (!record->type)
            return true;
    }
}

struct cursor perf_stream_peek(const struct perf_stream *stream)
{
    const struct input *input = &stream->input;
    uint64_t offset = input->offset + stream->held, end = stream->header.data_end;
    size_t left = input_left(input) - stream->held;
    if (stream->header.big_endian || offset >= end)
        return (struct cursor){0};
    if (stream->zstd)
        return (struct cursor){stream->unpacked.items + stream->unpacked_used,
                               stream->unpacked.count - stream->unpacked_used};
    return (struct cursor){input_data(input) + stream->held,
                           left < end - offset ? left : (size_t)(end - offset)};
}

void perf_stream_free(struct perf_stream *stream)
{
    input_close(&stream->input);
    perf_header_free(&stream->header);
    ZSTD_freeDStream(stream->zstd);
    vec_free(&stream->unpacked);
}
