cpuwhy(1)

# NAME

cpuwhy - tell where CPU time went, and whether top is right

# SYNOPSIS

*cpuwhy* [_command_] [_options_] [*--* _program_ _args_...]

# DESCRIPTION

cpuwhy traces the scheduler and the interrupts, or reads a trace from a file, and
books every nanosecond of each CPU and each thread exactly once:

```
CPU     wall = task + hardirq + softirq + idle + unknown
thread  wall = running + interrupted + queued + throttled + blocked + unknown
```

_unknown_ is time that the trace cannot vouch for, as around a loss of events or a
switch that the kernel did not report. What a source cannot see at all
is *-* in a table and null in JSON, never zero. No source sees quotas, so
_throttled_ is null and its time is in _queued_.

A live trace needs Linux 5.10 or later with BTF, the host's pid namespace, and
root or CAP_BPF with CAP_PERFMON. It lasts until the program ends, or else for
10 s; *record*, *cpudist* and *runqlat* go on until Ctrl-C. Ctrl-C ends the
capture and still reports.

*cpuwhy* _command_ *--help* describes each field of that command's result.

# COMMANDS

## explain

The default. It prints ranked findings, each with its evidence, advice and a
command that shows more, and then the ledger in brief. A live run keeps its
recording, the latest only, so that those commands look at the same incident.

_tick-aliasing_
	top's figure is wrong, because a thread wakes in step with the tick.

_interrupt-theft_
	Interrupts take a good part of a thread's time.

_oversubscribed_
	More threads want some CPUs than those can run.

_single-cpu-saturated_
	A thread fills a CPU while the machine's average looks low.

_steal_
	The hypervisor takes the time.

_events-lost_
	Part of the trace is missing.

Its options:

*--check*
	Exit 3 if a finding warns, and 4 if the trace is too poor to tell.

*--no-save*
	Keep no recording.

## record

Saves a trace of the whole machine, readable only by its owner. The scope and the
program do not narrow what is saved; they become the default scope of reports on
the file. With *-i* it converts another trace. It exits as the program did.

*-o*, *--output* _path_
	_cpuwhy.trace_ by default; *-* is standard output.

*-f*, *--force*
	Replace the file if it exists.

## cpus

The ledger of each CPU. BUSY is task, hardirq and softirq together, and leaves
UNKNOWN out. TOP-SAYS is the busy share that top or mpstat would have worked out
from /proc/stat. STEAL overlaps the other columns.

## threads

The ledger of each thread, the busiest first. TOP-SAYS is what top -H would have
shown, from utime and stime.

*--blame*
	Under each thread, list who had the CPU while it was queued. The rows add up
	to its queued time. Text shows the largest five.

*--sort* _field_
	Order by a numeric field, such as _queued_, _slices_ or _tid_.

*--limit* _n_
	Show the first _n_ threads.

## irqs

The time in each device interrupt, x86 vector and softirq. With a scope of
threads, only what landed on them. The tracepoints bracket the handler alone, so
entry and exit code and a hypervisor's part are not in these figures.

*--per-cpu*
	A row for each interrupt on each CPU.

## cpudist, runqlat

*cpudist* [_options_] [_interval_ [_count_]]++
*runqlat* [_options_] [_interval_ [_count_]]

Histograms of how long threads stay on a CPU, and of how long runnable threads
wait for one, with the options and the layout of the bcc tools. A symbolic link
to cpuwhy with either name runs that command.

Unlike libbpf's cpudist, they count slices that end in a sleep. Each histogram is
followed by its percentiles, which are within 1%, and by the number and time of
the _open_ ones that it leaves out because only one end, or neither, was seen.

*-m*, *--milliseconds*
	Buckets in milliseconds.

*-T*, *--timestamp*
	Print the time above each result.

*-P*, *--pids*; *-L*, *--tids*
	A histogram for each process, or for each thread.

*--why*
	Split each bucket by how the thread left the CPU: preempted, blocked or
	exited. For time off the CPU and for waits, that is how the slice before
	ended; _new_ is a thread's first wait.

*-c* _path_
	The same as *--cgroup*.

*-O*, *--offcpu*
	cpudist only: measure from switch-out to switch-in instead.

*-I*, *--include-idle*
	cpudist only: count each CPU's idle task too.

*-e*, *--extension*
	cpudist only: add the average, the total and the count.

*--pidnss*
	runqlat only: a histogram for each pid namespace.

## timehist

Each switch with its wait, delay and run time, and with *-I* what the idle time
follows, as *perf sched timehist* has them. See *cpuwhy-timehist*(1).

