/* Runs top's session in a thread of its own, so that a slow terminal loses no event and a slow
 * source delays no key. Live, each interval replaces one that was not taken; a file waits until it
 * is.
 */
#pragma once

#include "run/session.h"
#include "top/top_interval.h"

struct top_feed;

struct top_news {
    char *warning;  /* or NULL; the caller frees it */
    bool has_ended; /* and its last interval is taken */
    bool has_failed;
};

/* There is one at a time. With `takes_stacks_on_demand`, see top_feed_want_stacks. */
struct top_feed *top_feed_start(const struct session_options *options, bool takes_stacks_on_demand,
                                struct error *error);
void top_feed_stop(struct top_feed *feed);

/* It can be read when there may be an interval or news. */
int top_feed_descriptor(const struct top_feed *feed);
/* Call it before looking for either. */
void top_feed_acknowledge(struct top_feed *feed);
/* NULL if none is ready. The caller owns it. */
struct top_interval *top_feed_take(struct top_feed *feed);
/* Fills `error` if it has failed. */
struct top_news top_feed_news(struct top_feed *feed, struct error *error);

/* Live only. Ends the interval now, and goes on with those of `interval_ns`. */
void top_feed_refresh(struct top_feed *feed, int64_t interval_ns);
/* Stacks and their symbols cost far more than all else. So the trace starts afresh with them when
 * they are wanted, and again without when they have not been for a while. */
void top_feed_want_stacks(struct top_feed *feed, bool wanted);
