#include "formats/recording/recording_reader.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/recording/columns.h"
#include "formats/recording/recording_info.h"
#include "formats/recording/seek_index.h"

/* A small batch stays in the cache and takes few pages. The first tells a heading the CPUs. */
#define BATCH_EVENTS ((size_t)2048)
#define FIRST_BATCH_EVENTS 8192

struct reader {
    struct source source;
    struct input input;
    ZSTD_DCtx *zstd;
    bytes payload;
    struct columns_decoder decoder;
    event_list batch;

    uint64_t chunk_offset, fault_offset; /* the first fault's */
    uint32_t sequence;                   /* of the event chunk that must come next */
    int64_t time_ns;                     /* how far the events have come */
    bool has_info, in_window;
    bool in_damage;   /* the bytes before this were unreadable too */
    bool lost;        /* events are missing, and we wait for a checkpoint */
    bool wants_state; /* it has skipped ahead to one */
    bool ended;
};

static void note_damage(struct reader *reader)
{
    if (!reader->source.info.damaged_parts)
        reader->fault_offset = reader->chunk_offset;
    reader->source.info.truncated = true;
    reader->source.info.damaged_parts += !reader->in_damage;
    reader->in_damage = true;
    source_warn(&reader->source,
                "%s is damaged at byte %" PRIu64 "; any time that this hides counts as unknown",
                reader->input.name, reader->chunk_offset);
}

static void lose_track(struct reader *reader)
{
    note_damage(reader);
    if (!reader->lost)
        vec_push(&reader->batch,
                 (struct event){.time_ns = reader->time_ns, .kind = EVENT_GAP, .flags = GAP_ALL});
    reader->lost = true;
}

static bool read_file_header(struct reader *reader, struct error *error)
{
    struct input *input = &reader->input;
    if (input_left(input) < FILE_HEADER_BYTES)
        return error_set(
            error,
            "%s is cut off at byte %zu, inside its header, and holds no events; record it again",
            input->name, input_left(input));
    uint32_t version = chunk_file_version(input_data(input));
    if (version > RECORDING_VERSION)
        return error_set(
            error,
            "%s is a recording of version %u, and this cpuwhy reads up to %d; use a newer cpuwhy",
            input->name, version, RECORDING_VERSION);
    if (version)
        reader->source.info.version = version;
    else
        note_damage(reader);
    input_skip(input, FILE_HEADER_BYTES);
    return true;
}

static void start_decoding(struct reader *reader, const struct chunk *chunk)
{
    if (!columns_open(&reader->decoder, chunk, &reader->payload, &reader->source.strings))
        lose_track(reader);
}

static void take_chunk(struct reader *reader, const struct chunk *chunk)
{
    if (chunk->kind == CHUNK_INFO) {
        recording_info_read(&reader->payload, &reader->source);
        reader->has_info = true;
        return;
    }
    if (chunk->sequence != reader->sequence || chunk->start_ns < reader->time_ns ||
        !reader->has_info)
        lose_track(reader);
    reader->sequence = chunk->sequence + (chunk->kind == CHUNK_EVENTS);
    reader->ended = chunk->kind == CHUNK_END;

    bool resumes = reader->lost && chunk->kind == CHUNK_CHECKPOINT && reader->has_info &&
                   chunk->start_ns >= reader->time_ns;
    if (resumes && !reader->in_window)
        vec_push(&reader->batch, (struct event){.time_ns = chunk->start_ns, .kind = EVENT_WINDOW});
    reader->lost &= !resumes;
    reader->wants_state = false;
    if (resumes || ((chunk->kind == CHUNK_EVENTS || chunk->kind == CHUNK_STATE) && !reader->lost))
        start_decoding(reader, chunk);
    reader->time_ns =
        max64(reader->time_ns, reader->decoder.kinds.left ? chunk->start_ns : chunk->end_ns);
}

