#include "analysis/waits/chain.h"

#include "base/memory.h"
#include "base/random.h"

/* Threads that are told apart at one link. */
#define MOST_THREADS 4096
/* Thinning: the links that may be added between two rounds, how deep all are kept, and the part of
 * its first link's time below which a chain is rare. */
#define MOST_NEW_LINKS 16384
#define KEPT_DEPTH 2
#define RARE_PARTS 2048
#define FEWEST_BUCKETS 64

static uint32_t hash_after(uint32_t before, const struct place *place, const char *work)
{
    return (
        uint32_t)(map_pair((uint64_t)before << 32 ^ (uintptr_t)place ^ (uintptr_t)work << 8, 0) >>
                  32);
}

static struct link **bucket_of(const struct chains *chains, uint32_t hash)
{
    return &chains->buckets.items[hash & (chains->buckets.count - 1)];
}

static void add_to_bucket(struct chains *chains, struct link *link)
{
    struct link **bucket = bucket_of(chains, link->hash);
    link->next = *bucket;
    *bucket = link;
}

static void fill_buckets(struct chains *chains)
{
    size_t count = chains->buckets.count ? chains->buckets.count : FEWEST_BUCKETS;
    while (count <= 2 * chains->links.count)
        count *= 2;
    chains->buckets.count = 0;
    *vec_at(&chains->buckets, count - 1) = NULL;
    vec_each (link, &chains->links)
        add_to_bucket(chains, *link);
}

static struct link *add_link(struct chains *chains, struct link like)
{
    if (2 * chains->links.count >= chains->buckets.count)
        fill_buckets(chains);
    struct link *link = memory_resize(NULL, 1, sizeof(*link));
    *link = like;
    vec_push(&chains->links, link);
    add_to_bucket(chains, link);
    return link;
}

struct link *chains_add_root(struct chains *chains)
{
    return add_link(chains, (struct link){.hash = (uint32_t)chains->links.count});
}

static inline struct link *find(const struct chains *chains, uint32_t hash,
                                const struct link *parent, const struct place *place,
                                const char *work)
{
    struct link *link = *bucket_of(chains, hash);
    while (link && (link->parent != parent || link->place != place || link->work != work))
        link = link->next;
    return link;
}

struct link *chains_find(const struct chains *chains, const struct link *root,
                         const struct place *place)
{
    return find(chains, hash_after(root->hash, place, NULL), root, place, NULL);
}

static void count_thread(struct link *link, const struct step *step, int64_t ns)
{
    struct link_threads *threads = &link->threads;
    if (link->serial && link->serial != step->serial) {
        if (!threads->count)
            link_threads_add(threads, link->serial);
        struct link_thread *thread = threads->count + link->forgotten < MOST_THREADS
                                         ? link_threads_put(threads, step->serial)
                                         : link_threads_find(threads, step->serial);
        if (!thread || (thread->ns += ns) <= link->serial_ns)
            return;
        int64_t before_ns = thread->ns - ns;
        link_threads_put(threads, link->serial)->ns = link->serial_ns;
        link->serial_ns = before_ns;
    }
    link->serial = step->serial;
    link->serial_ns += ns;
    link->who = *step->who;
}

