/* Whom each long sleep waits for, and whether it has a time limit. */
#pragma once

#include "capture/inspect/inspection.h"

/* It updates the views too. `done` has the sleeps that were looked at. */
void sleep_owners_inspect(struct inspection *inspection, struct map *done);