## latency

Each task's mean and longest wait for a CPU, as *perf sched latency* has them. See
*cpuwhy-timehist*(1).

## info

*info* [_file_]

What a file holds, what its source could not see, and what it lost. The file is
_cpuwhy.trace_ by default.

## doctor

What this kernel and user allow, and how to get more. It takes *--json*.

# OPTIONS

Long options are never abbreviated. A time is written as _10_, _2.5s_, _500ms_,
_20us_ or _5m_. A list has commas, and its option may be repeated.

*-i*, *--input* _path_
	Read a recording, a perf.data file or a text trace, known by its content; *-*
	is standard input.

*-d*, *--duration* _time_
	Trace for this long, or read this much of a file. A program that is still
	running then gets SIGTERM, and SIGKILL two seconds later.

*--* _program_ _args_...
	Run the program, and report on it and its descendants. It runs as the same
	user as cpuwhy. When JSON or CSV goes to standard output, the program's output
	goes to standard error. After Ctrl-C cpuwhy waits for it to end, until a second
	Ctrl-C. If tracing fails, it is left to finish.

*-p*, *--pid* _list_; *-t*, *--tid* _list_
	Only these processes, by id or by name, and these threads. Given a program
	too, the program only sets the duration.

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

*--interval* _time_
	One result for each such time. One that was printed is never revised.

*-o*, *--output* _path_
	Write the result to a file.

*--json*, *--csv*
	See OUTPUT.

*--buffer* _size_
	The ring for each CPU, a power of two. It is 4M by default, and less on a
	machine with more than 32 CPUs. If a ring overflows, the time until it is
	drained is unknown.

*--stacks* none, *--backend* bpf
	These are the only settings.

*-h*, *--help*; *--version*
	Show the help, or the version.

A scope narrows the report, not the trace. Other threads still appear as the
cause of a wait, and CPU totals stay whole.

# TEXT TRACES

cpuwhy reads the kernel's _trace_ and _trace_pipe_, with or without the TGID and
flags columns, and the scheduler events as *trace-cmd report* and *perf script*
print them. Only sched_switch is required. On a machine without BPF:

```
cd /sys/kernel/tracing
echo 0 > tracing_on; echo > trace
echo 16384 > buffer_size_kb
echo 1 > options/record-tgid
echo 'sched:* irq:*' > set_event    # on x86, add irq_vectors:*
echo 1 > tracing_on; sleep 10; echo 0 > tracing_on
cat trace > /tmp/trace.txt
echo > set_event
```

A text trace has no readings of /proc, so it cannot show what top said. The
window runs from its first event to its last. A marker of lost events, or an
event that cannot be read, becomes unknown time. A clock that is not in seconds,
or that goes back by more than 10 ms, is refused.

# PERF.DATA

cpuwhy reads the scheduler and interrupt tracepoints of a perf.data file, through
the formats stored in it: file or pipe mode, with or without *-z*, from a machine
of any word size and byte order. Call chains and other samples are ignored.

```
perf sched record -e 'irq:*' -- sleep 10
cpuwhy -i perf.data
```

What is said of a text trace's window and losses holds here too. A file that is
cut off has lost its formats, which come last; one in pipe mode yields what it
holds. Only pipe mode can be read from a pipe. perf.data has no checksums, so a
changed byte can go unnoticed.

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

*findings*, *cpus*, *threads*, *irqs*, *histograms*, *counts*
	The rows. *explain* has the first three, with its eight busiest threads.

*--csv* prints the command's main table, with a row for each bucket or each
blamed thread. A nested field whose name the outer row has too is prefixed, as in
_buckets_count_. With *--interval*, _start_ns_ comes first.

A name can be any bytes. In text and CSV, what is not printable UTF-8 is shown as
a hex escape, \\x1b; in JSON an invalid byte becomes U+FFFD. In CSV an apostrophe goes before
text that a spreadsheet would take for a formula.

Results go to standard output, and warnings to standard error.

# EXIT STATUS

0 when done, also for a cut or damaged file that yields a result; 1 on a failure;
2 on wrong usage; 3 and 4 with *--check*.

# ENVIRONMENT

*NO_COLOR*
	Turns colour off on a terminal.

*XDG_CACHE_HOME*
	A live *explain* keeps _cpuwhy/last.trace_ there; _~/.cache_ by default.

*CPUWHY_DEBUG*
	Shows libbpf's warnings, and the verifier's log if it refuses a program.

# SEE ALSO

*cpuwhy-trace*(5)
