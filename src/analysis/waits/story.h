/* Each thread's recent past, which is what it takes to follow a wait through its wakers. When a
 * wait ends, all that its waker did meanwhile has been booked, so one pass is enough.
 *
 * It is a report without tables. Create it before the reports that use it: it must hear each span
 * first. */
#pragma once

#include "analysis/waits/chain.h"

/* A span, as a chain needs it. */
struct moment {
    int64_t start_ns, end_ns;
    struct place *place;
    uint64_t waker; /* the serial of the thread that ended a sleep, or 0 */
    const char *waker_work;
    struct place *interrupt; /* that ended it instead, or NULL */
};

struct story;

/* Unless it is `exact`, it samples moments within waits once following each would be slow. */
struct story *story_create(const struct analysis_context *context, bool exact);
void story_destroy(struct story *story);

/* The moment that the span just heard became. */
const struct moment *story_latest(const struct story *story);
/* The place of a span that is not booked yet. */
struct place *story_place(struct story *story, const struct span *span);

/* Adds `ns` under `root`, divided among the chains that a thread's moment had from `from_ns` to
 * `to_ns`. */
void story_follow(struct story *story, const struct step *first, const struct moment *moment,
                  int64_t from_ns, int64_t to_ns, int64_t ns, struct link *root);

/* Where its users keep their trees. */
struct chains *story_chains(struct story *story);
