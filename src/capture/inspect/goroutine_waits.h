/* Tells where the goroutines of the scope's Go programs wait, a few times a second. */
#pragma once

#include "capture/inspect/inspection.h"

/* `read_ns` remembers when each process was last read. */
void goroutine_waits_inspect(struct inspection *inspection, struct map *read_ns);
