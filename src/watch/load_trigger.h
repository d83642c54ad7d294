/* The triggers on load, `cpu` and `irq`: shares of the last second, which moves on in steps. It
 * outlives the ledger's intervals. A trigger fires when a share has risen past its limit, and not
 * again until it has fallen back. */
#pragma once

#include "watch/alarm.h"

#define LOAD_TRIGGER_STEP_NS (100 * MS)

struct load_trigger;

/* The arguments must outlive it. */
struct load_trigger *load_trigger_create(const struct triggers *triggers,
                                         const struct alarm_sink *alarms,
                                         const struct analysis_context *context);
void load_trigger_destroy(struct load_trigger *load_trigger);

/* For each interval. */
void load_trigger_attach(struct load_trigger *load_trigger);
/* At each multiple of LOAD_TRIGGER_STEP_NS, which the ledger has been advanced to. */
void load_trigger_step(struct load_trigger *load_trigger, int64_t now_ns);
