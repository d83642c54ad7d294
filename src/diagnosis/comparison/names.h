/* What programs, threads and functions are matched by across two traces, whose ids, addresses and
 * temporary paths differ. */
#pragma once

#include "base/strpool.h"

enum side { BEFORE, AFTER, SIDES };

/* Zero it, and free both members. */
struct names {
    struct strpool strings; /* outlives the traces */
    struct map sides;       /* a name to a bit for each side that has it */
};

/* Both give NULL for NULL. The second leaves out the number at the end. */
const char *names_keep(struct names *names, const char *text);
const char *names_stem(struct names *names, const char *text);

/* `name` is from one of those. */
void names_note(struct names *names, enum side side, const char *name);
/* NULL for a name that only one side has, so that a program or a thread that the fix has renamed
 * still meets its counterpart. */
const char *names_shared(const struct names *names, const char *name);
