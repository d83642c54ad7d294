/* The triggers on one thread's waits: `queued`, `blocked` and `throttled`. It outlives the ledger's
 * intervals. A wait is judged when it ends, so that the alarm has its whole length; one that goes
 * on is caught by the patrol. Each fires once. */
#pragma once

#include "watch/alarm.h"

struct sentry;

/* The arguments must outlive it. */
struct sentry *sentry_create(const struct triggers *triggers, const struct bell *bell,
                             const struct analysis_context *context);
void sentry_destroy(struct sentry *sentry);

/* For each interval. */
void sentry_attach(struct sentry *sentry);
/* Looks at the waits that have not ended. It visits every thread. */
void sentry_patrol(struct sentry *sentry, bool is_last);
