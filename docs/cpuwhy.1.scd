cpuwhy(1)

# NAME

cpuwhy - tell where CPU time went, why threads waited, and whether top is right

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
is *-* in a table and null in JSON, never zero. Only the _bpf_ back end and its
recordings see quotas; elsewhere _throttled_ is null and its time is in _queued_.

A live trace uses the best of the BACK ENDS that the kernel and the user allow. It
lasts until the program ends, or else for
10 s; *record*, *watch*, *cpudist*, *runqlat* and *offcputime* go on until Ctrl-C.
Ctrl-C ends the capture and still reports.

*cpuwhy* _command_ *--help* describes each field of that command's result.

# COMMANDS

## explain

The default. It prints ranked findings, each with its evidence, advice and a
command that shows more, and then the ledger in brief, with the main waits if
there is a scope. A live run keeps its
recording, the latest only, so that those commands look at the same incident. The
trace has a low-rate profile, from which a finding about a busy thread names its
hot functions.

_tick-aliasing_
	top's figure is wrong, because a thread wakes in step with the tick.

_interrupt-theft_
	Interrupts take a good part of a thread's time.

_oversubscribed_
	More threads want some CPUs than those can run.

_preempted_
	One other program keeps a thread off its CPU.

_switch-storm_
	CPUs are full of slices that are little more than the switch.

_idle-while-queued_
	Threads wait for one CPU while another is idle, as when they are pinned.

_cgroup-throttled_
	A quota stops threads that have work.

_io-wait_
	Threads wait for a file, or behind locks whose holders do.

_lock-contention_
	Threads queue for a lock.

_event-loop-blocked_
	An event loop sleeps inside a handler.

_uneven-threads_
	Of threads with the same job, one has nearly all the work.

_single-cpu-saturated_
	A thread fills a CPU while the machine's average looks low.

_periodic-spike_
	A load bursts at intervals: real work, interrupts, or a false figure. The trace
	must last five or six periods.

_steal_
	The hypervisor takes the time.

_sampling-throttled_, _sampling-lost_, _sampling-shortfall_
	The trace's profile failed its audit.

_events-lost_
	Part of the trace is missing.

Its options:

*--check*
	Exit 3 if a finding warns, and 4 if the trace is too poor to tell.

*--no-save*
	Keep no recording.

*--no-profile*
	Take no samples. Their timer wakes each idle CPU 49 times a second.

## record

Saves a trace of the whole machine, readable only by its owner. But for the _user_
back end, the scope and the program do not narrow what is saved; they become the default scope of reports on
the file. With *-i* it converts another trace. It exits as the program did.

*-o*, *--output* _path_
	_cpuwhy.trace_ by default; *-* is standard output.

*-f*, *--force*
	Replace the file if it exists.

*--no-profile*; *--event*, *--freq*, *--count*, *--lines*
	Leave out the low-rate profile, or set it up as in *cpuwhy-profile*(1). Its
	event is _cpu-clock_ by default.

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

*--by* process|comm|cgroup|role
	Sum the threads into groups, each with its number of _threads_. A role is the
	threads that do the same job, whatever name they share; it is told by their
	stacks, and named after the innermost function that those have in common.

*--path*
	With *-t* and one thread: its critical path. That is a tree of all its time,
	with what its waker did meanwhile under each wait, and so on. The _own_ns_ of
	the rows add up to its wall time. Text leaves out branches under 0.5%.

## waits

Where threads block. A site is a program, a system call and a depth of the user
stack. Each has its reason, the average number of threads that wait there, their
rate and p99, the file, lock or work function that they wait on, its stacks, and
its chain: the waiting threads, then what their waker did meanwhile, and so on to
an interrupt or a thread that was running or queued. Locks, I/O and memory come
first, then waits for another party, then threads with nothing to do.

The reasons are _lock_, _io_, _memory_, _net_, _pipe_, _child_, _poll_, _timer_,
_parked_ for a worker with no work, and _other_. With *-C*, a wait belongs to the
CPU that the thread left.

*--limit* _n_
	Show the first _n_ sites. Text shows 10 by default, JSON and CSV all.

