/* A parsed command line, and what its shared options mean for the session. */
#pragma once

#include "run/session.h"

/* Of the options that commands share. A command takes those of the groups that it names. */
enum option_group {
    OPTIONS_ANY = 1 << 0,
    OPTIONS_JSON = 1 << 1,
    OPTIONS_INPUT = 1 << 2,
    OPTIONS_RESULT = 1 << 3, /* where the result goes, and as CSV */
    OPTIONS_TRACE = 1 << 4,  /* live tracing and a program */
    OPTIONS_SCOPE = 1 << 5,
    OPTIONS_TIME = 1 << 6,
    OPTIONS_INTERVAL = 1 << 7,
    OPTIONS_SYMBOLS = 1 << 8,     /* where a perf.data file's symbols are */
    OPTIONS_SAMPLING = 1 << 9,    /* the event and its rate */
    OPTIONS_BACKGROUND = 1 << 10, /* the profile that comes with a trace */
    OPTIONS_CPU_TIME = 1 << 11,
    OPTIONS_CACHE = 1 << 12,
    OPTIONS_METRICS = 1 << 13,
};

#define OPTIONS_OF_A_REPORT \
    (OPTIONS_JSON | OPTIONS_INPUT | OPTIONS_RESULT | OPTIONS_TRACE | OPTIONS_SCOPE | \
     OPTIONS_TIME | OPTIONS_INTERVAL)

#define MOST_OPERANDS 2

struct options {
    struct session_options session;
    void *flags; /* the command's `struct flags`, which starts zeroed */
    struct strpool strings;
    const char *operands[MOST_OPERANDS];
    size_t operand_count;

    const char *file_operand; /* the input, if it came without -i */
    const char *output, *time, *stacks, *unwind, *frequency, *buffer;
    int64_t limit, cpu_time_ns, most_cgroups;
    bool help, version, json, csv;
    bool no_save, no_profile, always_diagnose;
};

/* Checks the shared options against each other, and derives the session's from them. */
bool options_settle(struct options *options, bool has_file_operand, struct error *error);
/* Sets the session's stacks from --stacks, or else from whether the command has a use for them. */
void options_choose_stacks(struct options *options, bool wanted);
/* Adds the low-rate profile to a live trace that has stacks, or for which one was asked. */
void options_choose_background(struct options *options);
/* Keeps a live trace in the cache folder, unless --no-save is given. */
void options_choose_cache(struct options *options);
/* Ends the trace after `count` intervals, unless it ends sooner or `count` is 0. */
void options_limit_intervals(struct options *options, int64_t count);
bool options_check_cpu_time(const struct options *options, struct error *error);
void options_free(struct options *options);

/* A duration above zero; `what` names it in the error. */
bool options_parse_duration(const char *what, const char *text, int64_t *ns, struct error *error);
/* For an operand that sets what `option` does too. */
bool options_parse_time_operand(const char *what, const char *option, const char *text, int64_t *ns,
                                struct error *error);
bool options_parse_count(const char *what, const char *text, int64_t *count, struct error *error);
