/* The pages of one CPU in a trace.dat, and the records in them, as kernel/trace/ring_buffer.c lays
 * them out. libtraceevent's kbuffer would trust the sizes in a page. */
#pragma once

#include "base/util.h"
#include "formats/trace_dat/trace_dat_file.h"

struct dat_record {
    const uint8_t *data;
    size_t size;
    int64_t time_ns;
    uint64_t offset; /* in the file; if it is compressed, of its chunk */
};

/* A zeroed one, with the first three set, is ready. */
struct dat_pages {
    const struct dat_file *file;
    const struct dat_buffer *buffer;
    struct dat_extent extent;

    uint64_t at, next; /* offsets of what is in `room`, and of what follows; 0 at first */
    uint64_t chunks, stated_chunks;
    bytes room;
    struct cursor unread; /* of `room` */

    /* Of the latest page. */
    VEC(struct dat_record) records;
    uint64_t offset;
    int64_t missed; /* events before it: 0 if the kernel did not count them, and -1 if none */
};

enum dat_page { DAT_PAGE_READ, DAT_PAGE_DAMAGED, DAT_PAGE_NONE };

/* A damaged one has no records, and takes the rest of its chunk with it. Of one that is cut off, it
 * gives those that are whole. */
enum dat_page dat_pages_next(struct dat_pages *pages);
void dat_pages_free(struct dat_pages *pages);
