/* The triggers on load, `cpu` and `irq`: shares of the last second, which moves on in steps. It
 * outlives the ledger's intervals. A trigger fires when a share has risen past its limit, and not
 * again until it has fallen back. */
#pragma once

#include "watch/alarm.h"

#define GAUGE_STEP_NS (100 * MS)

struct gauge;

/* The arguments must outlive it. */
struct gauge *gauge_create(const struct triggers *triggers, const struct bell *bell,
                           const struct analysis_context *context);
void gauge_destroy(struct gauge *gauge);

/* For each interval. */
void gauge_attach(struct gauge *gauge);
/* At each multiple of GAUGE_STEP_NS, which the ledger has been advanced to. */
void gauge_step(struct gauge *gauge, int64_t now_ns);
