#include "base/paged.h"

#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/scratch.h"
#include "base/util.h"

#define BLOCK_BYTES (8 << 10)
/* Runs that are merged at once. Each needs a block in memory. */
#define MERGED (PAGED_RESIDENT * 3 / 4)

static size_t block_bytes(const struct paged *paged)
{
    return paged->size << paged->shift;
}

static off_t offset_of(const struct paged *paged, size_t number)
{
    return (off_t)number * (off_t)block_bytes(paged);
}

static bool save(struct paged *paged, size_t number)
{
    struct error unwanted;
    size_t size = block_bytes(paged);
    if (!paged->file && !paged->is_file_full)
        paged->file = scratch_open(&unwanted);
    paged->is_file_full = paged->is_file_full || !paged->file ||
                          pwrite(fileno(paged->file), paged->blocks.items[number].data, size,
                                 offset_of(paged, number)) != (ssize_t)size;
    return !paged->is_file_full;
}

/* Gives a block memory: that of the one that has had it longest, if that can go. */
static struct paged_block *make_resident(struct paged *paged, size_t number)
{
    size_t *turn = &paged->resident[paged->loads % PAGED_RESIDENT];
    struct paged_block *block = vec_at(&paged->blocks, number), *old = &paged->blocks.items[*turn];
    if (paged->loads++ >= PAGED_RESIDENT && (!old->is_dirty || save(paged, *turn))) {
        block->data = old->data;
        *old = (struct paged_block){0};
    } else {
        block->data = memory_zeroed(1, block_bytes(paged));
    }
    *turn = number;
    return block;
}

static void load(struct paged *paged, size_t number)
{
    int cause = errno; /* the caller may be about to report a write that failed */
    char *data = make_resident(paged, number)->data;
    size_t size = block_bytes(paged);
    if (pread(fileno(paged->file), data, size, offset_of(paged, number)) != (ssize_t)size) {
        fputs("cpuwhy: cannot read a scratch file back; set TMPDIR to another folder\n", stderr);
        abort();
    }
    errno = cause;
}

static inline char *item_at(struct paged *paged, size_t index, bool changes)
{
    size_t number = index >> paged->shift;
    struct paged_block *block = &paged->blocks.items[number];
    if (!block->data)
        load(paged, number);
    block->is_dirty |= changes;
    return block->data + (index - (number << paged->shift)) * paged->size;
}

const void *paged_get(struct paged *paged, size_t index)
{
    return item_at(paged, index, false);
}

void *paged_edit(struct paged *paged, size_t index)
{
    return item_at(paged, index, true);
}

/* How many of `count` items from `index` on are in one block. */
static size_t in_block(const struct paged *paged, size_t index, size_t count)
{
    size_t left = (((index >> paged->shift) + 1) << paged->shift) - index;
    return left < count ? left : count;
}

void paged_write(struct paged *paged, size_t index, size_t count, const void *items)
{
    if (count > SIZE_MAX - index) {
        fputs("cpuwhy: this output is too large for a 32-bit build; use a 64-bit one\n", stderr);
        abort();
    }
    while (!paged->count && 2 * block_bytes(paged) <= BLOCK_BYTES)
        paged->shift++;
    if (index + count > paged->count)
        paged->count = index + count;
    for (size_t done = 0, part; done < count; done += part) {
        part = in_block(paged, index + done, count - done);
        if ((index + done) >> paged->shift == paged->blocks.count)
            make_resident(paged, paged->blocks.count);
        memcpy(item_at(paged, index + done, true), (const char *)items + done * paged->size,
               part * paged->size);
    }
}

void paged_copy(struct paged *paged, size_t index, size_t count, void *items)
{
    for (size_t done = 0, part; done < count; done += part) {
        part = in_block(paged, index + done, count - done);
        memcpy((char *)items + done * paged->size, item_at(paged, index + done, false),
               part * paged->size);
    }
}

static void sort_runs(struct paged *paged, size_t length,
                      int (*compare)(const void *, const void *))
{
    size_t size = paged->size;
    AUTO_FREE char *run = memory_resize(NULL, length < paged->count ? length : paged->count, size);
    for (size_t first = 0; first < paged->count; first += length) {
        size_t count = length < paged->count - first ? length : paged->count - first;
        paged_copy(paged, first, count, run);
        qsort(run, count, size, compare);
        paged_write(paged, first, count, run);
    }
}

struct run {
    size_t next, end;
    char *head; /* a copy of its least item */
};

struct merger {
    struct paged *from;
    int (*compare)(const void *, const void *);
    struct run *queue[MERGED]; /* the run with the least head is the last */
    size_t count;
};

static bool comes_before(const struct merger *merger, const struct run *a, const struct run *b)
{
    int order = merger->compare(a->head, b->head);
    return order ? order < 0 : a->end < b->end;
}

static void advance(struct merger *merger, struct run *run)
{
    struct run **queue = merger->queue;
    if (run->next == run->end)
        return;
    memcpy(run->head, paged_get(merger->from, run->next++), merger->from->size);
    /* Items that are alike come in streaks. */
    if (!merger->count || comes_before(merger, run, queue[merger->count - 1])) {
        queue[merger->count++] = run;
        return;
    }
    size_t place = FIRST_WHERE(i, 0, merger->count - 1, comes_before(merger, queue[i], run));
    memmove(queue + place + 1, queue + place, (merger->count++ - place) * sizeof(struct run *));
    queue[place] = run;
}

static void merge_runs(struct paged *paged, size_t length,
                       int (*compare)(const void *, const void *))
{
    struct paged merged = {paged->size};
    struct merger merger = {paged, compare};
    struct run runs[MERGED];
    AUTO_FREE char *heads = memory_zeroed(MERGED, paged->size);
    for (size_t first = 0; first < paged->count;) {
        for (size_t i = 0; i < MERGED; first = runs[i++].end) {
            runs[i] =
                (struct run){first, length < paged->count - first ? first + length : paged->count,
                             heads + i * paged->size};
            advance(&merger, &runs[i]);
        }
        while (merger.count) {
            struct run *least = merger.queue[--merger.count];
            paged_push(&merged, least->head);
            advance(&merger, least);
        }
    }
    paged_free(paged);
    *paged = merged;
}

void paged_sort(struct paged *paged, int (*compare)(const void *, const void *))
{
    uint64_t length = (uint64_t)PAGED_RESIDENT << paged->shift;
    sort_runs(paged, (size_t)length, compare);
    for (; length < paged->count; length *= MERGED)
        merge_runs(paged, (size_t)length, compare);
}

const void *paged_find(struct paged *paged, const void *wanted,
                       int (*compare)(const void *, const void *))
{
    size_t index = FIRST_WHERE(i, 0, paged->count, compare(paged_get(paged, i), wanted) >= 0);
    const void *item = index < paged->count ? paged_get(paged, index) : NULL;
    return item && compare(item, wanted) == 0 ? item : NULL;
}

void paged_free(struct paged *paged)
{
    vec_each (block, &paged->blocks)
        free(block->data);
    vec_free(&paged->blocks);
    if (paged->file)
        fclose(paged->file);
    *paged = (struct paged){paged->size};
}
