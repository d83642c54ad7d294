/* What goes into a recording of a part of a trace: the ledger's state at the start of the range,
 * and then the events that it is fed. */
#pragma once

#include "run/pipeline.h"
#include "run/redaction.h"

/* Zero it, then set the first two members. */
struct clip {
    const struct pipeline *pipeline;
    struct redaction *redaction; /* or NULL */
    struct source_info info;     /* for the writer */
    event_list events;
};

void clip_begin(struct clip *clip, int64_t start_ns);
void clip_add(struct clip *clip, const struct event *event);
/* What it has gathered from the source's batch `read`. It holds until the next event is added. */
struct batch clip_take(struct clip *clip, const struct batch *read, const struct source_info *info,
                       const struct scope *scope);
