/* One CPU's tracepoints from a file without checksums, a page, a compressed chunk of pages or a
 * packet at a time. Their times are relative to each other, so that one damaged time may shift the
 * rest of its block. A block is therefore believed only once the two after it have been read. */
#pragma once

#include "formats/time_check.h"
#include "tracepoint/tracepoint.h"

#define STREAM_BLOCKS 3
/* Some releases of LTTng read the clock for a packet's end before that for its last event. */
#define STREAM_PACKET_SLACK_NS (10 * MS)

/* All but the first and the last are a TRACEPOINT_LOSS, whose time only gives its turn. */
enum entry_role {
    ENTRY_EVENT,
    ENTRY_LOSS,   /* of which the tracer tells */
    ENTRY_EDGE,   /* the stream's start or end, which is a loss if events lie on both sides */
    ENTRY_DAMAGE, /* or a cut */
    ENTRY_DROPPED,
};

struct entry {
    struct tracepoint point; /* its texts are interned */
    int64_t place;           /* for messages */
    enum entry_role role;
    bool begins_page; /* the step to its time is not stored, so a damaged page can have any */
};

struct block {
    VEC(struct entry) entries;
    const char *name;         /* of its file */
    int64_t begin_ns, end_ns; /* what a packet says of itself; or 0 */
    int64_t limit_ns;         /* when the whole stream is known to have ended; or 0 */
    size_t events;            /* how many entries are; these times are of the first and last */
    int64_t first_ns, last_ns;
};

/* Adds the next page's or packet's entries, and returns false if no more will come. */
typedef bool stream_reader(void *reader, struct block *block);

/* A zeroed one, with the first four set, is ready. */
struct stream {
    struct source *source; /* for warnings */
    const char *unit;      /* of an entry's place, such as "near byte" */
    stream_reader *read;
    void *reader;

    struct block blocks[STREAM_BLOCKS]; /* only the first has been judged */
    size_t at;                          /* in that */
    int64_t turns;                      /* how many have been the first */
    bool has_ended, is_only_one;
    struct time_check check;
    int64_t longest_step_ns; /* inside any page */
};

/* Unless the CPU is -1, for not known. */
void block_add_loss(struct block *block, enum entry_role role, int32_t cpu, int64_t time_ns,
                    int64_t count);

/* The entry at `at`, after moving on to the next block if need be; or NULL at the end. */
struct entry *stream_peek(struct stream *stream);
/* Takes the first block's events from this one on for damage. */
void stream_drop_rest(struct stream *stream, size_t from);
void stream_free(struct stream *stream);
