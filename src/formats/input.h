/* A file or a pipe, read forwards through a buffer that can be looked into. If it is compressed,
 * the buffer and the offset are of what it holds. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define INPUT_READ_BYTES ((size_t)256 * 1024)
#define INPUT_LINE_BYTES 64

struct input {
    int fd;
    const char *name; /* for messages */
    bytes buffer;
    size_t used;     /* of the buffer */
    uint64_t offset; /* in the file, of the first byte not yet used */
    bool ended;
    bool is_cut;               /* it ended in the middle of its compression */
    struct unpacker *unpacker; /* or NULL */
    bool is_standard;          /* so that its name is no path */
    struct fetcher *fetcher;   /* or NULL */
};

/* "-" is standard input. `path` must outlive the input. */
bool input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);

/* Reads until `wanted` bytes are at hand or the file ends. There is room for one byte more. */
bool input_fill(struct input *input, size_t wanted, struct error *error);

/* At the start: if it is compressed, reads through that from here on. */
void input_unpack(struct input *input);

/* Moves on by `size` bytes, or to the end of the file. */
bool input_discard(struct input *input, uint64_t size, struct error *error);

/* Reads on, up to a buffer's worth, for as long as a pipe keeps delivering. */
bool input_top_up(struct input *input, struct error *error);

/* At the start: unless it is a regular file as it stands, copies all of it to a temporary one, and
 * goes on from the start of that. */
bool input_make_seekable(struct input *input, struct error *error);

/* Has a thread do the reading, up to the next seek, if it is a regular file with much to come. */
void input_fetch_ahead(struct input *input);

/* For one that is seekable. */
bool input_seek(struct input *input, uint64_t offset, struct error *error);

/* It is a regular file, is not compressed, and is read from its first byte. */
bool input_can_seek(const struct input *input);
bool input_is_regular(const struct input *input);
/* False if a read would have to wait. */
bool input_is_ready(const struct input *input);

/* Where in `buffer` the byte at `offset` has the same place in a cache line as in the file. On
 * AMD's Zen 3, the kernel's copy takes four times as long if it lands a few bytes further into a
 * page than it starts. */
static inline size_t input_alignment(const bytes *buffer, uint64_t offset)
{
    return (size_t)((offset - (uintptr_t)buffer->items) % INPUT_LINE_BYTES);
}

static inline uint8_t *input_data(const struct input *input)
{
    return input->buffer.items + input->used;
}

static inline size_t input_left(const struct input *input)
{
    return input->buffer.count - input->used;
}

static inline void input_skip(struct input *input, size_t size)
{
    input->used += size;
    input->offset += size;
}
