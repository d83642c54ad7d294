#include "base/paged_list.h"

/* It follows each chunk. The links lead back, so that what is saved never changes. */
struct trailer {
    size_t size, previous_end;
};

void paged_list_save(struct paged *store, struct paged_list *list)
{
    struct trailer trailer = {list->unsaved.count, list->saved_end};
    if (!trailer.size)
        return;
    paged_append(store, list->unsaved.items, trailer.size);
    paged_append(store, &trailer, sizeof(trailer));
    list->saved_end = store->count;
    list->unsaved.count = 0;
}

static struct trailer trailer_at(struct paged *store, size_t end)
{
    struct trailer trailer;
    paged_copy(store, end - sizeof(trailer), sizeof(trailer), &trailer);
    return trailer;
}

void paged_list_rewind(struct paged_list_reader *reader, struct paged *store,
                       const struct paged_list *list)
{
    reader->chunk = (struct cursor){0};
    reader->store = store;
    reader->unsaved = (struct cursor){list->unsaved.items, list->unsaved.count};
    reader->ends.count = 0;
    for (size_t end = list->saved_end; end; end = trailer_at(store, end).previous_end)
        vec_push(&reader->ends, end);
}

bool paged_list_next_chunk(struct paged_list_reader *reader)
{
    if (!reader->ends.count) {
        reader->chunk = reader->unsaved;
        reader->unsaved.left = 0;
        return reader->chunk.left;
    }
    size_t end = reader->ends.items[--reader->ends.count];
    size_t size = trailer_at(reader->store, end).size;
    vec_reserve(&reader->copy, size);
    paged_copy(reader->store, end - sizeof(struct trailer) - size, size, reader->copy.items);
    reader->chunk = (struct cursor){reader->copy.items, size};
    return true;
}

void paged_list_reader_free(struct paged_list_reader *reader)
{
    vec_free(&reader->ends);
    vec_free(&reader->copy);
}
