#include "formats/recording/seek_index.h"

#include <sys/stat.h>
#include <unistd.h>

#include "event/codes.h"

#define END_CHUNK_BYTES (CHUNK_HEADER_BYTES + 8)

struct search {
    struct input *input;
    ZSTD_DCtx *zstd;
    bytes payload;
    seek_index index;
};

void seek_index_put(bytes *out, const seek_index *index)
{
    vec_each (point, index) {
        bytes_put_fixed(out, (uint64_t)point->time_ns, 8);
        bytes_put_fixed(out, point->offset, 8);
    }
}

/* What cannot be read here is only passed over. If it matters, reading in order comes to it. */
static bool read_next(struct search *search, enum chunk_kind kind, int encoding,
                      struct chunk *chunk)
{
    struct error unwanted;
    return chunk_read(search->input, chunk, &search->payload, search->zstd, &unwanted) ==
               CHUNK_READ &&
           chunk->kind == kind && chunk->encoding == encoding;
}

static bool read_at(struct search *search, uint64_t offset, enum chunk_kind kind)
{
    struct error unwanted;
    struct chunk chunk;
    return input_seek(search->input, offset, &unwanted) &&
           read_next(search, kind, CHUNK_ENCODING, &chunk);
}

static bool read_index(struct search *search)
{
    struct stat status;
    const bytes *payload = &search->payload;
    if (fstat(search->input->fd, &status) != 0 ||
        !read_at(search, (uint64_t)status.st_size - END_CHUNK_BYTES, CHUNK_END) ||
        payload->count != 8 || !read_at(search, load_fixed(payload->items, 8, false), CHUNK_INDEX))
        return false;
    for (size_t at = 0; at + 16 <= payload->count; at += 16)
        vec_push(&search->index,
                 (struct seek_point){(int64_t)load_fixed(payload->items + at, 8, false),
                                     load_fixed(payload->items + at + 8, 8, false)});
    return true;
}

/* It reads only the headers, up to the first that is damaged or too late. */
static void scan(struct search *search, uint64_t offset, int64_t time_ns)
{
    uint8_t header[CHUNK_HEADER_BYTES];
    uint64_t previous = offset;
    while (pread(search->input->fd, header, sizeof(header), (off_t)offset) == sizeof(header)) {
        struct chunk chunk;
        size_t size = chunk_peek(header, &chunk);
        if (!size || chunk.start_ns >= time_ns)
            return;
        if (chunk.kind == CHUNK_STATE)
            vec_push(&search->index, (struct seek_point){chunk.start_ns, previous});
        previous = offset;
        offset += size;
    }
}

static bool has_state(struct search *search, const struct seek_point *point, struct chunk *state)
{
    return read_at(search, point->offset, CHUNK_INFO) &&
           read_next(search, CHUNK_STATE, SAVED_LAYOUT, state) &&
           state->start_ns == point->time_ns && state->end_ns == point->time_ns;
}

bool seek_index_skip(struct input *input, int64_t time_ns, ZSTD_DCtx *zstd, struct chunk *state,
                     struct error *error)
{
    state->kind = 0;
    if (!input_can_seek(input))
        return true;
    struct search search = {input, zstd};
    uint64_t offset = input->offset;
    if (!read_index(&search))
        scan(&search, offset, time_ns);
    for (size_t i = search.index.count; i-- && !state->kind;) {
        const struct seek_point *point = &search.index.items[i];
        struct chunk chunk;
        if (point->time_ns < time_ns && point->offset >= offset &&
            has_state(&search, point, &chunk)) {
            *state = chunk;
            offset = point->offset;
        }
    }
    vec_free(&search.payload);
    vec_free(&search.index);
    return input_seek(input, offset, error);
}
