#include "formats/recording/recording_writer.h"

#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/recording/columns.h"
#include "formats/recording/recording_info.h"
#include "formats/recording/seek_index.h"

#define CHUNK_NS (500 * MS)
/* No crash can cost a ring its last chunk, and longer ones are cheaper to compress. */
#define RING_CHUNK_NS (2 * SECOND)
#define CHUNK_MOST_EVENTS 131072
/* A ring is dropped from checkpoint to checkpoint, so it needs one after each such part of it. */
#define RING_PARTS 4
#define EVENT_BYTES 8 /* seldom more */
#define ZSTD_LEVEL 1

/* A checkpoint grows with the number of threads. It is written every second while that takes no
 * more than a fifth of the file, and every ten seconds regardless. */
#define CHECKPOINT_NS SECOND
#define CHECKPOINT_LATEST_NS (10 * SECOND)
#define CHECKPOINT_SHARE 5

struct recording_writer {
    int fd;
    struct chunk_ring *ring;        /* which takes the file's place, or NULL */
    int64_t chunk_ns, chunk_events; /* a chunk ends after either */
    const char *name;
    const struct source_info *info;
    ZSTD_CCtx *zstd;
    struct columns_encoder encoder;
    struct payload payload;
    bytes out;
    seek_index index;

    uint32_t sequence;
    unsigned sees; /* as last written, like the next */
    size_t sampled_count;
    bool started, in_window;
    int64_t bytes_written;
    int64_t checkpoint_ns, checkpoint_after_bytes;
};

struct recording_writer *recording_writer_create(const char *name, const struct source_info *info)
{
    struct recording_writer *writer = NEW(struct recording_writer);
    writer->fd = -1;
    writer->chunk_ns = CHUNK_NS;
    writer->chunk_events = CHUNK_MOST_EVENTS;
    writer->name = name;
    writer->info = info;
    writer->zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    chunk_put_file_header(&writer->out);
    return writer;
}

void recording_writer_destroy(struct recording_writer *writer)
{
    if (!writer)
        return;
    if (writer->fd >= 0)
        close(writer->fd);
    ZSTD_freeCCtx(writer->zstd);
    columns_encoder_free(&writer->encoder);
    vec_free(&writer->payload.data);
    vec_free(&writer->payload.part_ends);
    vec_free(&writer->out);
    vec_free(&writer->index);
    free(writer);
}

void recording_writer_start(struct recording_writer *writer, int fd)
{
    writer->fd = fd;
}

void recording_writer_divert(struct recording_writer *writer, struct chunk_ring *ring)
{
    writer->chunk_ns = max64(CHUNK_NS, min64(ring->span_ns / RING_PARTS, RING_CHUNK_NS));
    writer->chunk_events = min64(CHUNK_MOST_EVENTS, ring->most_size / RING_PARTS / EVENT_BYTES);
    writer->ring = ring;
    writer->out.count = 0; /* the ring writes the file's header itself */
}

static bool write_failed(const struct recording_writer *writer, struct error *error)
{
    return error_set(error, "cannot write %s: %s; %sfree some space or use another -o",
                     writer->name, strerror(errno),
                     writer->bytes_written ? "what it holds so far can be read; " : "");
}

