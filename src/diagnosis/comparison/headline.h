/* A speedup in words, or why there is none. */
#pragma once

#include "diagnosis/comparison/speedup.h"

/* The caller frees it. */
char *headline_say(const struct speedup *speedup, const struct run *const runs[SIDES]);
/* What the speedup was measured by, as JSON spells it; NULL if there is none. */
const char *headline_measure(const struct speedup *speedup);
