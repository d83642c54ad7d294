#include "page/html_part.h"

#include <zlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/util.h"

/* The default takes three times as long, for a page that is 4% smaller. */
#define LEVEL 4
#define CHUNK_GROUPS 4096 /* of three bytes, which make four digits */

struct part {
    FILE *out;
    z_stream zlib;
    uint8_t chunk[3 * CHUNK_GROUPS];
};

static void put_chunk(struct part *part)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = sizeof(part->chunk) - part->zlib.avail_out;
    for (size_t at = 0; at < size; at += 3) {
        unsigned count = (unsigned)min64(3, (int64_t)(size - at));
        uint64_t group = load_fixed(part->chunk + at, count, true) << 8 * (3 - count);
        for (unsigned digit = 0; digit < 4; digit++)
            putc_unlocked(digit <= count ? digits[group >> (18 - 6 * digit) & 63] : '=', part->out);
    }
    part->zlib.next_out = part->chunk;
    part->zlib.avail_out = sizeof(part->chunk);
}

/* Only whole chunks are written, since padding would end the base64. */
static void compress_input(struct part *part, int flush)
{
    for (deflate(&part->zlib, flush); !part->zlib.avail_out; deflate(&part->zlib, flush))
        put_chunk(part);
}

static ssize_t write_part(void *cookie, const char *data, size_t size)
{
    struct part *part = cookie;
    part->zlib.next_in = (Bytef *)data;
    part->zlib.avail_in = (uInt)size;
    compress_input(part, Z_NO_FLUSH);
    return (ssize_t)size;
}

static int close_part(void *cookie)
{
    struct part *part = cookie;
    compress_input(part, Z_FINISH);
    put_chunk(part);
    fputs("</data>\n", part->out);
    deflateEnd(&part->zlib);
    free(part);
    return 0;
}

FILE *html_part_open(FILE *out)
{
    struct part *part = NEW(struct part);
    if (deflateInit(&part->zlib, LEVEL) != Z_OK) {
        free(part);
        return NULL;
    }
    part->out = out;
    part->zlib.next_out = part->chunk;
    part->zlib.avail_out = sizeof(part->chunk);
    /* Chromium parses plain text nearly twice as fast as that of a script. */
    fputs("<data hidden>", out);
    FILE *stream =
        fopencookie(part, "w", (cookie_io_functions_t){.write = write_part, .close = close_part});
    if (!stream)
        close_part(part);
    return stream;
}
