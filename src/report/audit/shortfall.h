/* An event's samples due, and where the missing ones went. */
#pragma once

#include "report/audit/audit.h"

/* Fills in the counts of an event that has its `sampled` and its `index`. */
void shortfall_count(const struct audit *audit, struct audit_event *event);
