/* The records of a perf.data file, one by one, with compression undone and the header's own records
 * taken out. They come in the order of the file, which is not that of time. */
#pragma once

#include <zstd.h>

#include "formats/perf/perf_header.h"

#define PERF_RECORD_HEADER_BYTES 8
#define PERF_RECORD_FIRST_OF_TOOL 64
#define PERF_RECORD_FINISHED_ROUND 68

struct perf_record {
    uint32_t type; /* 0 at the end */
    uint16_t misc;
    struct cursor body;
};

/* A zeroed one, with `input` and `header.source` set, is ready. */
struct perf_stream {
    struct input input;
    struct perf_header header;
    size_t held; /* the size of the records last handed out, which are still in the input */

    /* One zstd stream runs through all compressed records, and a record inside can span two. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool inflating;
    bool is_unflushed; /* it is whole, but for the end of the last ring */
    uint64_t inflated; /* bytes out of the present compressed record */
    bytes unpacked;
    size_t unpacked_used;
};

/* The record's body holds until the next call. Damage ends the stream, and marks it truncated. */
bool perf_stream_next(struct perf_stream *stream, struct perf_record *record, struct error *error);
void perf_stream_free(struct perf_stream *stream);

/* The bytes of the next records, as far as they are at hand; the last may be incomplete. There are
 * none if the file is big-endian. */
struct cursor perf_stream_peek(const struct perf_stream *stream);

/* Moves on by whole records out of those. */
static inline void perf_stream_pass(struct perf_stream *stream, size_t size)
{
    *(stream->zstd ? &stream->unpacked_used : &stream->held) += size;
}