## idle

Idle time by cause, each with the chain of the threads that account for it. A
thread in the scope that is waiting claims at most one idle CPU, for _quota_;
_queued-elsewhere_, with whether its affinity forbade the move; _lock_, _io_ or
_memory_; or _wake-latency_, in that order. The rest is _no-work_. Unlike
*timehist -I*, it does not blame the thread that merely ran last.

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
	Split each bucket by how the thread left the CPU: preempted, blocked,
	throttled or exited. For time off the CPU and for waits, that is how the slice before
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

## offcputime

*offcputime* [_options_] [_duration_]

The time off the CPU, from switch-out to switch-in, by thread and stack, in
microseconds, with the options and the layout of the bcc tool. A symbolic link of
that name runs it too. Unlike bcc's, it counts sleeps that began before the trace
or outlast it, and its user stacks need no frame pointers. By default they are
sampled, and standard error says how much time that leaves inferred.

*-f*, *--folded*
	A line for each stack, for a flame graph.

*-d*, *--delimited*
	Mark where the kernel's frames end. For a duration, use the operand or
	*--duration*.

*-u*, *--user-threads-only*; *-k*, *--kernel-threads-only*
	Only those threads. Of other tools' traces, only LTTng's tell them apart.

*-U*, *--user-stacks-only*; *-K*, *--kernel-stacks-only*
	Only those frames.

*-m*, *--min-block-time* _us_; *-M*, *--max-block-time* _us_
	Leave out shorter, or longer, times off the CPU.

*--state* _mask_
	Only threads that left in one of these states: 1 asleep, 2 uninterruptible,
	or 0 for still runnable.

*--stack-storage-size* _n_
	Accepted and ignored: no table can fill up.

## timehist

Each switch with its wait, delay and run time, and with *-I* what the idle time
follows, as *perf sched timehist* has them. See *cpuwhy-timehist*(1).

## latency

Each task's mean and longest wait for a CPU, as *perf sched latency* has them. See
*cpuwhy-timehist*(1).

## profile, audit, diff

The functions that CPU time went to; whether a profile, ours or perf's, can be
believed; and what changed between two traces. See *cpuwhy-profile*(1).

## view

Writes one page for a browser, with the findings and a timeline of every CPU and
thread. It needs no server and no network. Only its owner can read the file, which
also names the threads outside the scope that ran. A live trace is kept as by
*explain*. In the page, *?* lists the keys; _docs/view.md_ in the source has more.

*-o*, *--output* _path_
	_cpuwhy.html_ by default; *-* is standard output.

*--limit* _n_
	Past _n_ switches, interrupts and samples, write an overview: exact sums in
	equal steps, without single slices. It shows the *--time* that gives a part in
	detail. The default is 2,500,000, or 100,000 with *--small*.

*--no-save*; *--no-profile*
	As for *explain*.

## top

The ledger of each CPU and thread as it changes, beside what *top*(1) would say. See
*cpuwhy-top*(1).

## export

Writes the ledger for another tool, to *-o* or to standard output. A file is
replaced only by a whole one. _docs/export.md_ in the source describes each format.

*--format* _name_
	*perfetto* for its scheduler tracks; *pprof*; *folded* stacks for a flame
	graph; or *sqlite*, a database of threads, intervals and stacks.

*--kind* _time_
	*cpu*, the default, *off-cpu* or *wall*: the time that folded stacks count, in
	nanoseconds, or that pprof opens on.

## watch

Keeps the last seconds in memory, and saves them with an explanation when a trigger such
as _queued>20ms_ fires, or on SIGUSR1. See *cpuwhy-watch*(1).

## metrics

Keeps a file of Prometheus metrics up to date for node_exporter: the ledger by CPU and by
cgroup, histograms, findings, and cpuwhy's own losses and cost. See *cpuwhy-metrics*(1), which
also tells how to run it as a service.

## info

*info* [_file_]

What a file holds, what its source could not see, what it lost, and which
questions it can and cannot answer. The file is _cpuwhy.trace_ by default. JSON
has _counts_, and _questions_, whose _lacks_ is null where there is an answer.
CSV has the counts.

