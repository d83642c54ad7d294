#include "capture/readers/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/scratch.h"
#include "base/util.h"

/* It hurries past packed records, and still finds what repeats in stacks and in perf's records. */
#define COMPRESSION_LEVEL (-8)
/* A file system frees only whole blocks. */
#define BLOCK_BYTES 4096

struct backlog_entry {
    struct backlog_entry *next;
    int64_t safe_ns;
    uint8_t *data; /* NULL if it is in the file, or empty */
    size_t size, packed_size;
    off_t offset;
    bool is_spilling;
};

void backlog_init(struct backlog *backlog, struct spool_budget *budget)
{
    *backlog =
        (struct backlog){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .budget = budget};
}

void backlog_free(struct backlog *backlog)
{
    while (backlog->first) {
        AUTO_FREE struct backlog_entry *entry = backlog->first;
        backlog->first = entry->next;
        free(entry->data);
    }
    cleanup_fclose(&backlog->file);
    ZSTD_freeCCtx(backlog->compressor);
    vec_free(&backlog->packed);
}

void backlog_push(struct backlog *backlog, bytes data, int64_t safe_ns)
{
    struct backlog_entry *entry = NEW(struct backlog_entry);
    *entry = (struct backlog_entry){.safe_ns = safe_ns, .size = data.count};
    if (data.count)
        entry->data = memory_resize(data.items, data.count, 1);
    else
        vec_free(&data);
    pthread_mutex_lock(&backlog->lock);
    *(backlog->last ? &backlog->last->next : &backlog->first) = entry;
    backlog->last = entry;
    backlog->memory_bytes += entry->size;
    pthread_mutex_unlock(&backlog->lock);
}

size_t backlog_memory_bytes(struct backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    size_t size = backlog->memory_bytes;
    pthread_mutex_unlock(&backlog->lock);
    return size;
}

bool backlog_is_empty(struct backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    bool is_empty = !backlog->first;
    pthread_mutex_unlock(&backlog->lock);
    return is_empty;
}

static int64_t room_of(size_t packed_size)
{
    return ((int64_t)packed_size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

/* Half of the disk's free room is left for the machine's own work, and for our recording. */
static bool open_file(struct backlog *backlog, struct error *error)
{
    struct statvfs disk;
    backlog->file = scratch_open(error);
    backlog->most_bytes = backlog->budget->most_bytes;
    if (backlog->file && fstatvfs(fileno(backlog->file), &disk) == 0 && disk.f_blocks)
        backlog->most_bytes =
            min64(backlog->most_bytes, atomic_load(&backlog->budget->used_bytes) +
                                           (int64_t)(disk.f_bavail * disk.f_frsize / 2));
    return backlog->file;
}

static bool has_no_room(const char *cause, struct error *error)
{
    return error_set(error,
                     "the spool in %s cannot grow: %s; set TMPDIR to a folder with more room",
                     scratch_place(), cause);
}

static bool write_packed(struct backlog *backlog, struct error *error)
{
    const bytes *packed = &backlog->packed;
    int64_t room = room_of(packed->count);
    if (atomic_fetch_add(&backlog->budget->used_bytes, room) + room > backlog->most_bytes) {
        backlog->budget->used_bytes -= room;
        return backlog->most_bytes < backlog->budget->most_bytes
                   ? has_no_room("it would leave the disk too full", error)
                   : error_set(error, "the spool is full; give a larger --spool");
    }
    for (size_t done = 0; done < packed->count;) {
        ssize_t size = pwrite(fileno(backlog->file), packed->items + done, packed->count - done,
                              backlog->end + (off_t)done);
        if (size <= 0)
            return has_no_room(strerror(errno), error);
        done += (size_t)size;
    }
    backlog->end += room;
    return true;
}

static bool write_entry(struct backlog *backlog, struct backlog_entry *entry, struct error *error)
{
    bytes *packed = &backlog->packed;
    if (!backlog->file && !open_file(backlog, error))
        return false;
    if (!backlog->compressor)
        backlog->compressor = ZSTD_createCCtx();
    vec_reserve(packed, ZSTD_compressBound(entry->size));
    size_t size = backlog->compressor
                      ? ZSTD_compressCCtx(backlog->compressor, packed->items, packed->capacity,
                                          entry->data, entry->size, COMPRESSION_LEVEL)
                      : 0;
    if (!size || ZSTD_isError(size))
        return error_set(error, "there is no memory to compress the spool with");
    entry->offset = backlog->end;
    entry->packed_size = packed->count = size;
    return write_packed(backlog, error);
}

bool backlog_spill(struct backlog *backlog, struct error *error)
{
    pthread_mutex_lock(&backlog->lock);
    struct backlog_entry *entry = backlog->last && backlog->last->data ? backlog->last : NULL;
    if (entry)
        entry->is_spilling = true;
    pthread_mutex_unlock(&backlog->lock);
    if (!entry)
        return true;

    bool is_written = write_entry(backlog, entry, error);
    pthread_mutex_lock(&backlog->lock);
    if (is_written) {
        free(entry->data);
        entry->data = NULL;
        backlog->memory_bytes -= entry->size;
    }
    entry->is_spilling = false;
    pthread_cond_signal(&backlog->spilled);
    pthread_mutex_unlock(&backlog->lock);
    return is_written;
}

/* Where a file cannot have holes, what has been read stays on the budget. */
static bool read_entry(struct backlog *backlog, struct backlog_entry *entry, struct error *error)
{
    int fd = fileno(backlog->file);
    AUTO_FREE uint8_t *packed = memory_resize(NULL, entry->packed_size, 1);
    entry->data = memory_resize(NULL, entry->size, 1);
    ssize_t size = pread(fd, packed, entry->packed_size, entry->offset);
    if (size < 0 || ZSTD_decompress(entry->data, entry->size, packed, (size_t)size) != entry->size)
        return error_set(error, "cannot read the spool in %s: %s; set TMPDIR to another folder",
                         scratch_place(), size < 0 ? strerror(errno) : "it is damaged");
    int64_t room = room_of(entry->packed_size);
    if (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, entry->offset, room) == 0)
        backlog->budget->used_bytes -= room;
    return true;
}

bool backlog_take(struct backlog *backlog, bytes *data, int64_t *safe_ns, struct error *error)
{
    pthread_mutex_lock(&backlog->lock);
    AUTO_FREE struct backlog_entry *entry = backlog->first;
    while (entry->is_spilling)
        pthread_cond_wait(&backlog->spilled, &backlog->lock);
    backlog->first = entry->next;
    backlog->last = entry->next ? backlog->last : NULL;
    backlog->memory_bytes -= entry->data ? entry->size : 0;
    pthread_mutex_unlock(&backlog->lock);

    bool is_read = entry->data || !entry->size || read_entry(backlog, entry, error);
    *data = (bytes){entry->data, entry->size, entry->size};
    *safe_ns = entry->safe_ns;
    return is_read;
}
