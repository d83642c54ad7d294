/* From an event's counts to its verdict. */
#pragma once

#include "report/audit/audit.h"

/* Sets the ground, the soundness and the misfit of an event that has its counts and its parts. */
void judgement_pass(const struct audit *audit, struct audit_event *event);
