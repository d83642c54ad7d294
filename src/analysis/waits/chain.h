/* Chains, summed: a tree in which each path from the root is a thread that waited, the thread that
 * it waited for, and so on. A link has the time of all the chains that pass through it. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/waits/link_threads.h"
#include "analysis/waits/place.h"

#define CHAIN_MOST_LINKS 8

/* One thread of a chain at one moment, or an interrupt. */
struct step {
    struct place *place;
    uint64_t serial; /* 0 for an interrupt */
    const struct identity *who;
    const char *work;
};

struct link {
    struct link *parent;
    struct place *place; /* NULL at a root */
    const char *work;
    struct link *next; /* in its bucket */
    int64_t ns;

    uint64_t serial; /* of the thread with the most time here */
    int64_t serial_ns;
    struct link_threads threads; /* empty until there is a second thread */
    struct identity who;         /* that thread */

    struct link *children, *sibling;
    uint32_t hash;      /* of the chain up to it */
    uint16_t depth;     /* 0 at a root */
    uint16_t forgotten; /* threads that are only counted */
};

/* A zeroed one is empty. */
struct chains {
    VEC(struct link *) links;
    VEC(struct link *) buckets; /* a power of two, and twice the links or more */
    size_t kept;                /* links, when it was last thinned */
    uint64_t random;
};

struct link *chains_add_root(struct chains *chains);
void chains_add(struct chains *chains, struct link *root, const struct step *steps, size_t count,
                int64_t ns);
/* Adds a link of other chains, with all below it, under `parent` and as one for `place`. */
struct link *chains_add_copy(struct chains *chains, struct link *parent, const struct link *link,
                             struct place *place);
/* The link under `root` for a place, or NULL. */
struct link *chains_find(const struct chains *chains, const struct link *root,
                         const struct place *place);
/* If there are very many links, frees the rare ones past the second of a chain. Their time goes to
 * others among them with the same outcome, drawn by weight, so every link keeps its expected share.
 */
void chains_thin(struct chains *chains);
/* `ended` has the serials of threads that no chain will have again. They are then only counted,
 * except in the first two links of a chain if their number in the map is not 0. It sets that of
 * each such link's first thread. */
void chains_forget(struct chains *chains, struct map *ended);
/* The same for every thread past the first two links, once no chain is to be added or copied. */
void chains_finish(struct chains *chains);
void chains_free(struct chains *chains);

static inline int64_t link_thread_count(const struct link *link)
{
    return max64(link->serial != 0, (int64_t)link->threads.count + link->forgotten);
}

bool link_has_thread(const struct link *link, uint64_t serial);
/* The time that the link has of one thread. */
int64_t link_thread_ns(const struct link *link, uint64_t serial);
/* The child for a place, or NULL. `link` may be NULL. */
const struct link *link_child_at(const struct link *link, const struct place *place);
/* NULL if it has no child with any time. */
const struct link *link_largest_child(const struct link *link);
/* The time of the chains that end at it. */
int64_t link_own_ns(const struct link *link);

static inline const struct link *link_first_child(const struct link *link)
{
    return link ? link->children : NULL;
}

#define link_each_child(child, parent) \
    for (const struct link *(child) = link_first_child(parent); (child); (child) = (child)->sibling)

/* What the waits at a link come down to. */
enum outcome {
    OUTCOME_IO,     /* a later link waits for I/O */
    OUTCOME_MEMORY, /* or for memory; failing those, the last link is one of the rest */
    OUTCOME_RUNNING,
    OUTCOME_QUEUED,
    OUTCOME_THROTTLED,
    OUTCOME_TIMER,
    OUTCOME_INTERRUPT,
    OUTCOME_UNKNOWN,
    OUTCOMES
};

/* OUTCOME_UNKNOWN if a chain through this place is settled by a later link, or by none. */
enum outcome outcome_of(const struct place *place);
/* Calls `visit` for each link below `link` that settles some of its time. */
void link_each_outcome(const struct link *link,
                       void (*visit)(void *user, const struct link *link, enum outcome outcome,
                                     int64_t ns),
                       void *user);
const char *outcome_name(enum outcome outcome);
