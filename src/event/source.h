/* A source of events, live or from a file, and what it knows about itself. */
#pragma once

#include "base/error.h"
#include "base/strpool.h"
#include "event/event.h"
#include "event/sampled.h"

/* What a source can see. What it cannot is null in reports, never zero. */
enum capability {
    SEES_WAKEUPS = 1 << 0,
    SEES_HARDIRQS = 1 << 1,
    SEES_SOFTIRQS = 1 << 2,
    SEES_PIDS = 1 << 3,
    SEES_PROCSTAT = 1 << 4,
    SEES_STEAL = 1 << 5,
    SEES_CGROUPS = 1 << 6,
    SEES_PIDNS = 1 << 7,
    SEES_THROTTLING = 1 << 8,
    SEES_STACKS = 1 << 9,
    SEES_SITES = 1 << 10,  /* the system call, its object and the depth of each sleep */
    SEES_TIMERS = 1 << 11, /* when the timer that ended a sleep was due */
};

#define CAPABILITY_COUNT 12
#define SEES_REASONS (SEES_SITES | SEES_STACKS) /* either tells why a thread sleeps */

/* The name of the sight `1 << bit`, as JSON and recordings spell it. */
const char *source_capability_name(unsigned bit);

/* The scope options as they were typed; NULL where not given. */
struct scope_text {
    const char *pids, *trees, *tids, *cgroups, *cpus;
    bool everything; /* --system-wide: ignore the scope that a program or a recording brings */
};

static inline bool scope_text_names_threads(const struct scope_text *text)
{
    return text->pids || text->trees || text->tids || text->cgroups;
}

/* Strings are NULL and numbers NO_VALUE where unknown. A source may learn more as it reads. */
struct source_info {
    const char *format;  /* "live", "recording", "ftrace", "perf.data", "trace.dat" or "ctf" */
    const char *backend; /* what captured the events: such as "bpf", "ftrace", "perf" or "lttng" */
    const char *path;
    const char *hostname, *kernel, *arch;
    int64_t version; /* of the recording format */
    int64_t tick_ns;
    int64_t realtime_offset_ns; /* the trace's clock plus this is the time since 1970 */
    int64_t cost_ns;            /* the tracer's own CPU time in the window */
    int64_t part_offset_ns; /* if it was cut out of a longer trace: how far into that it starts */
    unsigned sees;
    unsigned unwanted; /* what a live one was not asked to see, and nobody misses */
    /* 1 if it takes task snapshots, delivers every wake-up, and checks at each interrupt which task
     * is running. What other sources merely omit is then a sign of lost events. */
    int64_t strict;
    /* 1 if it sees only some threads. Where it has none of them on a CPU, that CPU is unknown. */
    int64_t per_task;
    int64_t is_guest; /* 1 if the machine is virtual */

    const char *program;
    int64_t program_pid, program_exit_code, program_signal;
    int64_t program_stopped; /* 1 if the trace ended first, and cpuwhy ended the program */
    struct scope_text scope;

    const struct sampled_event *sampled; /* a mark names one by its index */
    size_t sampled_count;
    int64_t cpu_count;          /* of the machine, if a profile says */
    int64_t samples, throttles; /* perf.data's records so far, those of tracepoints too */
    bool truncated;
    int64_t damaged_parts; /* chunks or lines that could not be read */
    const char *warning;   /* about the first fault in the input, for standard error */
};

/* What the reader of a source has a use for. */
enum wanted_events {
    WANTS_SWITCHES,       /* and no marks */
    WANTS_SWITCHES_FIRST, /* it needs them, and takes a profile too */
    WANTS_EITHER,
    WANTS_PROFILE_FIRST,
    WANTS_OFF_CPU,  /* switches, or else marks of the time off the CPU */
    WANTS_ANYTHING, /* even a trace with neither */
};

/* Events in time order, valid until the next read. No later one is before the watermark. */
struct batch {
    const struct event *events;
    size_t count;
    int64_t watermark_ns;
    bool last; /* then the watermark is the end of the window */
};

/* Asked once the window has opened, perhaps on another thread: the time from which its reader wants
 * the events. */
struct wanted_start {
    int64_t (*ask)(const void *user, const struct source_info *info, int64_t window_ns);
    const void *user;
};

struct source {
    struct source_info info;
    struct strpool strings;
    struct sampled_event sampled[SAMPLED_MOST];
    /* May be set before the first read. The source may then give a saved state in place of events
     * that come before that time. */
    struct wanted_start wanted_start;
    bool (*read)(struct source *source, struct batch *batch, struct error *error);
    void (*destroy)(struct source *source); /* releases what the implementation holds */
    /* Live sources only: ends the window at `time_ns`, unless it was to end sooner. A time that has
     * passed stands for the present, unless the reading is far behind. */
    void (*stop)(struct source *source, int64_t time_ns);
};

/* Implementations embed `struct source` first in a block from malloc. */
void source_init(struct source *source, const char *format);
void source_close(struct source *source);

/* Returns its index, or -1 if there are too many. */
int source_add_sampled(struct source *source, const struct sampled_event *event);

/* The index of the one that `name` means, with or without its modifiers; or -1. */
int source_find_sampled(const struct source_info *info, const char *name);
/* The error for one that has no sampled event. Returns false. */
bool source_lacks_profile(const char *name, struct error *error);

/* And that for one with no switch. */
bool source_lacks_switches(const char *name, struct error *error);

/* Sets the warning, unless there is one. */
void source_warn(struct source *source, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
