#include "export/spool.h"

#include <errno.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/util.h"

#define BLOCK_BYTES (64 << 10)
#define WORD_BYTES sizeof(uint64_t)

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

/* A word's exclusive or with the last record's, without its high bytes that are zero. Their lengths
 * come first, in four bits each. That takes no branch, which varints would mispredict. */
void spool_put(struct spool *spool, const void *record)
{
    bytes *block = &spool->block;
    vec_reserve(block, block->count + (spool->words + 1) * WORD_BYTES);
    uint8_t *start = block->items + block->count, *at = start + WORD_BYTES;
    uint64_t lengths = 0;
    for (size_t i = 0; i < spool->words; i++) {
        uint64_t word = load_fixed((const uint8_t *)record + i * WORD_BYTES, WORD_BYTES, false);
        uint64_t change = word ^ spool->latest[i];
        unsigned length = (71 - (unsigned)__builtin_clzll(change | 1)) / 8 - !change;
        memcpy(at, &(uint64_t){htole64(change)}, WORD_BYTES);
        at += length;
        lengths |= (uint64_t)length << 4 * i;
        spool->latest[i] = word;
    }
    memcpy(start, &lengths, WORD_BYTES);
    block->count = (size_t)(at - block->items);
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
    vec_reserve(block, block->count + WORD_BYTES); /* the last word is loaded whole */
    errno = EIO;
    return fread(block->items, block->count, 1, file) == 1;
}

/* Turns `words` into the record at `at`, and returns where the next one is. */
static const uint8_t *apply(const uint8_t *at, uint64_t *words, size_t count)
{
    uint64_t lengths;
    memcpy(&lengths, at, WORD_BYTES);
    at += WORD_BYTES;
    for (size_t i = 0; i < count; i++, lengths >>= 4) {
        unsigned length = lengths & 15;
        uint64_t mask = ~(UINT64_MAX << 4 * length << 4 * length);
        words[i] ^= htole64(load_fixed(at, WORD_BYTES, false) & mask);
        at += length;
    }
    return at;
}

bool spool_replay(const struct spool *spool, bool (*take)(void *user, const void *record),
                  void *user)
{
    uint64_t words[SPOOL_MOST_WORDS] = {0};
    AUTO_FREE void *record = memory_zeroed(spool->words, sizeof(*words));
    bytes block = {0};
    int64_t done = 0;
    errno = spool->failure;
    bool sound = !spool->failure && fseek(spool->file, 0, SEEK_SET) == 0, wanted = true;
    while (sound && wanted && (sound = read_block(spool->file, &block)) && block.count) {
        progress_update(done += (int64_t)block.count, spool->size);
        for (const uint8_t *at = block.items; at < block.items + block.count && wanted;) {
            at = apply(at, words, spool->words);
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
