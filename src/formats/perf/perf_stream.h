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

/* One file of records. */
struct perf_part {
    struct input input;
    uint64_t start, end; /* of its records; UINT64_MAX if they go on to the end of the file */
    size_t held;         /* the size of the records last handed out, which are still in the input */

    /* One zstd stream runs through all compressed records, and a record inside can span two. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool inflating;
    uint64_t inflated; /* bytes out of the present compressed record */
    bytes unpacked;
    size_t unpacked_used;

    uint64_t turn_start; /* the offset at which its turn began */
    int64_t reached_ns;  /* INT64_MAX once it has ended */
};

/* Zero it, set `part.input`, `name` and `header.source`, and start it. */
struct perf_stream {
    struct perf_part part; /* the one whose turn it is */
    const char *name;
    struct perf_header header;
    VEC(struct perf_part) others;
    bool is_cut;        /* records are missing from some point on */
    bool is_unflushed;  /* it is whole, but for the end of the last ring */
    const char *remark; /* for the end of the warning that it is cut off; or NULL */
};

/* Reads the header. */
bool perf_stream_start(struct perf_stream *stream, struct error *error);
/* Back to the first record. Not in pipe mode. */
bool perf_stream_rewind(struct perf_stream *stream, struct error *error);

/* Several files have no rounds, so each turn at one ends as a round does. This tells how far in
 * time that has got, and turns to the one that is furthest behind, whose time it returns. */
int64_t perf_stream_turn(struct perf_stream *stream, int64_t reached_ns);
/* Marks it as cut off, or as damaged, where it is now. */
void perf_stream_cut(struct perf_stream *stream, bool damaged);

/* The record's body holds until the next call. Damage ends the stream, and marks it truncated. */
bool perf_stream_next(struct perf_stream *stream, struct perf_record *record, struct error *error);
void perf_stream_free(struct perf_stream *stream);

/* The bytes of the next records, as far as they are at hand; the last may be incomplete. There are
 * none if the file is big-endian. */
struct cursor perf_stream_peek(const struct perf_stream *stream);

/* Moves on by whole records out of those. */
static inline void perf_stream_pass(struct perf_stream *stream, size_t size)
{
    *(stream->part.zstd ? &stream->part.unpacked_used : &stream->part.held) += size;
}
