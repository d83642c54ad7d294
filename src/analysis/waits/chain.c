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

struct link *chains_add_root(struct chains *chains)
{
    struct link *link = NEW(struct link);
    vec_push(&chains->links, link);
    return link;
}

/* Leaves in `*hash` where the link is, or would be. */
static struct link *find(const struct chains *chains, const struct link *parent,
                         const struct place *place, const char *work, uint64_t *hash)
{
    *hash = ((uintptr_t)parent * 1000003 + place->index) * 1000003 + (uintptr_t)work;
    struct link *link = NULL;
    while ((link = map_get(&chains->by_hash, *hash)) &&
           (link->parent != parent || link->place != place || link->work != work))
        ++*hash;
    return link;
}

struct link *chains_find(const struct chains *chains, const struct link *root,
                         const struct place *place)
{
    uint64_t hash = 0;
    return find(chains, root, place, NULL, &hash);
}

/* Where the thread is, or would be. The table must have a free place. */
static struct link_thread *place_in(const struct link_threads *threads, uint64_t serial)
{
    size_t at = (size_t)(serial * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    for (;; at++) {
        struct link_thread *thread = &threads->items[at & (threads->capacity - 1)];
        if (thread->serial == serial || !thread->serial)
            return thread;
    }
}

static struct link_thread *find_thread(const struct link *link, uint64_t serial)
{
    struct link_thread *thread = link->threads.count ? place_in(&link->threads, serial) : NULL;
    return thread && thread->serial ? thread : NULL;
}

static struct link_thread *add_thread(struct link *link, uint64_t serial)
{
    struct link_threads *threads = &link->threads, old = *threads;
    if (8 * ++threads->count > 7 * threads->capacity) {
        threads->capacity = old.capacity ? 2 * old.capacity : 4;
        threads->items = memory_zeroed(threads->capacity, sizeof(*threads->items));
        for (size_t i = 0; i < old.capacity; i++)
            if (old.items[i].serial)
                *place_in(threads, old.items[i].serial) = old.items[i];
        free(old.items);
    }
    struct link_thread *thread = place_in(threads, serial);
    thread->serial = serial;
    return thread;
}

static struct link_thread *put_thread(struct link *link, uint64_t serial)
{
    struct link_thread *thread = find_thread(link, serial);
    return thread ? thread : add_thread(link, serial);
}

static void count_thread(struct link *link, const struct step *step, int64_t ns)
{
    if (link->serial && link->serial != step->serial) {
        if (!link->threads.count)
            add_thread(link, link->serial);
        struct link_thread *thread = link->threads.count < MOST_THREADS
                                         ? put_thread(link, step->serial)
                                         : find_thread(link, step->serial);
        if (!thread || (thread->ns += ns) <= link->serial_ns)
            return;
        int64_t before_ns = thread->ns - ns;
        put_thread(link, link->serial)->ns = link->serial_ns;
        link->serial_ns = before_ns;
    }
    link->serial = step->serial;
    link->serial_ns += ns;
    link->who = *step->who;
}

static inline struct link *link_for(struct chains *chains, struct link *parent,
                                    const struct step *step)
{
    uint64_t hash = 0;
    struct link *link = find(chains, parent, step->place, step->work, &hash);
    if (!link) {
        link = map_put(&chains->by_hash, hash)->pointer = chains_add_root(chains);
        *link = (struct link){.place = step->place,
                              .work = step->work,
                              .parent = parent,
                              .sibling = parent->children,
                              .depth = parent->depth + 1};
        parent->children = link;
    }
    return link;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than CHAIN_MOST_LINKS
struct link *chains_add_copy(struct chains *chains, struct link *parent, const struct link *link,
                             struct place *place)
{
    struct step step = {place, link->serial, &link->who, link->work};
    struct link *copy = link_for(chains, parent, &step);
    copy->ns += link->ns;
    if (link->serial)
        count_thread(copy, &step, link->serial_ns);
    /* Only the first of a link's threads has a name, so the others cannot become the first. */
    for (size_t i = 0; i < link->threads.capacity; i++) {
        const struct link_thread *thread = &link->threads.items[i];
        if (!thread->serial || thread->serial == link->serial)
            continue;
        put_thread(copy, copy->serial);
        put_thread(copy, thread->serial)->ns += thread->ns;
    }
    link_each_child (child, link)
        chains_add_copy(chains, copy, child, child->place);
    return copy;
}

void chains_add(struct chains *chains, struct link *root, const struct step *steps, size_t count,
                int64_t ns)
{
    struct link *parent = root;
    root->ns += ns;
    for (const struct step *step = steps; step < steps + count; step++) {
        struct link *link = link_for(chains, parent, step);
        link->ns += ns;
        if (step->serial)
            count_thread(link, step, ns);
        parent = link;
    }
}

static enum outcome outcome_of(const struct place *place)
{
    if (place->key.is_interrupt)
        return strcmp(place_reason_name(place), "timer") == 0 ? OUTCOME_TIMER : OUTCOME_INTERRUPT;
    switch (place->key.term) {
    case TERM_RUNNING:
        return OUTCOME_RUNNING;
    case TERM_QUEUED:
        return OUTCOME_QUEUED;
    case TERM_THROTTLED:
        return OUTCOME_THROTTLED;
    default:
        return place->reason == REASON_IO       ? OUTCOME_IO
               : place->reason == REASON_MEMORY ? OUTCOME_MEMORY
                                                : OUTCOME_UNKNOWN;
    }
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
    map_free(&chains->by_hash);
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
            uint64_t hash = 0;
            find(chains, link->parent, link->place, link->work, &hash);
            map_put(&chains->by_hash, hash)->pointer = link;
            link->sibling = link->parent->children;
            link->parent->children = link;
        }
    }
    chains->links.count = chains->kept;
}

void chains_free(struct chains *chains)
{
    vec_each (link, &chains->links)
        free_link(*link);
    vec_free(&chains->links);
    map_free(&chains->by_hash);
}

bool link_has_thread(const struct link *link, uint64_t serial)
{
    return link->serial == serial || find_thread(link, serial);
}

int64_t link_thread_ns(const struct link *link, uint64_t serial)
{
    const struct link_thread *thread = find_thread(link, serial);
    return link->serial == serial ? link->serial_ns : thread ? thread->ns : 0;
}

const struct link *link_child_at(const struct link *link, const struct place *place)
{
    link_each_child (child, link)
        if (child->place == place)
            return child;
    return NULL;
}

const struct link *link_largest_child(const struct link *link)
{
    const struct link *largest = NULL;
    for (const struct link *child = link->children; child; child = child->sibling)
        if (child->ns >= (largest ? largest->ns : 1))
            largest = child;
    return largest;
}

int64_t link_own_ns(const struct link *link)
{
    int64_t own_ns = link->ns;
    for (const struct link *child = link->children; child; child = child->sibling)
        own_ns -= child->ns;
    return own_ns;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than CHAIN_MOST_LINKS
void link_each_outcome(const struct link *link,
                       void (*visit)(void *user, const struct link *link, enum outcome outcome,
                                     int64_t ns),
                       void *user)
{
    visit(user, link, OUTCOME_UNKNOWN, link_own_ns(link));
    for (const struct link *child = link->children; child; child = child->sibling) {
        if (outcome_of(child->place) == OUTCOME_UNKNOWN)
            link_each_outcome(child, visit, user);
        else
            visit(user, child, outcome_of(child->place), child->ns);
    }
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[OUTCOMES] = {"io",        "memory", "running",   "queued",
                                                "throttled", "timer",  "interrupt", "unknown"};
    return names[outcome];
}
