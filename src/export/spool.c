#include "export/spool.h"

#include <errno.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/util.h"

#define BLOCK_BYTES (64 << 10)

static void write_block(struct spool *spool)
{
    size_t size = spool->block.count;
    spool->block.count = 0;
    spool->size += (int64_t)size;
    if (size && !spool->failure &&
        (fwrite(&size, sizeof(size), 1, spool->file) != 1 ||
         fwrite(spool->block.items, size, 1, spool->file) != 1 || fflush(spool->file) != 0))
        spool->failure = errno;
}

/* A mask of the words that differ, then the bits in which each does. */
void spool_put(struct spool *spool, const void *record)
{
    uint32_t words[SPOOL_MOST_WORDS];
    uint64_t mask = 0;
    memcpy(words, record, spool->words * sizeof(*words));
    for (size_t i = 0; i < spool->words; i++)
        mask |= (uint64_t)(words[i] != spool->latest[i]) << i;
    bytes_put_varint(&spool->block, mask);
    for (; mask; mask &= mask - 1) {
        int i = __builtin_ctzll(mask);
        bytes_put_varint(&spool->block, words[i] ^ spool->latest[i]);
        spool->latest[i] = words[i];
    }
    if (spool->block.count >= BLOCK_BYTES)
        write_block(spool);
}

void spool_seal(struct spool *spool)
{
    write_block(spool);
}

/* An empty block is the end. */
static bool read_block(FILE *file, bytes *block)
{
    block->count = 0;
    if (fread(&block->count, sizeof(block->count), 1, file) != 1)
        return !ferror(file);
    vec_reserve(block, block->count);
    errno = EIO;
    return fread(block->items, block->count, 1, file) == 1;
}

bool spool_replay(const struct spool *spool, bool (*take)(void *user, const void *record),
                  void *user)
{
    uint32_t words[SPOOL_MOST_WORDS] = {0};
    AUTO_FREE void *record = memory_zeroed(spool->words, sizeof(*words));
    bytes block = {0};
    int64_t done = 0;
    errno = spool->failure;
    bool sound = !spool->failure && fseek(spool->file, 0, SEEK_SET) == 0, wanted = true;
    while (sound && wanted && (sound = read_block(spool->file, &block)) && block.count) {
        progress_update(done += (int64_t)block.count, spool->size);
        for (struct cursor cursor = {block.items, block.count}; cursor.left && wanted;) {
            for (uint64_t mask = cursor_varint(&cursor); mask; mask &= mask - 1)
                words[__builtin_ctzll(mask)] ^= (uint32_t)cursor_varint(&cursor);
            wanted = take(user, memcpy(record, words, spool->words * sizeof(*words)));
        }
    }
    vec_free(&block);
    return sound;
}

void spool_free(struct spool *spool)
{
    vec_free(&spool->block);
}
