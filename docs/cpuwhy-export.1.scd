cpuwhy-export(1)

# NAME

cpuwhy-export - the ledger for Perfetto, pprof, flame graphs and SQLite

# SYNOPSIS

*cpuwhy export* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It writes the ledger in another tool's format. The totals are those of *cpuwhy cpus* and
*cpuwhy threads*, to the nanosecond.

# OPTIONS

*--format* perfetto|pprof|folded|sqlite
	Tracks of CPUs, threads and interrupts; time by stack; the same as text, for a flame graph;
	or a database of every interval, with threads and stacks. There is no default.

*--kind* cpu|off-cpu|wall
	The time that folded stacks count, or that pprof opens on; _cpu_ by default.

*-o*, *--output* _path_
	Standard output by default. A terminal gets only _folded_, and a database needs a file. A file
	has mode 0600, and replaces the old one only when it is whole.

*-e*, *--event* _name_; *-F*, *--freq* _hz_; *-c*, *--count* _n_
	Live, and not for _perfetto_: set up the profile as in *cpuwhy-profile*(1).

The shared options are in *cpuwhy*(1). *-a* is short for *--system-wide*.

# FIELDS

*cpuwhy-exports*(5) has Perfetto's tracks, pprof's sample types and labels, the folded line, and
each table and column of the database, with queries. Standard error says how much of the time
has no stack or an inferred one, and how a traced program ended.

# OVERHEAD

That of a trace with *--stacks auto*; see OVERHEAD in *cpuwhy*(1). _pprof_ and _folded_ also
sample as *cpuwhy profile -g* does. _sqlite_ and *--kind off-cpu* have the low-rate profile, and
_perfetto_ has none.

Memory follows the live threads and the distinct stacks. For _perfetto_ and _sqlite_ the
intervals wait in a scratch file in *TMPDIR* until the trace ends.

# EXAMPLE

A worker's nanoseconds off the CPU, for a flame graph:

```
$ cpuwhy export --format folded --kind off-cpu -t 4412 -i orders.trace
worker-1;serve;next_request;ep_poll;schedule;[blocked] 1530094342
worker-1;serve;commit;flush_journal;ext4_sync_file;io_schedule;schedule;[blocked] 993479503
worker-1;serve;commit;futex_wait;schedule;[blocked] 730275337
worker-1;serve;next_request;ep_poll;schedule;[queued] 97940044
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-view*(1), *cpuwhy-offcputime*(1), *cpuwhy-profile*(1)
