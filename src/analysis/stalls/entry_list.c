#include "analysis/stalls/entry_list.h"

#include "base/util.h"

static size_t ring_index(const struct entry_store *store, uint64_t number)
{
    return (size_t)(number / store->chunk % (store->most / store->chunk + 1));
}

static void save_chunk(struct entry_store *store, struct entry_list *list)
{
    size_t index = ring_index(store, list->saved);
    struct entry_chunk *chunk = vec_at(&list->chunks, index);
    size_t place = chunk->has_place ? chunk->place : store->entries.count;
    *chunk = (struct entry_chunk){place, list->recent.items[store->chunk - 1].end_ns, true};
    paged_write(&store->entries, place, store->chunk, list->recent.items);
}

void entry_list_add(struct entry_store *store, struct entry_list *list, struct log_entry entry)
{
    uint64_t count = list->saved + list->recent.count - list->first;
    if (count >= store->most)
        list->first += count / 2;
    if (list->recent.count == 2 * store->chunk) {
        if (list->saved + store->chunk > list->first)
            save_chunk(store, list);
        list->saved += store->chunk;
        list->recent.count = store->chunk;
        memcpy(list->recent.items, list->recent.items + store->chunk, store->chunk * sizeof(entry));
    }
    vec_push(&list->recent, entry);
}

const struct log_entry *entry_list_get(struct entry_store *store, const struct entry_list *list,
                                       uint64_t number)
{
    if (number >= list->saved)
        return number - list->saved < list->recent.count ? &list->recent.items[number - list->saved]
                                                         : NULL;
    size_t place = list->chunks.items[ring_index(store, number)].place;
    return paged_get(&store->entries, place + (size_t)(number % store->chunk));
}

/* The same among the saved ones, of which it reads one chunk. */
static uint64_t find_saved(struct entry_store *store, const struct entry_list *list,
                           int64_t time_ns)
{
    uint64_t base = list->first - list->first % store->chunk;
    size_t chunks = (size_t)((list->saved - base) / store->chunk);
    size_t found = FIRST_WHERE(
        i, 0, chunks,
        list->chunks.items[ring_index(store, base + i * store->chunk)].end_ns > time_ns);
    if (found == chunks)
        return list->saved;
    base += found * store->chunk;
    return base +
           FIRST_WHERE(i, 0, store->chunk, entry_list_get(store, list, base + i)->end_ns > time_ns);
}

uint64_t entry_list_find(struct entry_store *store, const struct entry_list *list, int64_t time_ns)
{
    uint64_t number =
        list->saved + FIRST_WHERE(i, 0, list->recent.count, list->recent.items[i].end_ns > time_ns);
    if (number == list->saved && number > list->first)
        number = find_saved(store, list, time_ns);
    return number > list->first ? number : list->first;
}

const struct log_entry *entry_list_at(struct entry_store *store, const struct entry_list *list,
                                      int64_t time_ns, int64_t *until_ns)
{
    const struct log_entry *entry =
        entry_list_get(store, list, entry_list_find(store, list, time_ns));
    if (!entry)
        return NULL;
    bool has_begun = entry->start_ns <= time_ns;
    *until_ns = min64(*until_ns, has_begun ? entry->end_ns : entry->start_ns);
    return has_begun ? entry : NULL;
}

void entry_list_free(struct entry_list *list)
{
    vec_free(&list->recent);
    vec_free(&list->chunks);
}
