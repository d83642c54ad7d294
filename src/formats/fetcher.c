#include "formats/fetcher.h"

#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/relay.h"
#include "base/util.h"
#include "formats/input.h"

#define BLOCKS 8
/* In front of a block, for the start of a record that the one before it has. */
#define HEADROOM_BYTES ((size_t)64 * 1024)
#define BLOCK_BYTES (HEADROOM_BYTES + INPUT_LINE_BYTES + INPUT_READ_BYTES + 1)

struct block {
    bytes data;
    size_t start;
    ssize_t got;
    int error;
};

struct fetcher {
    int fd;
    uint64_t offset;
    struct block blocks[BLOCKS];
    struct block *lent;
    struct relay relay;
};

static bool fill(void *user, size_t slot)
{
    struct fetcher *fetcher = user;
    struct block *block = &fetcher->blocks[slot];
    block->start = HEADROOM_BYTES + input_alignment(&block->data, fetcher->offset);
    block->got = read(fetcher->fd, block->data.items + block->start, INPUT_READ_BYTES);
    block->error = errno;
    fetcher->offset += (uint64_t)max64(0, block->got);
    return block->got > 0;
}

static void destroy(struct fetcher *fetcher)
{
    for (size_t i = 0; i < BLOCKS; i++)
        vec_free(&fetcher->blocks[i].data);
    free(fetcher);
}

struct fetcher *fetcher_start(int fd, uint64_t offset)
{
    struct fetcher *fetcher = NEW(struct fetcher);
    *fetcher = (struct fetcher){fd, offset, .relay = {BLOCKS, fill, fetcher}};
    for (size_t i = 0; i < BLOCKS; i++)
        vec_reserve(&fetcher->blocks[i].data, BLOCK_BYTES);
    if (relay_start(&fetcher->relay))
        return fetcher;
    destroy(fetcher);
    return NULL;
}

void fetcher_stop(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    relay_stop(&fetcher->relay);
    destroy(fetcher);
}

ssize_t fetcher_take(struct fetcher *fetcher, bytes *buffer, size_t *used)
{
    if (!fetcher->lent || fetcher->lent->got > 0)
        fetcher->lent = &fetcher->blocks[relay_next(&fetcher->relay)];
    struct block *block = fetcher->lent;
    size_t left = buffer->count - *used, got = (size_t)max64(0, block->got);
    if (left > block->start) {
        memmove(buffer->items, buffer->items + *used, left);
        vec_reserve(buffer, left + got + 1);
        memcpy(buffer->items + left, block->data.items + block->start, got);
        buffer->count = left + got;
        *used = 0;
    } else {
        bytes spent = *buffer;
        memcpy(block->data.items + block->start - left, spent.items + *used, left);
        *buffer = block->data;
        buffer->count = block->start + got;
        *used = block->start - left;
        block->data = spent;
        vec_reserve(&block->data, BLOCK_BYTES);
    }
    errno = block->error;
    return block->got;
}
