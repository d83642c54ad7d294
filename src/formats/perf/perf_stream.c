#include "formats/perf/perf_stream.h"

#include <inttypes.h>
#include <zstd_errors.h>

#include "base/util.h"
#include "formats/perf/perf_features.h"

#define TURN_BYTES ((uint64_t)256 * 1024)
#define UNPACK_BYTES ((size_t)256 * 1024)
/* A compressed record has at most 64 KiB, and the window is that of zstd's highest level. */
#define MAX_INFLATED_MIB 256
#define MAX_WINDOW_LOG 27

/* What the perf tool adds to the kernel's records: tools/lib/perf/include/perf/event.h. */
enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_ID_INDEX = 69,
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

void perf_stream_cut(struct perf_stream *stream, bool damaged)
{
    struct source *source = stream->header.source;
    if (stream->is_cut)
        return;
    source->info.truncated = stream->is_cut = true;
    source->info.damaged_parts += damaged;
    /* It matters more than any one record before it. */
    source->info.warning = NULL;
    source_warn(source, "%s is %s at byte %" PRIu64 "%s; this is what it holds before that%s",
                stream->part.input.name, damaged ? "damaged" : "cut off", stream->part.input.offset,
                stream->header.is_unfinished ? ", as when perf is killed" : "",
                stream->remark ? stream->remark : "");
}

static bool end_early(struct perf_stream *stream, struct perf_record *record, bool damaged)
{
    perf_stream_cut(stream, damaged);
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
                stream->part.input.name, stream->part.input.offset);
    return true;
}

/* A little at a time, because one record can unpack to a great size. INCOMPLETE if it went well. */
static enum framing inflate(struct perf_stream *stream, struct error *error)
{
    bytes *out = &stream->part.unpacked;
    vec_reserve(out, out->count - stream->part.unpacked_used + UNPACK_BYTES);
    out->count -= stream->part.unpacked_used;
    memmove(out->items, out->items + stream->part.unpacked_used, out->count);
    stream->part.unpacked_used = 0;
    if (!stream->part.zstd) {
        stream->part.zstd = ZSTD_createDStream();
        ZSTD_DCtx_setParameter(stream->part.zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    }

    ZSTD_outBuffer to = {out->items, out->capacity, out->count};
    size_t result = ZSTD_decompressStream(stream->part.zstd, &to, &stream->part.packed);
    stream->part.inflated += to.pos - out->count;
    out->count = to.pos;
    stream->part.inflating =
        stream->part.packed.pos < stream->part.packed.size || to.pos == to.size;

    const struct input *input = &stream->part.input;
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        perf_header_exceeds(input, input->offset, 1U << (MAX_WINDOW_LOG - 20),
                            "MiB for zstd's window", error);
    else if (stream->part.inflated > (uint64_t)MAX_INFLATED_MIB << 20)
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
        size_t left = stream->part.unpacked.count - stream->part.unpacked_used;
        enum framing framing =
            left ? frame(stream, stream->part.unpacked.items + stream->part.unpacked_used, left,
                         record, &size)
                 : INCOMPLETE;
        stream->part.unpacked_used += framing == FRAMED ? size : 0;
        if (framing != INCOMPLETE || !stream->part.inflating)
            return framing;
        framing = inflate(stream, error);
        if (framing != INCOMPLETE)
            return framing;
    }
}

