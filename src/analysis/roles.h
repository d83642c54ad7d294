/* Which threads do the same job. Two do if their programs and names agree, digits aside, and they
 * were seen with the same user stack. A thread that has no stack goes by where it sleeps longest.
 */
#pragma once

#include "analysis/analysis.h"

struct thread_role {
    size_t id;
    const char *name; /* the innermost function that all its stacks share, or the threads' name */
};

struct analysis *roles_create(const struct analysis_context *context);
/* Leaves out the threads that an activity report, which must be the older, has no room for. */
void roles_limit_to(struct analysis *analysis, const struct analysis *activity);

/* Once it is finished. A thread that is outside the scope, or was left out, has no name. */
struct thread_role roles_of(const struct analysis *analysis, uint64_t serial);

/* The length of a thread's name without the number at its end. */
size_t roles_stem_length(const char *name);
