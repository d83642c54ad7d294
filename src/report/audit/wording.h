/* An audit's reasons and advice, in sentences. */
#pragma once

#include "report/audit/audit.h"

/* Sets the summary, the advice and the command of an event that has its figures and its ground. */
void wording_add(struct audit *audit, struct audit_event *event);