static bool next_chunk(struct reader *reader, struct error *error)
{
    struct chunk chunk;
    reader->chunk_offset = reader->input.offset;
    switch (chunk_read(&reader->input, &chunk, &reader->payload, reader->zstd, error)) {
    case CHUNK_FAILED:
        return false;
    case CHUNK_DAMAGED:
        note_damage(reader);
        return true;
    case CHUNK_NONE:
        reader->ended = reader->source.info.truncated = true;
        source_warn(&reader->source, "%s is cut off after byte %" PRIu64 "; this is what it holds",
                    reader->input.name, reader->chunk_offset);
        return true;
    case CHUNK_READ:
        break;
    }
    bool is_state = chunk.kind == CHUNK_STATE && reader->wants_state;
    if (!is_state && (chunk.kind < CHUNK_INFO || chunk.kind > CHUNK_END))
        return true;
    if (!is_state && chunk.encoding != CHUNK_ENCODING)
        return error_set(error,
                         "%s: the chunk at byte %" PRIu64
                         " has an encoding that this cpuwhy does not know; use a newer cpuwhy",
                         reader->input.name, reader->chunk_offset);
    take_chunk(reader, &chunk);
    if (reader->decoder.excess)
        return error_set(error, "%s: the chunk at byte %" PRIu64 " exceeds the limit of %s",
                         reader->input.name, reader->chunk_offset, reader->decoder.excess);
    reader->in_damage &= reader->lost || chunk.kind == CHUNK_INFO;
    return true;
}

static void decode_some(struct reader *reader)
{
    /* A chunk's last batch is never a few events, so that those that end a trace stay together. */
    size_t most = reader->decoder.kinds.left < 2 * BATCH_EVENTS ? 2 * BATCH_EVENTS : BATCH_EVENTS;
    bool valid = columns_decode(&reader->decoder, &reader->batch,
                                reader->in_window ? most : FIRST_BATCH_EVENTS);
    reader->time_ns =
        valid && !reader->decoder.kinds.left ? reader->decoder.end_ns : reader->decoder.time_ns;
    if (!valid)
        lose_track(reader);
    /* The info that told of a sight may have been lost, and time that is null is missing from a
     * sum. */
    reader->source.info.sees |= reader->decoder.seen;
}

static bool skip_ahead(struct reader *reader, int64_t window_ns, struct error *error)
{
    const struct wanted_start *wanted = &reader->source.wanted_start;
    int64_t start_ns = wanted->ask ? wanted->ask(wanted->user, &reader->source.info, window_ns) : 0;
    struct chunk state = {0};
    if (start_ns > reader->time_ns && !reader->ended && !reader->lost &&
        !seek_index_skip(&reader->input, start_ns, reader->zstd, &state, error))
        return false;
    if (state.kind) {
        reader->decoder.kinds.left = 0;
        reader->sequence = state.sequence;
        reader->wants_state = true;
    }
    return true;
}

static bool reader_read(struct source *source, struct batch *batch, struct error *error)
{
    struct reader *reader = (struct reader *)source;
    reader->batch.count = 0;
    if (reader->input.offset == 0 && !read_file_header(reader, error))
        return false;
    if (reader->decoder.kinds.left)
        decode_some(reader);
    /* Looking ahead lets the batch with the last events say that it is the last. */
    while (!reader->decoder.kinds.left && !reader->ended)
        if (!next_chunk(reader, error))
            return false;

    for (size_t i = 0; i < reader->batch.count && !reader->in_window; i++) {
        reader->in_window = reader->batch.items[i].kind == EVENT_WINDOW;
        if (reader->in_window && !skip_ahead(reader, reader->batch.items[i].time_ns, error))
            return false;
    }
    if (reader->ended && !reader->in_window)
        return error_set(
            error,
            "%s is %s byte %" PRIu64
            ", before its first events, so nothing can be read from it; record it again",
            reader->input.name, source->info.damaged_parts ? "damaged at" : "cut off after",
            source->info.damaged_parts ? reader->fault_offset : reader->chunk_offset);
    *batch =
        (struct batch){reader->batch.items, reader->batch.count, reader->time_ns, reader->ended};
    return true;
}

static void reader_destroy(struct source *source)
{
    struct reader *reader = (struct reader *)source;
    input_close(&reader->input);
    ZSTD_freeDCtx(reader->zstd);
    columns_decoder_free(&reader->decoder);
    vec_free(&reader->payload);
    vec_free(&reader->batch);
}

struct source *recording_reader_create(const struct input *input)
{
    struct reader *reader = NEW(struct reader);
    source_init(&reader->source, "recording");
    reader->source.read = reader_read;
    reader->source.destroy = reader_destroy;
    reader->input = *input;
    reader->zstd = ZSTD_createDCtx();
    return &reader->source;
}
