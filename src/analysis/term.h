/* What reports and exports call the ledger's terms. */
#pragma once

#include "ledger/ledger.h"

static inline const char *term_name(enum term term)
{
    static const char *const names[] = {
        [TERM_RUNNING] = "running",     [TERM_IDLE] = "idle",       [TERM_QUEUED] = "queued",
        [TERM_THROTTLED] = "throttled", [TERM_BLOCKED] = "blocked", [TERM_UNKNOWN] = "unknown"};
    return names[term];
}