static bool next_in_file(struct perf_stream *stream, struct perf_record *record,
                         struct error *error)
{
    struct input *input = &stream->part.input;
    input_skip(input, stream->part.held);
    stream->part.held = 0;
    *record = (struct perf_record){0};
    bool is_inside_record = stream->part.unpacked_used < stream->part.unpacked.count;
    if (input->offset >= stream->part.end)
        return !is_inside_record || end_unflushed(stream);
    if (stream->others.count && input->offset - stream->part.turn_start >= TURN_BYTES) {
        record->type = PERF_RECORD_FINISHED_ROUND;
        return true;
    }
    for (;;) {
        size_t size = 0;
        enum framing framing = frame(stream, input_data(input), input_left(input), record, &size);
        if (size > stream->part.end - input->offset)
            return end_early(stream, record, true);
        if (framing == FRAMED) {
            stream->part.held = size;
            return true;
        }
        if (framing == INCOMPLETE && input->ended && !input_left(input) &&
            stream->part.end == UINT64_MAX && !stream->header.is_unfinished && !input->is_cut &&
            !is_inside_record)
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
    struct input *input = &stream->part.input;
    uint64_t size = cursor_fixed(&record->body, record->type == RECORD_AUXTRACE ? 8 : 4);
    input_skip(input, stream->part.held);
    stream->part.held = 0;
    uint64_t start = input->offset;
    if (record->type == RECORD_TRACING_DATA) {
        if (size > (uint64_t)PERF_MAX_SECTION_MIB << 20)
            return perf_header_exceeds(input, start, PERF_MAX_SECTION_MIB, "MiB in a section",
                                       error);
        if (!input_fill(input, (size_t)size, error))
            return false;
        if (input_left(input) >= size)
            perf_features_add_tracing(
                &stream->header, start,
                (struct cursor){.at = input_data(input), .left = (size_t)size});
    }
    if (size > stream->part.end - start)
        return end_early(stream, record, true);
    return input_discard(input, size, error) &&
           (input->offset - start == size || end_early(stream, record, false));
}

static void start_inflating(struct perf_stream *stream, struct perf_record *record)
{
    struct cursor *body = &record->body;
    uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_fixed(body, 8) : body->left;
    const uint8_t *data = cursor_take(body, size);
    stream->part.packed = (ZSTD_inBuffer){data, data ? (size_t)size : 0, 0};
    stream->part.inflating = true;
    stream->part.inflated = 0;
}

static bool next_in_part(struct perf_stream *stream, struct perf_record *record,
                         struct error *error)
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
            if (!perf_header_add_attribute(&stream->header, &stream->part.input, record->body,
                                           error))
                return false;
        } else if (record->type == RECORD_ID_INDEX) {
            perf_features_add_id_index(&stream->header, record->body);
        } else if (record->type == RECORD_BUILD_ID) {
            perf_features_add_build_id(&stream->header, record->misc, record->body);
        } else if (record->type == RECORD_FEATURE) {
            uint64_t feature = cursor_fixed(&record->body, 8);
            perf_features_add(&stream->header, feature, record->body);
        } else if (record->type != RECORD_TRACING_DATA && record->type != RECORD_AUXTRACE) {
            return true;
        } else if (!take_trailing(stream, record, error)) {
            return false;
        }
        if (!record->type)
            return true;
    }
}

bool perf_stream_next(struct perf_stream *stream, struct perf_record *record, struct error *error)
{
    if (!next_in_part(stream, record, error))
        return false;
    if (!record->type) {
        stream->part.reached_ns = INT64_MAX;
        vec_each (other, &stream->others)
            record->type =
                other->reached_ns < INT64_MAX ? PERF_RECORD_FINISHED_ROUND : record->type;
    }
    return true;
}

int64_t perf_stream_turn(struct perf_stream *stream, int64_t reached_ns)
{
    struct perf_part *behind = &stream->part;
    behind->reached_ns = max64(behind->reached_ns, reached_ns);
    vec_each (other, &stream->others)
        behind = other->reached_ns < behind->reached_ns ? other : behind;
    struct perf_part next = *behind;
    *behind = stream->part;
    stream->part = next;
    stream->part.turn_start = next.input.offset;
    return next.reached_ns;
}

bool perf_stream_start(struct perf_stream *stream, struct error *error)
{
    if (!perf_header_read(&stream->header, &stream->part.input, error))
        return false;
    stream->part.start = stream->part.input.offset;
    stream->part.end = stream->header.data_end;
    return true;
}

static void free_unpacking(struct perf_part *part)
{
    ZSTD_freeDStream(part->zstd);
    vec_free(&part->unpacked);
}

static bool rewind_part(struct perf_part *part, struct error *error)
{
    free_unpacking(part);
    *part = (struct perf_part){part->input, part->start, part->end, .turn_start = part->start};
    return input_seek(&part->input, part->start, error);
}

bool perf_stream_rewind(struct perf_stream *stream, struct error *error)
{
    stream->is_cut = stream->is_unflushed = false;
    vec_each (other, &stream->others)
        if (!rewind_part(other, error))
            return false;
    return rewind_part(&stream->part, error);
}

struct cursor perf_stream_peek(const struct perf_stream *stream)
{
    const struct input *input = &stream->part.input;
    uint64_t offset = input->offset + stream->part.held, end = stream->part.end;
    size_t left = input_left(input) - stream->part.held;
    if (stream->header.big_endian || offset >= end)
        return (struct cursor){0};
    if (stream->part.zstd)
        return (struct cursor){stream->part.unpacked.items + stream->part.unpacked_used,
                               stream->part.unpacked.count - stream->part.unpacked_used};
    return (struct cursor){input_data(input) + stream->part.held,
                           left < end - offset ? left : (size_t)(end - offset)};
}

void perf_stream_free(struct perf_stream *stream)
{
    vec_push(&stream->others, stream->part);
    vec_each (part, &stream->others) {
        input_close(&part->input);
        free_unpacking(part);
    }
    vec_free(&stream->others);
    perf_header_free(&stream->header);
}
