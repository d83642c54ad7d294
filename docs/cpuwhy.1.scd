cpuwhy(1)

# NAME

cpuwhy - tell where CPU time went, why threads waited, and whether top is right

# SYNOPSIS

*cpuwhy* [_command_] [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

cpuwhy traces the scheduler and the interrupts, or reads a trace from a file, and
books every nanosecond of each CPU and each thread exactly once:

```
CPU     wall = task + hardirq + softirq + idle + unknown
thread  wall = running + interrupted + queued + throttled + blocked + unknown
```

_unknown_ is time that the trace cannot vouch for, as around a loss of events or a
switch that the kernel did not report. What a source cannot see at all
is *-* in a table and null in JSON, never zero. Only the _bpf_ back end and its
recordings see quotas and the limits of deadline and real-time
threads; elsewhere _throttled_ is null and its time is in _queued_.

A live trace uses the best of the BACK ENDS that the kernel and the user allow. It
lasts until the program ends, or else for
10 s; *record*, *top*, *watch*, *metrics*, *cpudist*, *runqlat* and *offcputime* go on until Ctrl-C.
Ctrl-C ends the capture and still reports.

# COMMANDS

Each has a page with its own options, its fields and an example. *cpuwhy* _command_ *--help*
lists all the options that it takes.

*cpuwhy-explain*(1)
	The default: what holds programs back, in plain sentences.

*cpuwhy-whatif*(1)
	What a fix, faster code or other CPUs would gain.

*cpuwhy-stalls*(1)
	The slowest wake-ups and turns of threads, each with where its time went.

*cpuwhy-cpus*(1), *cpuwhy-threads*(1), *cpuwhy-irqs*(1), *cpuwhy-top*(1)
	The ledger by CPU, by thread and by interrupt, and as it changes.

*cpuwhy-waits*(1), *cpuwhy-idle*(1)
	Where threads block and who wakes them; why CPUs are idle.

*cpuwhy-cpudist*(1), *cpuwhy-runqlat*(1), *cpuwhy-offcputime*(1)
	bcc's tools: time on a CPU, waiting for one, and off it by stack.

*cpuwhy-timehist*(1), *cpuwhy-latency*(1)
	The tables of *perf sched*.

*cpuwhy-profile*(1), *cpuwhy-audit*(1)
	The functions that CPU time went to; whether a profile can be believed.

*cpuwhy-record*(1), *cpuwhy-info*(1), *cpuwhy-diff*(1)
	Save a trace; say what a file holds; compare two.

*cpuwhy-view*(1), *cpuwhy-export*(1)
	A timeline for a browser; files for Perfetto, pprof, flame graphs and SQLite.

*cpuwhy-watch*(1), *cpuwhy-metrics*(1)
	Leave it running: as a flight recorder, or for Prometheus.

*cpuwhy-doctor*(1)
	What this kernel and user allow.

# OPTIONS

These are shared by the commands that have a use for them. Where a command takes a letter
over from the tool that it stands in for, the long form still works.

Long options are never abbreviated. A time is written as _10_, _2.5s_, _500ms_,
_20us_ or _5m_.

A list has commas or newlines between its items, and its option may be repeated. Blanks
separate numbers and paths too, so *-p "$(pidof nginx)"* works. So does *-p $(pidof nginx)*,
except where a number is also an operand: *cpudist*, *runqlat* and *offcputime* take it for a
time, and refuse it if it may be an id. It may be if a task other than init or a kernel thread
has it, or if it is longer than *--duration*. Write _5s_ to mean a time.

*-i*, *--input* _path_
	Read a recording, perf.data, trace.dat, a text trace, or the folder of an LTTng
	or CTF trace; see *cpuwhy-formats*(7). The format is known by the content, and a
	file may have gzip or zstd around it. *-* is standard input.

	The path may also be a plain argument, as in *cpuwhy waits orders.trace*, except with
	*record*. Put _./_ before a name that could be taken for a command, a time or an id.

*-d*, *--duration* _time_
	Trace for this long, or read this much of a file. A program that is still
	running then gets SIGTERM, and SIGKILL two seconds later, as do all its descendants.

*--* _program_ _args_...
	Run the program, and report on it and its descendants. It runs as the same
	user as cpuwhy. When JSON or CSV goes to standard output, the program's output
	goes to standard error. After Ctrl-C cpuwhy waits for it to end, until a second
	Ctrl-C. If tracing fails, it is left to finish. What a program leaves running when it
	ends by itself, such as a daemon, is counted on standard error and left alone.

*-p*, *--pid* _list_; *-t*, *--tid* _list_
	Only these processes and these threads, by id or by name. A name selects all that have it.
	Given a program too, the program only sets the duration.

*--tree* _list_
	Only these processes, by id, and their descendants: those that are alive at the
	start, and those born later. One stays in the tree when its parent ends. A
	daemon that left its parent before the trace began is not in it.

*--cgroup* _list_
	Only threads in these cgroups or below them, in the unified hierarchy or that
	of the version 1 cpu controller. A path is as in /proc/_pid_/cgroup, or under
	/sys/fs/cgroup. A thread counts whole where it is at the end of the interval
	or of its life; the same goes for its name. One that ends within 25 ms of
	changing cgroup may still be counted in the old one.

*-C*, *--cpu* _list_
	Only these CPUs, as in _0,2-5_. *threads* shows, whole, the threads that ran
	or waited there.

*--system-wide*
	Every thread, in spite of a program or of the scope saved in a recording.

*--time* _start_,_stop_
	A half-open part of a file, in seconds on the trace's clock. A leading *+*
	counts from the start of the window. Either end may be left out.

	In a recording it skips to the last saved state before _start_, and the figures are
	those of a full read. It reads from the beginning in a pipe, a compressed file or another
	tool's trace; for *timehist -I* and a new *--tree*; and in a recording without
	states (see *cpuwhy-trace*(5)), to which *record -i* adds them.

	An end may also be a clock time, such as _14:03:07.5_, _"2026-03-01 14:03:07 UTC"_ or
	_20260301T140307Z_, as *watch* prints them. It is local time unless either end has _UTC_ or
	_Z_. Without a date, it is within twelve hours of the trace's start. One clock time alone stands
	for its second, or its minute. Only cpuwhy's recordings and LTTng's tell the time of day.

*--interval* _time_
	One result for each such time. One that was printed is never revised.

*-o*, *--output* _path_
	Write the result to a file that only its owner can read. It replaces an old one only
	when it is whole; a live series, after its first result. _/dev/stderr_, _/dev/fd/3_ and the like are written
	as they were opened, so *>>* appends. The input is never written to, and no
	file that holds a trace is replaced, except by *record --force*.

*--json*, *--csv*
	See OUTPUT.

*--buffer* _size_
	The ring for each CPU, a power of two. It is 4M by default, 32M with
	*--stacks all*, and 256K with the _user_ back end. The default shrinks from 33
	CPUs on, or from 17 with *--stacks all*. On x86-64 the _bpf_ back end takes a
	quarter more, up to 1M. If a ring overflows, the time until it is drained is
	unknown. It also sets the ring for samples, which otherwise holds an eighth of a
	second of them.

*--readers* _count_
	The threads that drain the rings while the analysis is busy. By default there is
	one for each 16 CPUs, and with more than one, each stays on its own CPUs and their
	memory node.

*--spool* _size_
	Events that wait for the analysis take up to twice the rings' memory. The rest
	are compressed into a file in *TMPDIR* that has no name, and the analysis catches
	up from there, also after the trace has ended; a second Ctrl-C then leaves out
	what remains. The file takes at most 4G by default, and never more than half of
	the disk's free room. When it is full the trace ends early, with a warning, and
	is reported up to there. *top*, *watch*, *metrics* and *--small* have no spool
	unless this is given, and let the rings overflow.

	While the analysis is more than 2 s behind, an affinity that changes is unknown,
	Java's and JavaScript's frames have no names, and limits and listening sockets
	are not read.

*--stacks* none|auto|all
	Which switch-outs get a stack. _auto_ takes a random sample at each wait site
	and lets the site stand for the stack in between, so its cost is bounded;
	reports say how much time has an inferred stack. Each command's page gives its
	default under OVERHEAD. With a perf.data file, _none_
	skips its call chains.

*--unwind* dwarf|fp
	How user stacks are unwound. _dwarf_, the default, needs no frame pointers.
	_fp_ is cheaper, and stops at the first function without one.

*--kallsyms* _path_; *-k*, *--vmlinux* _path_; *--symfs* _folder_
	For a perf.data file from another machine: a copy of its /proc/kallsyms, its
	kernel's image, and a root under which its programs are.

*--backend* bpf|perf|user
	Use this one or fail. See BACK ENDS.

*--small*
	Record in 16 MiB of memory on two CPUs, with the rings, the BPF maps and cpuwhy's own file.
	That grows with the number of threads and of distinct stacks. Rings are 512K, and user stacks
	follow frame pointers. Symbols get 2 MiB in all, and a program whose symbols do not fit is shown
	as addresses.

*-h*, *--help*; *--version*
	Show the help, or the version.

A scope narrows the report, not the trace. Other threads still appear as the
cause of a wait, and CPU totals stay whole.

# BACK ENDS

_bpf_
	Sees everything, and needs root or CAP_BPF with CAP_PERFMON.

_perf_
	Sees the whole machine through perf's tracepoints, but no quotas, files or lock
	addresses. If tracefs is not mounted, it mounts one that no other process sees.

_user_
	Needs no privilege, and sees the switches and samples of the user's own processes, given
	as a program or with *-p* or *-t*.

If none works, the error says what each lacks, as *cpuwhy-doctor*(1) does. _docs/platforms.md_
has what each needs of the kernel.

Inside a pid namespace, ids are that namespace's. Tasks outside it are counted like any other, under
the host's id plus 10,000,000. They have no readings of /proc, no cgroups and no user symbols, and
one that sleeps throughout is not listed.

A cgroup is shown as its container, such as _docker 3f2a9c1b7d4e_ or _container 3f2a9c1b7d4e_, or its systemd
unit. JSON has that as _cgroup_name_, beside the path.

# OVERHEAD

A live trace costs in four ways. _docs/performance.md_ has the measured figures.

The hooks
	They run at every switch, wake-up and interrupt, and their time falls on the threads that are
	traced. So the cost follows the rate of switches on the whole machine, whatever the scope.
	The _perf_ back end costs more than _bpf_. A command that saves no recording leaves out
	what its report does not need, and its JSON lists that as unseen.

The reader
	cpuwhy's own process drains the rings and keeps the ledger. It runs at nice -20 if it may, so
	on a full machine its time comes out of other threads. That counts only within its cgroup, or
	its session where the kernel groups by those: against other groups it gets its group's share.
	No thread ever waits for it. If its analysis falls behind, the events wait; see *--spool*. It
	also looks up the owners of long waits and listening sockets in _/proc_, for the commands that
	show them.

Stacks
	*--stacks auto* takes a bounded number a second, and reads the symbols of the programs that
	run. *--stacks all* takes one at every switch, and costs the most by far.

The low-rate profile
	Its timer interrupts each CPU, an idle one too, about 49 times a second, and less often on a
	large machine.

Reading a file traces nothing, and needs no privilege.

# OUTPUT

*--json* prints one object, or with *--interval* one on each line. Times are
integer nanoseconds, with keys that end in _\_ns_.

*schema*, *start_ns*, *end_ns*
	1, and the interval on the trace's clock.

*source*
	Where the events came from. _unseen_ lists what the source cannot see, and
	_cost_ns_ is the tracer's own CPU time.

*scope*, *program*
	The scope in force; the command that was run and how it ended, if there was one.

*quality*
	_lost_events_; _gaps_, the number of losses; _truncated_, if the file is cut
	or damaged; _damaged_parts_; and a count of each oddity.

The rows
	Each command's page names them and their fields. A _stack_ is an array of frames, innermost
	first, of which the first _kernel_frames_ are the kernel's. Its _function_ is the nearest
	caller that has a name and is the program's own.
	In JSON, _frames_ is the same stack as objects, with _function_, _image_, _file_, _line_ and
	_kind_: kernel, native, inlined, interpreted or jit. What is unknown is null. Stacks that differ
	only in lines are one row, which has the lines of its largest part. *timehist* has no _frames_.

*notes*
	Why some frames have no name, and which file would help.

*--csv* prints the command's main table, with a row for each bucket, blamed thread
or link of a chain. A stack's frames are joined by semicolons. A nested field
whose name the outer row has too is prefixed, as in _buckets_count_. With
*--interval*, _start_ns_ comes first.

A name can be any bytes. Control and format characters, such as those that reorder
text, are not printable; nor are line and paragraph separators, unassigned codes, and
bytes that are not UTF-8. Text and CSV show each byte of those as a hex escape, \\x1b.
JSON has a \\u escape, and U+FFFD for an invalid byte. In CSV an apostrophe goes before
text that a spreadsheet would take for a formula.

Results go to standard output, and warnings to standard error.

# EXIT STATUS

0 when done, also for a cut or damaged file that yields a result; 1 on a failure;
2 on wrong usage; 3 and 4 with *--check*. *record* exits as its program did.

# ENVIRONMENT

*PERF_BUILDID_DIR*
	A cache of perf's in which to look for files by their build ids, before _~/.debug_.

*NO_COLOR*
	Unless it is empty, there is no colour on a terminal.

*XDG_CACHE_HOME*
	A live *explain* or *view* keeps _cpuwhy/last.trace_ there; _~/.cache_ by default.

*TMPDIR*
	Where *export* keeps its scratch file, and where a packed or piped input is
	copied if it must be; _/tmp_ by default. A report also keeps there what grows
	with the trace, such as threads that have ended and the page's slices; without
	room, that stays in memory.

*CPUWHY_DEBUG*
	Shows libbpf's warnings, and the verifier's log if it refuses a program.

# EXAMPLES

```
cpuwhy -p mariadbd      # explain ten seconds of a server
cpuwhy -- make -j8      # or a program from start to end
cpuwhy -i perf.data     # or another tool's trace
```

Most commands' examples read _orders.trace_, a generated trace of 4 s. A server's two workers
take requests and flush a journal under a lock, and halfway through, gzip starts on the CPU of one.

# SEE ALSO

*cpuwhy-ledger*(7), *cpuwhy-findings*(7), *cpuwhy-stacks*(7), *cpuwhy-runtimes*(7),
*cpuwhy-formats*(7), *cpuwhy-exports*(5), *cpuwhy-trace*(5)

The _docs_ folder is in the source, and is installed in _share/doc/cpuwhy_. It has guides from a symptom to
its fix, such as _docs/slow-server.md_. _docs/glossary.md_ explains the words that reports use,
_docs/troubleshooting.md_ says what to do when cpuwhy cannot trace or cannot see, and _docs/peers.md_
maps the commands of perf, bcc and OProfile to these.
