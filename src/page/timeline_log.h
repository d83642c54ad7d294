/* Keeps a timeline's entries: each of them, or once it is told to, only their overview. */
#pragma once

#include "page/timeline_overview.h"

struct timeline_log {
    bool only_sums; /* it may be set at any time, and never cleared */
    struct paged store;
    struct timeline_packed packed; /* from before that; only the finish adds them to the overview */
    struct timeline_overview overview;
};

/* An empty one. */
#define TIMELINE_LOG ((struct timeline_log){.store = PAGED(uint8_t), .overview = TIMELINE_OVERVIEW})

void timeline_log_put(struct timeline_log *log, const struct timeline_entry *entry);
void timeline_log_finish(struct timeline_log *log, int64_t end_ns);
/* For a finished log. False after the last entry. */
bool timeline_log_next(struct timeline_log *log, struct timeline_position *position,
                       struct timeline_entry *entry);
void timeline_log_free(struct timeline_log *log);

/* Sums are exact between multiples of this. */
static inline int64_t timeline_log_step_ns(const struct timeline_log *log)
{
    return log->overview.step_ns ? log->overview.step_ns : 1;
}
