/* Which threads a live source is to look at, as the scope and the ledger have it. */
#pragma once

#include "capture/live.h"
#include "run/pipeline.h"

struct watchlist {
    const struct pipeline *pipeline; /* which has its ledger before the source is read */
    struct scope *scope;
    int32_t program; /* its pid, or 0 */
};

/* Sets the functions through which the source asks. */
void watchlist_offer(struct watchlist *watchlist, struct live_options *live);

/* Whether the scope names threads by id alone, and all of them are gone. */
bool watchlist_has_ended(const struct watchlist *watchlist);
