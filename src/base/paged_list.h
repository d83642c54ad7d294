/* Lists of bytes that grow side by side, and are each read back in order. They share one paged
 * array of bytes, the store, so a list takes memory only for what it has not saved yet. */
#pragma once

#include "base/bytes.h"
#include "base/paged.h"

/* A zeroed one is empty. */
struct paged_list {
    bytes unsaved;    /* append to this, and free it in the end */
    size_t saved_end; /* of its latest chunk in the store, or 0 */
};

/* Makes a chunk of what is unsaved, which keeps its room. */
void paged_list_save(struct paged *store, struct paged_list *list);

struct paged_list_reader {
    struct cursor chunk; /* what is left of the current one */
    struct paged *store;
    struct cursor unsaved;
    VEC(size_t) ends; /* of the chunks to come, the next one last */
    bytes copy;
};

/* `reader` is zeroed, or was used before. The list must not change while it is read. */
void paged_list_rewind(struct paged_list_reader *reader, struct paged *store,
                       const struct paged_list *list);
/* False after the last. */
bool paged_list_next_chunk(struct paged_list_reader *reader);
void paged_list_reader_free(struct paged_list_reader *reader);

/* Whether there is more to read from `reader->chunk`. */
static inline bool paged_list_has_more(struct paged_list_reader *reader)
{
    return reader->chunk.left || paged_list_next_chunk(reader);
}
