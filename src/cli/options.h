/* The options of all commands, in one table. Parsing and help both come from it. */
#pragma once

#include "report/offcpu.h"
#include "report/timehist_options.h"
#include "run/session.h"

/* A command takes the options of the groups that it names. */
enum option_group {
    OPTIONS_ANY = 1 << 0,
    OPTIONS_JSON = 1 << 1,
    OPTIONS_INPUT = 1 << 2,
    OPTIONS_RESULT = 1 << 3, /* where the result goes, and as CSV */
    OPTIONS_TRACE = 1 << 4,  /* live tracing and a program */
    OPTIONS_REPORT = 1 << 5, /* parts of the trace */
    OPTIONS_EXPLAIN = 1 << 6,
    OPTIONS_RECORD = 1 << 7,
    OPTIONS_THREADS = 1 << 8,
    OPTIONS_IRQS = 1 << 9,
    OPTIONS_BCC = 1 << 10,
    OPTIONS_CPUDIST = 1 << 11,
    OPTIONS_RUNQLAT = 1 << 12,
    OPTIONS_SYMBOLS = 1 << 13, /* where a perf.data file's symbols are */
    OPTIONS_WAITS = 1 << 14,
    OPTIONS_AUDIT = 1 << 15,
    OPTIONS_SAMPLING = 1 << 16, /* the event and its rate */
    OPTIONS_PROFILE = 1 << 17,
    OPTIONS_DIFF = 1 << 18,
    OPTIONS_SCOPE = 1 << 19,
    OPTIONS_OFFCPUTIME = 1 << 20,
    OPTIONS_SCHED = 1 << 21, /* the next two commands share them */
    OPTIONS_TIMEHIST = 1 << 22,
    OPTIONS_LATENCY = 1 << 23,
    OPTIONS_CPU_TIME = 1 << 24,
    OPTIONS_BACKGROUND = 1 << 25, /* the profile that comes with a trace */
    OPTIONS_WATCH = 1 << 27,
    OPTIONS_EXPORT = 1 << 29,
    OPTIONS_TOP = 1 << 28,
};

#define OPTIONS_OF_A_REPORT \
    (OPTIONS_JSON | OPTIONS_INPUT | OPTIONS_RESULT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_REPORT)

#define MOST_OPERANDS 2

struct options {
    struct session_options session;
    struct timehist_options timehist;
    struct watch_flags {
        const char *when, *after, *cooldown, *ring, *disk, *run;
        int64_t keep_ns, run_limit_ns;
    } watch;
    struct strpool strings;
    const char *operands[MOST_OPERANDS + 1];
    size_t operand_count;

    const char *output, *time, *stacks, *unwind, *sort;
    int64_t limit, buffer, cpu_time_ns;
    bool help, version, json, csv;
    bool check, no_save, blame, path, per_cpu;
    const char *by;
    struct offcpu_options offcputime;
    const char *shortest, *longest, *state_mask, *stack_storage;
    const char *frequency, *windows;
    bool folded, delimited, wall, no_profile;
    const char *export_format, *export_kind;
    struct export_job *export_job;
    struct digest *before; /* the first side of a diff */
    bool off_cpu, timestamp, milliseconds, per_process, per_thread, per_pidns;
    bool include_idle, extension, why, batch;
    int64_t iterations;
};

/* `argv` starts after the command's name. Operands beyond MOST_OPERANDS + 1 are counted only. */
bool options_parse(struct options *options, const char *command, unsigned groups, char **argv,
                   struct error *error);
/* Sets the session's stacks from --stacks, or else from whether the command has a use for them. */
void options_choose_stacks(struct options *options, bool wanted);
/* Adds the low-rate profile to a live trace that has stacks, or for which one was asked. */
void options_choose_background(struct options *options);
/* Takes a lone operand for the input. */
bool options_take_file(struct options *options, const char *command, struct error *error);
bool options_check_cpu_time(const struct options *options, struct error *error);
void options_free(struct options *options);
void options_print_help(FILE *out, unsigned groups);

/* A duration above zero; `what` names it in the error. */
bool options_parse_duration(const char *what, const char *text, int64_t *ns, struct error *error);
bool options_parse_count(const char *what, const char *text, int64_t *count, struct error *error);
