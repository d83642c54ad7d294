/* Turns tracepoints, in time order, into events. They repeat a task's name each time; events give
 * it once, and again when it changes. */
#pragma once

#include "event/source.h"
#include "formats/tracepoint.h"

struct translator_cpu {
    bool witnessed; /* the ledger has been told who runs there */
    int32_t running;
};

/* A zeroed one, with `source` set, is ready. */
struct translator {
    struct source *source;
    event_list events;
    struct map tasks; /* by tid: what was last told of each */
    VEC(struct translator_cpu) cpus;
    int64_t time_ns; /* of the latest tracepoint */
    bool in_window;
    int64_t switches, surprises; /* all, and those from a task that no switch had put there */

    bool shifted_states;
    bool overrun;       /* the trace's start was overwritten, to a different time on each CPU */
    int64_t lost_early; /* before the first tracepoint */
    /* Judged from the start of the trace, until an event shows otherwise. */
    bool lacks_switches;
    bool lacks_exits[IRQ_SOFT + 1]; /* by class */
};

/* False if it makes no sense, and is counted as lost. Its CPU must be below EVENT_MAX_CPUS. */
bool translator_feed(struct translator *translator, const struct tracepoint *point);
/* After the last one. `name` is the file's, for a warning. */
void translator_finish(struct translator *translator, const char *name);
void translator_free(struct translator *translator);
