/* The gzip or zstd stream around an input, or the zlib stream of `atrace -z`. */
#pragma once

#include <sys/types.h>

#include "base/bytes.h"

#define UNPACKER_MAX_WINDOW_MIB 128

struct unpacker;

/* NULL unless the file starts as one of these. It keeps a copy of what has been read. */
struct unpacker *unpacker_create(const uint8_t *start, size_t size);
void unpacker_destroy(struct unpacker *unpacker);

/* As read(2), and 0 also where the stream is damaged. */
ssize_t unpacker_read(struct unpacker *unpacker, int fd, uint8_t *out, size_t room);
/* True if it may have more to give without reading. */
bool unpacker_has_more(const struct unpacker *unpacker);

/* Once it has ended: whether that was in the middle of the stream, and the library's complaint with
 * its place in the file, or NULL. */
bool unpacker_is_cut(const struct unpacker *unpacker);
const char *unpacker_damage(const struct unpacker *unpacker, uint64_t *offset);
/* True if the complaint is of a window past the limit, which is zstd's own default. */
bool unpacker_is_too_wide(const struct unpacker *unpacker);
