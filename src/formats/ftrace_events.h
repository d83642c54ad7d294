/* Turns the parsed lines of a text trace into events. Text repeats a task's name on every line;
 * events give it once, and again when it changes. */
#pragma once

#include "event/source.h"
#include "formats/ftrace_line.h"

struct ftrace_cpu {
    bool witnessed; /* the ledger has been told who runs there */
    int32_t running;
};

/* A zeroed one, with `source` set, is ready. */
struct ftrace_translator {
    struct source *source;
    event_list events;
    struct map names, pids; /* by tid, as last told */
    VEC(struct ftrace_cpu) cpus;
    bool shifted_states;
    bool overrun; /* the trace's start was overwritten, to a different time on each CPU */
    bool has_switches;
    /* Judged from the start of the trace, until an event shows otherwise. */
    bool lacks_switches;
    bool lacks_exits[IRQ_SOFT + 1]; /* by class */
};

/* False if the line is of a kind that we need, and its fields make no sense. */
bool ftrace_translate(struct ftrace_translator *translator, const struct ftrace_line *line);
void ftrace_translate_loss(struct ftrace_translator *translator, int64_t time_ns, int64_t cpu,
                           int64_t count);
void ftrace_translator_free(struct ftrace_translator *translator);
