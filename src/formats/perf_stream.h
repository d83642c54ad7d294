/* The records of a perf.data file, one by one, with compression undone and the header's own records
 * taken out. They come in the order of the file, which is not that of time. */
#pragma once

#include <zstd.h>

#include "formats/perf_header.h"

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
    size_t held; /* the size of the record last handed out, which is still in the input */

    /* One zstd stream runs through all compressed records, and a record inside can span two. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool inflating;
    bytes unpacked;
    size_t unpacked_used;
};

/* The record's body holds until the next call. Damage ends the stream, and marks it truncated. */
bool perf_stream_next(struct perf_stream *stream, struct perf_record *record, struct error *error);
void perf_stream_free(struct perf_stream *stream);