## doctor

Starts each back end, and says what it sees or what it lacks. It takes *--json*,
where _backend_ is the one that a trace would use, and _can_trace_ tells whether
that sees the whole machine.

# OPTIONS

Long options are never abbreviated. A time is written as _10_, _2.5s_, _500ms_,
_20us_ or _5m_. A list has commas, and its option may be repeated.

*-i*, *--input* _path_
	Read a recording, perf.data, trace.dat, a text trace, or the folder of an LTTng
	or CTF trace; see *cpuwhy-formats*(7). The format is known by the content, and a
	file may have gzip or zstd around it. *-* is standard input.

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
	Write the result to a file. _/dev/stderr_, _/dev/fd/3_ and the like are written
	as they were opened, so *>>* appends.

*--json*, *--csv*
	See OUTPUT.

*--buffer* _size_
	The ring for each CPU, a power of two. It is 4M by default, 32M with
	*--stacks all*, 256K with the _user_ back end, and less on a machine with more than 32 or 16 CPUs. If a ring overflows, the time until it is
	drained is unknown. It also sets the ring for samples, which otherwise holds
	an eighth of a second of them.

*--stacks* none|auto|all
	Which switch-outs get a stack. _auto_ takes a random sample at each wait site
	and lets the site stand for the stack in between, so its cost is bounded;
	reports say how much time has an inferred stack. It is the default, but for
	*watch* and commands that have no use for stacks. With a perf.data file, _none_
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
	Record in 16 MiB of memory on two CPUs. Rings are 512K, user stacks follow
	frame pointers, and a program whose symbols do not fit is shown as addresses.

*-h*, *--help*; *--version*
	Show the help, or the version.

A scope narrows the report, not the trace. Other threads still appear as the
cause of a wait, and CPU totals stay whole.

# BACK ENDS

_bpf_
	Sees everything. It needs Linux 5.10 or later with BTF, and root or CAP_BPF
	with CAP_PERFMON.

_perf_
	Sees the whole machine through perf's tracepoints, but no quotas, files or lock
	addresses; a wait's reason comes from its kernel stack. It needs root, or
	CAP_PERFMON and a readable tracefs. If tracefs is not mounted, it mounts one that
	no other process sees.

_user_
	Sees the switches and the user-space samples of the user's own processes, given
	as a program or with *-p* or *-t*. It needs Linux 4.17 or later, and
	kernel.perf_event_paranoid at 2 or less. It sees no wake-ups, so a sleep lasts
	until the thread runs. Other programs and idle time are _unknown_.

If none works, the error says what each lacks. In a pid namespace, ids are that
namespace's, and a task outside it has the host's id plus 10,000,000.

A cgroup is shown as its container, such as _docker 3f2a9c1b7d4e_, or its systemd
unit. JSON has that as _cgroup_name_, beside the path.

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

*findings*, *cpus*, *threads*, *path*, *irqs*, *sites*, *causes*, *stacks*, *histograms*, *counts*
	The rows. *explain* has _findings_, _cpus_, its eight busiest _threads_ and its
	first three _sites_. A _stack_ is an array of frames, innermost first, of which
	the first _kernel_frames_ are the kernel's.

*notes*
	Why some frames have no name, and which file would help.

*--csv* prints the command's main table, with a row for each bucket, blamed thread
or link of a chain. A stack's frames are joined by semicolons. A nested field
whose name the outer row has too is prefixed, as in _buckets_count_. With
*--interval*, _start_ns_ comes first.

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
	A live *explain* or *view* keeps _cpuwhy/last.trace_ there; _~/.cache_ by default.

*TMPDIR*
	Where *export* keeps its scratch file, and where a packed or piped input is
	copied if it must be; _/tmp_ by default.

*CPUWHY_DEBUG*
	Shows libbpf's warnings, and the verifier's log if it refuses a program.

# SEE ALSO

*cpuwhy-metrics*(1), *cpuwhy-profile*(1), *cpuwhy-timehist*(1), *cpuwhy-top*(1),
*cpuwhy-watch*(1), *cpuwhy-trace*(5), *cpuwhy-formats*(7)
