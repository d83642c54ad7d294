#include "formats/unpacker.h"

#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"
#include "base/progress.h"

#define READ_BYTES ((size_t)64 * 1024)
/* Added to zlib's window bits, it asks for a gzip header. */
#define GZIP_WRAPPER 16
/* atrace prints a line or two of progress before its mark. */
#define ATRACE_MARK "TRACE:\n"
#define ATRACE_PREAMBLE_BYTES 512

struct unpacker {
    ZSTD_DCtx *zstd; /* NULL for gzip and zlib */
    z_stream gzip;
    bytes packed;
    size_t used;
    uint64_t offset; /* in the file, of `packed` */
    bool is_between; /* two frames or members, where a file may end */
    bool filled_out; /* the library may hold more */
    bool is_too_wide;
    const char *damage;
};

/* Where the zlib stream of `atrace -z` starts, or 0. Its first two bytes are a multiple of 31. */
static size_t find_atrace_stream(const uint8_t *start, size_t size)
{
    size_t length = strlen(ATRACE_MARK);
    const uint8_t *mark = memmem(start, size < ATRACE_PREAMBLE_BYTES ? size : ATRACE_PREAMBLE_BYTES,
                                 ATRACE_MARK "\x78", length + 1);
    size_t at = mark ? (size_t)(mark - start) + length : 0;
    return at && at + 2 <= size && load_fixed(start + at, 2, true) % 31 == 0 ? at : 0;
}

struct unpacker *unpacker_create(const uint8_t *start, size_t size)
{
    uint32_t magic = size < 4 ? 0 : (uint32_t)load_fixed(start, 4, false);
    bool is_zstd = magic == ZSTD_MAGICNUMBER ||
                   (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    bool is_gzip = (magic & 0xffff) == 0x8b1f;
    size_t preamble = is_zstd || is_gzip ? 0 : find_atrace_stream(start, size);
    if (!is_zstd && !is_gzip && !preamble)
        return NULL;
    struct unpacker *unpacker = NEW(struct unpacker);
    unpacker->used = preamble;
    unpacker->zstd = is_zstd ? ZSTD_createDCtx() : NULL;
    if (is_zstd ? !unpacker->zstd
                : inflateInit2(&unpacker->gzip, MAX_WBITS + (is_gzip ? GZIP_WRAPPER : 0)) != Z_OK)
        unpacker->damage = "out of memory";
    vec_reserve(&unpacker->packed, size + READ_BYTES);
    memcpy(unpacker->packed.items, start, unpacker->packed.count = size);
    return unpacker;
}

void unpacker_destroy(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    if (!unpacker->zstd)
        inflateEnd(&unpacker->gzip);
    ZSTD_freeDCtx(unpacker->zstd);
    vec_free(&unpacker->packed);
    free(unpacker);
}

static size_t step_zstd(struct unpacker *unpacker, uint8_t *out, size_t room)
{
    ZSTD_inBuffer from = {unpacker->packed.items, unpacker->packed.count, unpacker->used};
    ZSTD_outBuffer to = {out, room};
    size_t status = ZSTD_decompressStream(unpacker->zstd, &to, &from);
    unpacker->used = from.pos;
    unpacker->is_between = status == 0;
    unpacker->is_too_wide = ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge;
    unpacker->damage = ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
    return to.pos;
}

static size_t step_gzip(struct unpacker *unpacker, uint8_t *out, size_t room)
{
    z_stream *gzip = &unpacker->gzip;
    gzip->next_in = unpacker->packed.items + unpacker->used;
    gzip->avail_in = (uInt)(unpacker->packed.count - unpacker->used);
    gzip->next_out = out;
    gzip->avail_out = (uInt)room;
    int status = inflate(gzip, Z_SYNC_FLUSH);
    unpacker->used = unpacker->packed.count - gzip->avail_in;
    unpacker->is_between = status == Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(gzip);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        unpacker->damage = gzip->msg ? gzip->msg : zError(status);
    return room - gzip->avail_out;
}

bool unpacker_has_more(const struct unpacker *unpacker)
{
    return unpacker->used < unpacker->packed.count || unpacker->filled_out;
}

ssize_t unpacker_read(struct unpacker *unpacker, int fd, uint8_t *out, size_t room)
{
    size_t size = 0;
    while (!size && !unpacker->damage) {
        if (!unpacker_has_more(unpacker)) {
            ssize_t got = read(fd, unpacker->packed.items, READ_BYTES);
            progress_advance(got > 0 ? got : 0);
            if (got <= 0)
                return got;
            unpacker->offset += unpacker->packed.count;
            unpacker->packed.count = (size_t)got;
            unpacker->used = 0;
        }
        size = (unpacker->zstd ? step_zstd : step_gzip)(unpacker, out, room);
        unpacker->filled_out = size == room && !unpacker->is_between;
    }
    return unpacker->damage ? 0 : (ssize_t)size;
}

bool unpacker_is_cut(const struct unpacker *unpacker)
{
    return !unpacker->is_between;
}

bool unpacker_is_too_wide(const struct unpacker *unpacker)
{
    return unpacker->is_too_wide;
}

const char *unpacker_damage(const struct unpacker *unpacker, uint64_t *offset)
{
    *offset = unpacker->offset + unpacker->used;
    return unpacker->damage;
}