static inline struct link *link_for(struct chains *chains, uint32_t hash, struct link *parent,
                                    const struct step *step)
{
    struct link *link = find(chains, hash, parent, step->place, step->work);
    if (!link)
        link = parent->children =
            add_link(chains, (struct link){.place = step->place,
                                           .work = step->work,
                                           .parent = parent,
                                           .sibling = parent->children,
                                           .hash = hash,
                                           .depth = (uint16_t)(parent->depth + 1)});
    return link;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than CHAIN_MOST_LINKS
struct link *chains_add_copy(struct chains *chains, struct link *parent, const struct link *link,
                             struct place *place)
{
    struct step step = {place, link->serial, &link->who, link->work};
    struct link *copy =
        link_for(chains, hash_after(parent->hash, place, link->work), parent, &step);
    copy->ns += link->ns;
    if (link->serial)
        count_thread(copy, &step, link->serial_ns);
    /* Only the first of a link's threads has a name, so the others cannot become the first. */
    for (size_t i = 0; i < link->threads.capacity; i++) {
        const struct link_thread *thread = &link->threads.items[i];
        if (!thread->serial || thread->serial == link->serial)
            continue;
        link_threads_put(&copy->threads, copy->serial);
        link_threads_put(&copy->threads, thread->serial)->ns += thread->ns;
    }
    /* They may be the same threads, so their sum could be too many. */
    copy->forgotten = (uint16_t)max64(copy->forgotten, link->forgotten);
    if (copy->forgotten)
        link_threads_put(&copy->threads, copy->serial);
    link_each_child (child, link)
        chains_add_copy(chains, copy, child, child->place);
    return copy;
}

void chains_add(struct chains *chains, struct link *root, const struct step *steps, size_t count,
                int64_t ns)
{
    struct link *links[CHAIN_MOST_LINKS], *link = root;
    root->ns += ns;
    /* The links and their threads are too many for the cache, so a chain's are fetched at once. */
    uint32_t hashes[CHAIN_MOST_LINKS], hash = root->hash;
    for (size_t i = 0; i < count; i++) {
        hash = hashes[i] = hash_after(hash, steps[i].place, steps[i].work);
        const struct link *likely = *bucket_of(chains, hash);
        if (likely) {
            __builtin_prefetch(likely);
            __builtin_prefetch(&likely->threads.capacity);
        }
    }
    for (size_t i = 0; i < count; i++) {
        link = links[i] = link_for(chains, hashes[i], link, &steps[i]);
        link->ns += ns;
        if (link->threads.count)
            __builtin_prefetch(link_threads_home(&link->threads, steps[i].serial));
    }
    for (size_t i = 0; i < count; i++)
        if (steps[i].serial)
            count_thread(links[i], &steps[i], ns);
}

/* Rare chains that now count as one of them, which ends at `carrier`. */
struct pool {
    struct link *carrier;
    int64_t ns;
};

/* Of the chains through one second link. No time passes from one outcome to another. */
struct pools {
    int64_t rare_ns;
    struct pool by_outcome[OUTCOMES];
};

static void add_time(struct link *link, int64_t ns)
{
    for (; link && link->depth > KEPT_DEPTH; link = link->parent)
        link->ns += ns;
}

/* `outcome` is what the links before it have settled, from the second on. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than CHAIN_MOST_LINKS
static void pool_rare(struct chains *chains, struct link *link, struct pools *pools,
                      enum outcome outcome)
{
    int64_t own_ns = link_own_ns(link);
    if (outcome == OUTCOME_UNKNOWN)
        outcome = outcome_of(link->place);
    for (struct link *child = link->children; child; child = child->sibling)
        pool_rare(chains, child, pools, outcome);
    if (link->depth == KEPT_DEPTH || own_ns <= 0 || own_ns >= pools->rare_ns)
        return;
    struct pool *pool = &pools->by_outcome[outcome];
    bool wins = random_below(&chains->random, pool->ns + own_ns) < own_ns;
    int64_t gain_ns = wins ? pool->ns : -own_ns;
    add_time(link, gain_ns);
    add_time(pool->carrier, -gain_ns);
    pool->carrier = wins ? link : pool->carrier;
    pool->ns += own_ns;
    if (pool->ns >= pools->rare_ns)
        *pool = (struct pool){0};
}

static void free_link(struct link *link)
{
    free(link->threads.items);
    free(link);
}

void chains_thin(struct chains *chains)
{
    if (chains->links.count < chains->kept + chains->kept / 4 + MOST_NEW_LINKS)
        return;
    vec_each (link, &chains->links)
        if ((*link)->depth == KEPT_DEPTH)
            pool_rare(chains, *link, &(struct pools){(*link)->parent->ns / RARE_PARTS},
                      OUTCOME_UNKNOWN);

    /* A link is listed after its parent. */
    chains->kept = 0;
    vec_each (slot, &chains->links) {
        struct link *link = *slot;
        if (link->depth > KEPT_DEPTH && !link->ns) {
            free_link(link);
            continue;
        }
        chains->links.items[chains->kept++] = link;
        link->children = NULL;
        if (link->parent) {
            link->sibling = link->parent->children;
            link->parent->children = link;
        }
    }
    chains->links.count = chains->kept;
    fill_buckets(chains);
}

struct forgetting {
    const struct link *link;
    const struct map *ended;
};

static bool is_forgotten(const void *user, uint64_t serial)
{
    const struct forgetting *at = user;
    const struct map_entry *entry = map_find(at->ended, serial);
    return entry && serial != at->link->serial && (!entry->number || at->link->depth > KEPT_DEPTH);
}

void chains_forget(struct chains *chains, struct map *ended)
{
    vec_each (link, &chains->links) {
        struct map_entry *first =
            (*link)->depth <= KEPT_DEPTH ? map_find(ended, (*link)->serial) : NULL;
        if (first)
            first->number = 1;
    }
    vec_each (link, &chains->links)
        (*link)->forgotten += (uint16_t)link_threads_remove(&(*link)->threads, is_forgotten,
                                                            &(struct forgetting){*link, ended});
}

void chains_finish(struct chains *chains)
{
    vec_each (each, &chains->links) {
        struct link *link = *each;
        if (link->depth <= KEPT_DEPTH)
            continue;
        link->forgotten += (uint16_t)link->threads.count;
        free(link->threads.items);
        link->threads = (struct link_threads){0};
    }
}

void chains_free(struct chains *chains)
{
    vec_each (link, &chains->links)
        free_link(*link);
    vec_free(&chains->links);
    vec_free(&chains->buckets);
}
