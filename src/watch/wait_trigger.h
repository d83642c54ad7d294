/* The triggers on one thread's waits: `queued`, `blocked` and `throttled`. It outlives the ledger's
 * intervals. A wait is judged when it ends, so that the alarm has its whole length; one that goes
 * on is caught by the patrol. Each fires once. */
#pragma once

#include "watch/alarm.h"

struct wait_trigger;

/* The arguments must outlive it. */
struct wait_trigger *wait_trigger_create(const struct triggers *triggers,
                                         const struct alarm_sink *alarms,
                                         const struct analysis_context *context);
void wait_trigger_destroy(struct wait_trigger *wait_trigger);

/* For each interval. */
void wait_trigger_attach(struct wait_trigger *wait_trigger);
/* Looks at the waits that have not ended. It visits every thread. */
void wait_trigger_check(struct wait_trigger *wait_trigger, bool is_last);
