cpuwhy-explain(1)

# NAME

cpuwhy-explain - what holds programs back, in plain sentences, then the ledger in brief

# SYNOPSIS

*cpuwhy explain* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

This is the default command. It prints ranked findings, each with its evidence, what its fix
would gain, advice and a command that shows more. Then it says what limits each program, whether or not
that is a fault. *cpuwhy-findings*(7) has the findings, the limits and how they are found. One about a spike that keeps coming needs a trace of
five or six periods.

The busiest CPUs and threads follow, as in *cpuwhy-cpus*(1) and *cpuwhy-threads*(1), and
if the scope names threads, their main waits and those of their goroutines.

A live run keeps its recording, the latest only, so that the suggested commands look at
the same incident. It has a low-rate profile, from which a finding about a busy thread
names its hot functions.

# OPTIONS

*--check*
	Exit 3 if a finding warns, and 4 if the trace is too poor to tell.

*--no-save*
	Keep no recording.

*--no-profile*
	Take no samples.

The shared options are in *cpuwhy*(1).

# FIELDS

The JSON has _findings_, _limits_, _cpus_, the eight busiest _threads_ and the first three _sites_
and _goroutines_ of *cpuwhy-waits*(1). CSV has the findings.

_id_, _severity_
	The kind of finding, and _info_, _warning_ or _critical_. Text has them at the right.

_title_, _summary_, _advice_
	The claim, its evidence in words, and what to do; null if nothing follows from the cause.

_subject_
	Any of _cpu_, _tid_, _pid_, _comm_ and _cgroup_.

_impact_ns_
	The time that threads lost, or that was misreported.

_evidence_
	The numbers behind the summary. Its keys depend on the id.

_command_
	"See it" in text; null if no file has the trace.

_gain_, _gain_reason_
	What its fix would bring: the _change_, _speedup_, _low_, _high_, _latency_, _next_limit_ and
	_summary_ of *cpuwhy-whatif*(1). Where there is no estimate it is null, and the second says why.

_participants_
	The ten worst victims, the culprits and the CPUs. Each has its _part_, which is _victim_,
	_culprit_ or _cpu_; a _tid_, _pid_ and _comm_, or a _cpu_; and for a victim _lost_ns_, its part
	of the impact. Its _term_ is what the finding says of its time: _running_, _interrupted_,
	_queued_, _throttled_, _blocked_ (with a _reason_), _idle_, _unknown_, _stolen_, _misreported_,
	or null.

_window_
	The _start_ns_ and _end_ns_ of the time in which it shows best: the densest run of the worst
	victim's losses, of steal, of gaps or of false figures, or the largest burst. For a steady
	fault, and for a profile, that is about all of the interval.

There is a limit for each program in the scope that does work, up to eight, or for the three
most active on the machine. Each has these.

_subject_, _kind_
	The program's _pid_ and _comm_, and what bounds it: _demand_ (nothing: it waits for work),
	_cpu_, _serial_, _lock_, _io_, _memory_, _quota_, _interrupts_, _peer_, _timer_, _pause_,
	_stuck_ or _unknown_.

_share_, _summary_, _stack_
	The part of the time that it takes, the same in words, and where in the program that is. If a
	fault takes under a quarter of a pool's time because its threads are mostly idle, the share is of
	"the time spent on work", and the summary says so.

# OVERHEAD

That of a trace with *--stacks auto* and the low-rate profile; see OVERHEAD in
*cpuwhy*(1). The last line of a live result is the reader's own CPU time.

# EXAMPLE

```
$ cpuwhy -i orders.trace
...
1. orders[4410] waits for flushes of journal                            io-wait, warning
   On average 0.50 threads wait for I/O on /srv/orders/journal, most of all in fsync:
   100 waits a second there, with a p99 of 5.997 ms. Another 0.2 wait for locks whose
   holders are in that I/O.
   Where: flush_journal < commit < serve
   Without this I/O: it gains latency, not throughput. A piece of work would take about
   24% as long, at 0.95 to 1.48 times the throughput, since the work that arrives is the
   limit.
   Flush less often, as by committing more at a time, or put the file on a device that
   flushes faster.
   See it: cpuwhy waits -p 4410 -i orders.trace
...
```

The threads that wait for the lock are a symptom, so they are part of this finding and
have none of their own.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-whatif*(1), *cpuwhy-waits*(1), *cpuwhy-record*(1), *cpuwhy-view*(1)
