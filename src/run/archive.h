/* The folder where `watch` saves, and its budget. Each incident is NAME.trace and NAME.txt. Both
 * carry NAME inside, which is how a later run knows them for ours: a file that was renamed, or that
 * somebody else made, is neither counted nor deleted. */
#pragma once

#include <sys/stat.h>

#include "formats/recording/chunk_ring.h"

struct archive {
    char *folder; /* absolute */
    int64_t budget_bytes;
    struct stat input; /* zeroed if there is none */
};

/* Makes the folder if there is none. The file `input`, which may be NULL, is never deleted. */
bool archive_open(struct archive *archive, const char *folder, const char *input,
                  int64_t budget_bytes, struct error *error);
void archive_close(struct archive *archive);

/* The caller frees it. */
char *archive_path(const struct archive *archive, const char *name, const char *ending);

/* Deletes our oldest incidents, but never `name`, until `size` more bytes fit in the budget. */
bool archive_make_room(const struct archive *archive, const char *name, int64_t size,
                       struct error *error);

/* Each file appears whole or not at all. The first gets a name for a moment of the trace, which no
 * other process can then take, and returns it; the caller frees it. NULL on failure. */
char *archive_put_recording(const struct archive *archive, int64_t time_ns,
                            int64_t realtime_offset_ns, const struct chunk_ring *ring,
                            struct error *error);
bool archive_put_text(const struct archive *archive, const char *name,
                      bool (*write)(void *user, FILE *out, struct error *error), void *user,
                      struct error *error);
