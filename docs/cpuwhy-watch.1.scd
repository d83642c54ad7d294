cpuwhy-watch(1)

# NAME

cpuwhy-watch - keep the last seconds, and save and explain them when a trigger fires

# SYNOPSIS

*cpuwhy watch* [*--when* _trigger_]... [*-o* _folder_] [_options_] [*--* _program_ _args_...]++
*cpuwhy watch* *--when* _trigger_ [_options_] _file_

# DESCRIPTION

It traces all the time, and keeps the last seconds in memory. When a trigger fires, or
on SIGUSR1, it goes on for a moment, then saves two files and prints a line.

The _.trace_ file is an ordinary recording, which every command reads with *-i*. The
_.txt_ file beside it says what fired, shows that moment with the commands that suit the
trigger, and ends with *explain* of the whole. For a wait or a quota, one of them is
*cpuwhy-stalls*(1), which tells the whole slow turn. Both are named for the time in UTC, or for the
place in a trace that has no date. They can be read only by their owner, and appear whole or not at all.

It runs until Ctrl-C, SIGTERM or SIGHUP, for *-d*, or until the program or all that was
given by id has ended. A trigger that has fired by then is still saved. With *-i* it
replays a file, which is a way to try a trigger, or to cut the incidents out of a long trace.

# TRIGGERS

Quote them, since a shell takes the *>*. Give several with commas, or repeat *--when*.

*cpu>*_N_*%*
	A CPU was busier than that over the last second, by the ledger and not by
	_/proc/stat_. With a scope that names threads, it is their time on all CPUs together,
	and may be over 100. *cpu:all* is the mean of the CPUs.

*irq>*_N_*%*
	Interrupts, hard and soft, took more than that of a CPU over the last second. With a
	scope that names threads, only what landed on them counts. *irq:all* is the mean.

*queued>*_time_
	A thread waited longer than that for a CPU, in one wait. Only the _bpf_ back end
	leaves out a quota's holds.

*blocked>*_time_
	A thread that had work slept longer than that: on I/O, a lock or memory, or
	uninterruptibly. Idle threads sleep for hours, so other sleeps count only by name, as
	in *blocked:net>1s*. The names are *io*, *lock*, *memory*, *futex*, *net*, *pipe*,
	*poll*, *timer*, *child*, *parked*, *other* and *any*. The _perf_ back end knows a sleep's
	reason only with *--stacks auto*, and _user_ not at all.

*throttled>*_time_
	A quota held a thread for more than that within a second, or within twice the time if
	that is longer. Only the _bpf_ back end sees it.

A finding's id, such as *lock-contention*
	*explain* has that finding for an *--interval*. For *periodic-spike*, the interval must
	hold five or six periods, and is 3 minutes by default. A _stall_ is seen once its thread
	has had 16 turns in the interval.

Shares are judged ten times a second. Waits are judged as they end, and twice a second
while they last; a wait for a CPU only once it has lasted a second. A wait fires once. A
share or a finding fires again only after it has ceased. cpuwhy's own threads fire nothing.
A trigger that the trace sees too little for is refused, or gets a warning.

*-p*, *-t*, *--cgroup*, *-C* and a program narrow what can fire, and become the
recording's default scope. It still holds the whole machine, so the culprit may be
anywhere; *--system-wide* shows it all.

# OPTIONS

*--when* _list_
	The triggers. With none, only SIGUSR1 saves.

*-o*, *--output* _folder_
	Where to save; the current folder by default. It is made if its parent exists.

*--keep* _time_
	How much to save before the trigger. It is 10 s by default, or twice the longest time in
	a trigger, or twice a finding's interval. A recording starts at a checkpoint, so it has a
	few seconds more.

*--after* _time_
	How much to save after it; 2 s by default. Triggers in that time are counted, and
	share the recording.

*--cooldown* _time_
	For this long after a trigger, others are only counted; 30 s by default. What still
	stands at its end fires then. SIGUSR1 is always heeded.

*--interval* _time_
	Findings are judged over each such time; by default 10 s, or 3 minutes for
	*periodic-spike*, or *--keep* if that is less.

*--ring* _size_
	The memory for what is kept, compressed; 32M by default, or half of *--disk*. If that is
	too little for *--keep*, less is saved, and the explanation says so.

*--disk* _size_
	The budget for the folder; 1G by default. The oldest recordings and explanations are
	deleted to keep within it, those of earlier runs too. Only files that *watch* saved
	under their present name are counted or deleted, so rename one to keep it. The
	input of *-i* is kept too.

*--run* _program_
	Run it after each save, as the same user, with no shell. Its five arguments are the
	recording, the explanation, the trigger, and the thread's name and id; one that does not
	apply is empty. A name can be any bytes, and may begin with a dash. The program's output
	goes to standard error. At most four run at once.

*--run-timeout* _time_
	After this long, 30 s by default, the program's process group gets SIGTERM, and SIGKILL
	two seconds later. When *watch* is stopped, it has five more seconds at most.

*--metrics* _file_; *--max-cgroups*, *--always-diagnose*
	Also keep a file of Prometheus metrics up to date, as in *cpuwhy-metrics*(1).

*--stacks* none|auto|all, *--no-profile*
	Unless _stall_ is a trigger, a live *watch* by default takes no stacks, only the kind and object of each wait, and a
	profile without callers at up to 49 Hz. It reads at most 12 MiB of symbols, and no
	separate debug files. *--stacks auto* records all that *record* does.

The other options are as in *cpuwhy*(1).

# FIELDS

The line for each save has the recording's path, the trigger, and what was measured. With
*--json* it is an object:

_recording_, _explanation_
	The paths of the two files. The recording runs from _start_ns_ to _end_ns_.

_trigger_, _summary_
	What fired, and why in words.
	A process that is less than 5 s old is named with its nearest older ancestor, as in
	_grep[4480] (under agent[812])_.

_value_ns_, _from_ns_, _to_ns_
	What was measured, and when.

_cpu_, _tid_, _pid_, _comm_
	Where and who, or null.

_others_, _passed_over_
	The triggers that followed in the recording, and those in the cool-down before it.

# FAILURES

Child processes save and run the program, so neither a slow disk nor a hanging program
holds up the trace. Each failure is told on standard error as it happens, and the trace goes
on. A save that fails is told with what had fired, and makes the exit status 1. A failure of
the *--run* program does not.

# OVERHEAD

By default, that of a trace without stacks, with the low-rate profile; see OVERHEAD in
*cpuwhy*(1). Memory is flat, and the ring comes on top of it. A finding as a trigger adds the
work of *explain*. Stacks take several times the CPU time, and memory for the symbols of every
program that runs.

Names and symbols that are no longer in use are freed between two intervals.

# EXAMPLE

Try a trigger on a file. Without *-i*, the same command waits for the next time.

```
$ cpuwhy watch --when 'queued>1ms' -p orders -o spikes -i orders.trace
.../spikes/cpuwhy-000002s.trace: queued>1ms: worker-1[4412] was queued on CPU 1 for 1.474 ms
cpuwhy: watched 4.000 s, and saved 1 recording
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-metrics*(1), *cpuwhy-trace*(5)
