#include "cli/option_table.h"

#include "cli/options.h"

#define VALUE(groups, letter, name, value, type, member, help) \
    { \
        OPTIONS_##groups, letter, name, value, OPTION_##type, offsetof(struct options, member), \
            help \
    }
#define FLAG(groups, letter, name, member, help) \
    VALUE(groups, letter, name, NULL, FLAG, member, help)

const struct option_spec option_table[] = {
    FLAG(EXPLAIN, 0, "check", check, "exit 3 on a warning, 4 if the trace is too poor to tell"),
    FLAG(EXPLAIN, 0, "no-save", no_save, "do not keep a live trace in the cache folder"),
    VALUE(RECORD, 'o', "output", "PATH", TEXT, output, "the recording; cpuwhy.trace by default"),
    FLAG(RECORD, 'f', "force", session.may_replace, "replace the file if it exists"),
    FLAG(THREADS, 0, "blame", blame, "list who had the CPU while each thread was queued"),
    VALUE(THREADS, 0, "sort", "FIELD", TEXT, sort,
          "order by a field, as in queued; time on CPU by default"),
    VALUE(THREADS, 0, "limit", "N", COUNT, limit, "show only the first N threads"),
    VALUE(WAITS, 0, "limit", "N", COUNT, limit,
          "show only the first N sites; in text, 10 by default"),
    FLAG(IRQS, 0, "per-cpu", per_cpu, "a row for each interrupt on each CPU"),
    FLAG(CPUDIST, 'O', "offcpu", off_cpu, "measure the time off the CPU instead"),
    FLAG(CPUDIST, 'I', "include-idle", include_idle, "count each CPU's idle task too"),
    FLAG(CPUDIST, 'e', "extension", extension, "add the average, the total and the count"),
    FLAG(BCC, 'T', "timestamp", timestamp, "print the time above each result"),
    FLAG(BCC, 'm', "milliseconds", milliseconds, "buckets in milliseconds, not microseconds"),
    FLAG(BCC, 'P', "pids", per_process, "a histogram for each process"),
    FLAG(BCC, 'L', "tids", per_thread, "a histogram for each thread"),
    FLAG(RUNQLAT, 0, "pidnss", per_pidns, "a histogram for each pid namespace"),
    FLAG(BCC, 0, "why", why, "split each bucket by how the thread left the CPU"),
    VALUE(BCC, 'c', "cgroup", "PATH", LIST, session.scope.cgroups,
          "only threads in these cgroups, or below them"),

    VALUE(INPUT, 'i', "input", "PATH", TEXT, session.input,
          "a recording, perf.data or ftrace text; - is standard input"),
    VALUE(TRACE, 'd', "duration", "T", DURATION, session.schedule.duration_ns,
          "trace for T, as in 10, 2.5s, 500ms or 5m"),
    VALUE(TRACE, 'p', "pid", "LIST", LIST, session.scope.pids,
          "only these processes, by id or by name"),
    VALUE(TRACE, 't', "tid", "LIST", LIST, session.scope.tids, "only these threads"),
    VALUE(TRACE, 0, "cgroup", "PATH", LIST, session.scope.cgroups,
          "only threads in these cgroups, or below them"),
    VALUE(TRACE, 'C', "cpu", "LIST", LIST, session.scope.cpus, "only these CPUs, as in 0,2-5"),
    FLAG(TRACE, 0, "system-wide", session.scope.everything,
         "every thread, though there is a program or a saved scope"),
    VALUE(REPORT, 0, "time", "START,STOP", TEXT, time,
          "a part of the file; a + counts from its start"),
    VALUE(REPORT, 0, "interval", "T", DURATION, session.schedule.interval_ns, "one result every T"),
    VALUE(RESULT, 'o', "output", "PATH", TEXT, output, "write the result there"),
    FLAG(JSON, 0, "json", json, "the result as JSON"),
    FLAG(RESULT, 0, "csv", csv, "the result as CSV"),
    VALUE(TRACE, 0, "buffer", "SIZE", SIZE, buffer, "the ring for each CPU; 4M by default"),
    VALUE(TRACE, 0, "stacks", "WHICH", TEXT, stacks,
          "none, all, or auto: samples at each wait site"),
    VALUE(TRACE, 0, "unwind", "HOW", TEXT, unwind, "user stacks by dwarf, the default, or by fp"),
    VALUE(TRACE, 0, "backend", "bpf", TEXT, backend, "how to trace; bpf is the only back end"),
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
