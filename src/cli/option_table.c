#include "cli/option_table.h"

#include "cli/options.h"

#define VALUE(groups, letter, name, value, type, member, help) \
    { \
        name, value, help, offsetof(struct options, member), OPTION_##type, letter, false, \
            OPTIONS_##groups \
    }
#define FLAG(groups, letter, name, member, help) \
    VALUE(groups, letter, name, NULL, FLAG, member, help)

const struct option_spec option_table[] = {
    VALUE(METRICS, 0, "max-cgroups", "N", COUNT, most_cgroups,
          "the metrics name N cgroups and sum the rest; 100 by default"),
    FLAG(METRICS, 0, "always-diagnose", always_diagnose,
         "the metrics look for findings all the time, not 9% of it"),
    FLAG(CACHE, 0, "no-save", no_save, "do not keep a live trace in the cache folder"),
    VALUE(SAMPLING, 'e', "event", "NAME", TEXT, session.sampling.event,
          "what to sample, as perf or operf spells it"),
    VALUE(SAMPLING, 'F', "freq", "HZ", TEXT, frequency, "samples a second on a CPU, or max"),
    VALUE(SAMPLING, 'c', "count", "N", COUNT, session.sampling.period,
          "or else the events for each sample"),
    FLAG(SAMPLING, 'a', "system-wide", session.scope.everything,
         "every thread, though there is a program or a saved scope"),
    FLAG(BACKGROUND, 0, "no-profile", no_profile, "leave out the low-rate profile"),
    VALUE(CPU_TIME, 0, "cpu-time", "T", DURATION, cpu_time_ns,
          "the CPU time that a file's profile should cover"),
    VALUE(INPUT, 'i', "input", "PATH", TEXT, session.input,
          "a recording, or a trace by perf, ftrace or LTTng; - is stdin"),
    VALUE(TRACE, 'd', "duration", "T", DURATION, session.schedule.duration_ns,
          "trace for T, as in 10, 2.5s, 500ms or 5m"),
    VALUE(SCOPE, 'p', "pid", "LIST", LIST, session.scope.pids,
          "only these processes, by id or by name"),
    VALUE(SCOPE, 0, "tree", "LIST", LIST, session.scope.trees,
          "only these processes and their descendants"),
    VALUE(SCOPE, 't', "tid", "LIST", LIST, session.scope.tids,
          "only these threads, by id or by name"),
    VALUE(SCOPE, 0, "cgroup", "PATH", LIST, session.scope.cgroups,
          "only threads in these cgroups, or below them"),
    VALUE(SCOPE, 'C', "cpu", "LIST", LIST, session.scope.cpus, "only these CPUs, as in 0,2-5"),
    FLAG(SCOPE, 0, "system-wide", session.scope.everything,
         "every thread, though there is a program or a saved scope"),
    VALUE(TIME, 0, "time", "START,STOP", TEXT, time,
          "a part of the file, as in +1,+2.5 or 14:03:07,14:03:09"),
    VALUE(INTERVAL, 0, "interval", "T", DURATION, session.schedule.interval_ns,
          "one result every T"),
    VALUE(RESULT, 'o', "output", "PATH", TEXT, output, "write the result there"),
    FLAG(JSON, 0, "json", json, "the result as JSON"),
    FLAG(RESULT, 0, "csv", csv, "the result as CSV"),
    VALUE(TRACE, 0, "buffer", "SIZE", TEXT, buffer,
          "the ring for each CPU; 4M by default, 32M for all stacks"),
    VALUE(TRACE, 0, "readers", "N", COUNT, session.readers,
          "the threads that drain the rings; one for 16 CPUs by default"),
    VALUE(TRACE, 0, "spool", "SIZE", SIZE, session.spool_bytes,
          "the most disk for events that wait for the analysis; 4G by default"),
    VALUE(TRACE, 0, "stacks", "none|auto|all", TEXT, stacks,
          "which switch-outs get a stack; auto samples each wait site"),
    VALUE(TRACE, 0, "unwind", "dwarf|fp", TEXT, unwind,
          "how to unwind user stacks; dwarf by default"),
    VALUE(TRACE, 0, "backend", "bpf|perf|user", TEXT, session.backend,
          "by default the best that works"),
    FLAG(TRACE, 0, "small", session.small, "use little memory, as on a small board"),
    VALUE(SYMBOLS, 0, "kallsyms", "PATH", TEXT, session.symbols.kallsyms,
          "for perf.data: a copy of its kernel's /proc/kallsyms"),
    VALUE(SYMBOLS, 'k', "vmlinux", "PATH", TEXT, session.symbols.vmlinux,
          "for perf.data: its kernel's image"),
    VALUE(SYMBOLS, 0, "symfs", "FOLDER", TEXT, session.symbols.symfs,
          "for perf.data: look for its programs under this root"),
    FLAG(ANY, 'h', "help", help, "show this help"),
    FLAG(ANY, 0, "version", version, "show the version"),
    {0},
};
