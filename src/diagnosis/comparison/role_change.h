/* What one role says of the change in work. */
#pragma once

#include "diagnosis/comparison/role_work.h"

/* Whether its time on a CPU, or in one of its functions, has clearly grown. */
bool role_work_has_grown(const struct role_work *role);
/* For a role that both sides have. Its trend is unsure if its signs allow two readings. */
struct work_change role_work_change(const struct role_work *role);
/* The same by the turns that two roles take, whichever of them waits. */
struct work_change role_work_turns(const struct role_work *role, const struct role_work *peer);