static bool write_out(struct recording_writer *writer, enum chunk_kind last, struct error *error)
{
    if (writer->ring)
        chunk_ring_add(writer->ring, &writer->out, last == CHUNK_CHECKPOINT);
    else if (writer->fd < 0)
        return true;
    for (size_t done = 0; !writer->ring && done < writer->out.count;) {
        ssize_t wrote = write(writer->fd, writer->out.items + done, writer->out.count - done);
        if (wrote < 0 && errno != EINTR)
            return write_failed(writer, error);
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    writer->bytes_written += (int64_t)writer->out.count;
    writer->out.count = 0;
    return true;
}

/* Frames the payload as a chunk that ends where the encoder's next one starts. */
static bool put_chunk(struct recording_writer *writer, enum chunk_kind kind, int64_t start_ns,
                      struct error *error)
{
    struct chunk chunk = {(uint8_t)kind, CHUNK_ENCODING, writer->sequence, start_ns,
                          writer->encoder.start_ns};
    if (kind == CHUNK_STATE)
        chunk.encoding = SAVED_LAYOUT;
    /* A reader finds the end chunk by its size. */
    ZSTD_CCtx *zstd = kind == CHUNK_END ? NULL : writer->zstd;
    bool done = chunk_put(&writer->out, &chunk, &writer->payload, zstd, error);
    writer->payload.data.count = writer->payload.part_ends.count = 0;
    writer->sequence += kind == CHUNK_EVENTS;
    return done;
}

static bool put_info(struct recording_writer *writer, struct error *error)
{
    writer->sees = writer->info->sees;
    writer->sampled_count = writer->info->sampled_count;
    recording_info_put(&writer->payload.data, writer->info);
    return put_chunk(writer, CHUNK_INFO, writer->encoder.start_ns, error);
}

static bool put_columns(struct recording_writer *writer, enum chunk_kind kind, int64_t end_ns,
                        struct error *error)
{
    int64_t start_ns = writer->encoder.start_ns;
    columns_finish(&writer->encoder, &writer->payload, max64(end_ns, writer->encoder.last_ns));
    return put_chunk(writer, kind, start_ns, error);
}

bool recording_writer_add(struct recording_writer *writer, const struct batch *batch,
                          struct error *error)
{
    struct columns_encoder *encoder = &writer->encoder;
    if (!writer->started) {
        if (!batch->count)
            return true;
        encoder->start_ns = encoder->last_ns = writer->checkpoint_ns = batch->events[0].time_ns;
    }
    bool has_news =
        writer->sees != writer->info->sees || writer->sampled_count != writer->info->sampled_count;
    if ((!writer->started || has_news) && !put_info(writer, error))
        return false;
    writer->started = true;

    for (size_t i = 0; i < batch->count; i++) {
        columns_encode(encoder, &batch->events[i]);
        writer->in_window |= batch->events[i].kind == EVENT_WINDOW;
    }
    if (!batch->last && (int64_t)encoder->kinds.count < writer->chunk_events &&
        batch->watermark_ns - encoder->start_ns < writer->chunk_ns)
        return true;
    return put_columns(writer, CHUNK_EVENTS, batch->watermark_ns, error) &&
           write_out(writer, CHUNK_EVENTS, error);
}

static uint64_t next_offset(const struct recording_writer *writer)
{
    return (uint64_t)writer->bytes_written + writer->out.count;
}

int64_t recording_writer_between_chunks(const struct recording_writer *writer)
{
    return writer->in_window && !writer->encoder.kinds.count ? writer->encoder.start_ns : NO_VALUE;
}

void recording_writer_add_saved(struct recording_writer *writer, const struct event *event)
{
    columns_encode(&writer->encoder, event);
}

bool recording_writer_end_state(struct recording_writer *writer, struct error *error)
{
    int64_t time_ns = writer->encoder.start_ns;
    vec_push(&writer->index, (struct seek_point){time_ns, next_offset(writer)});
    return put_info(writer, error) && put_columns(writer, CHUNK_STATE, time_ns, error) &&
           write_out(writer, CHUNK_STATE, error);
}

int64_t recording_writer_checkpoint_due(const struct recording_writer *writer)
{
    int64_t now_ns = recording_writer_between_chunks(writer);
    if (now_ns == NO_VALUE)
        return NO_VALUE;
    int64_t wait_ns = writer->bytes_written >= writer->checkpoint_after_bytes
                          ? CHECKPOINT_NS
                          : CHECKPOINT_LATEST_NS;
    const struct chunk_ring *ring = writer->ring;
    bool is_due = (ring && (int64_t)ring->tail_size > ring->most_size / RING_PARTS) ||
                  now_ns - writer->checkpoint_ns >= wait_ns;
    return is_due ? now_ns : NO_VALUE;
}

bool recording_writer_checkpoint(struct recording_writer *writer, const event_list *state,
                                 struct error *error)
{
    writer->checkpoint_ns = writer->encoder.start_ns;
    vec_each (event, state)
        columns_encode(&writer->encoder, event);
    if (!put_info(writer, error) ||
        !put_columns(writer, CHUNK_CHECKPOINT, writer->checkpoint_ns, error))
        return false;
    writer->checkpoint_after_bytes =
        writer->bytes_written + CHECKPOINT_SHARE * (int64_t)writer->out.count;
    return write_out(writer, CHUNK_CHECKPOINT, error);
}

/* Leaves its offset as the payload of the end chunk. */
static bool put_index(struct recording_writer *writer, struct error *error)
{
    uint64_t offset = next_offset(writer);
    seek_index_put(&writer->payload.data, &writer->index);
    if (!put_chunk(writer, CHUNK_INDEX, writer->encoder.start_ns, error))
        return false;
    bytes_put_fixed(&writer->payload.data, offset, 8);
    return true;
}

bool recording_writer_finish(struct recording_writer *writer, struct error *error)
{
    if (!put_info(writer, error) || (writer->index.count && !put_index(writer, error)) ||
        !put_chunk(writer, CHUNK_END, writer->encoder.start_ns, error) ||
        !write_out(writer, CHUNK_END, error))
        return false;
    int fd = writer->fd;
    writer->fd = -1;
    return writer->ring || close(fd) == 0 || write_failed(writer, error);
}

int64_t recording_writer_bytes(const struct recording_writer *writer)
{
    return writer->bytes_written;
}

void recording_writer_keep_names(const struct recording_writer *writer, struct strpool *strings)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr): the encoder knows a name by its address */
    map_each (entry, &writer->encoder.string_numbers)
        strpool_keep(strings, (const char *)(uintptr_t)entry->key);
    /* NOLINTEND(performance-no-int-to-ptr) */
}
