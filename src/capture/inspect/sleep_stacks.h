/* The user stack of a long sleep that has none, unwound while the thread sleeps. */
#pragma once

#include "capture/inspect/inspection.h"

/* `done` has the sleeps that were tried. */
void sleep_stacks_inspect(struct inspection *inspection, struct map *done);
