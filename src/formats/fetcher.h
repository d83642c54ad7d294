/* Reads a regular file ahead on a thread of its own. For a format with large records, the kernel's
 * copy takes as long as the decoding. */
#pragma once

#include <sys/types.h>

#include "base/bytes.h"

struct fetcher;

/* `fd` is at `offset`, and nobody else moves it from now on. NULL if there can be no thread. */
struct fetcher *fetcher_start(int fd, uint64_t offset);
void fetcher_stop(struct fetcher *fetcher);

/* Makes the next part of the file follow the bytes of `buffer` from `*used` on, which may move,
 * with room for one more. Returns as read() does. */
ssize_t fetcher_take(struct fetcher *fetcher, bytes *buffer, size_t *used);
