/* Chains, summed: a tree in which each path from the root is a thread that waited, the thread that
 * it waited for, and so on. A link has the time of all the chains that pass through it. */
#pragma once

#include "analysis/waits/place.h"
#include "report/report.h"

#define CHAIN_MOST_LINKS 8

/* One thread of a chain at one moment, or an interrupt. */
struct step {
    struct place *place;
    uint64_t serial; /* 0 for an interrupt */
    const struct identity *who;
    const char *work;
};

struct link {
    struct place *place; /* NULL at a root */
    const char *work;
    int64_t ns;
    struct link *parent, *children, *sibling;
    int depth; /* 0 at a root */

    struct identity who; /* the thread with the most time here */
    uint64_t serial;
    int64_t serial_ns;
    struct map threads; /* serial to time, once there is a second thread */
};

/* A zeroed one is empty. */
struct chains {
    VEC(struct link *) links;
    struct map by_hash;
    size_t kept; /* links, when it was last thinned */
    uint64_t random;
};

struct link *chains_add_root(struct chains *chains);
void chains_add(struct chains *chains, struct link *root, const struct step *steps, size_t count,
                int64_t ns);
/* The link under `root` for a place, or NULL. */
struct link *chains_find(const struct chains *chains, const struct link *root,
                         const struct place *place);
/* If there are very many links, frees the rare ones past the second of a chain. Their time goes to
 * others among them with the same outcome, drawn by weight, so every link keeps its expected share.
 */
void chains_thin(struct chains *chains);
void chains_free(struct chains *chains);

bool link_has_thread(const struct link *link, uint64_t serial);
/* NULL if it has no child with any time. */
const struct link *link_largest_child(const struct link *link);
/* The time of the chains that end at it. */
int64_t link_own_ns(const struct link *link);

struct link_row {
    int64_t tid, pid;
    const char *comm, *reason, *call, *work;
    int64_t threads, ns;
    double share;
    const struct place *place;
};

typedef VEC(struct link_row) link_rows;

#define LINK_COLUMN(member, type_, help_) \
    { \
        .key = #member, .type = (type_), .offset = offsetof(struct link_row, member), \
        .help = (help_) \
    }

/* For a row that is, or starts with, a link_row. */
#define LINK_COLUMNS \
    LINK_COLUMN(tid, COLUMN_NUMBER, "the thread with the most time here; null for an interrupt"), \
        LINK_COLUMN(pid, COLUMN_NUMBER, "its process"), \
        LINK_COLUMN(comm, COLUMN_TEXT, "its name, or the interrupt's"), \
        LINK_COLUMN(reason, COLUMN_TEXT, \
                    "why it waits; or running, queued, throttled, unknown, interrupt"), \
        LINK_COLUMN(call, COLUMN_TEXT, "the system call that it waits in"), \
        LINK_COLUMN(work, COLUMN_TEXT, "a kworker's work function"), \
        LINK_COLUMN(threads, COLUMN_NUMBER, "how many different threads the link stands for"), \
        LINK_COLUMN(share, COLUMN_REAL, \
                    "of the row's time, the part whose chain comes through here")

extern const struct column link_columns[];

struct link_row link_describe(const struct link *link, int64_t whole_ns);
/* From `first`, which may be NULL, through the largest child of each. */
void link_list_largest(const struct link *first, int64_t whole_ns, link_rows *rows);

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

/* Calls `visit` for each link below `link` that settles some of its time. */
void link_each_outcome(const struct link *link,
                       void (*visit)(void *user, const struct link *link, enum outcome outcome,
                                     int64_t ns),
                       void *user);
const char *outcome_name(enum outcome outcome);
