cpuwhy-audit(1)

# NAME

cpuwhy-audit - whether a profile got the samples that were due

# SYNOPSIS

*cpuwhy audit* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

For each sampled event it gives the samples due, the samples received, and where the
difference went. It ends in a verdict: _sound_, _biased_ or _undetermined_. See SAMPLES DUE and
THE VERDICT. Tracepoints are not sampled, and have no row.

A _file_ is a recording, or a perf.data file by perf or simpleperf. Record with
*perf record --switch-events* to give it the time on a CPU. Without a file, it samples as
*perf record* would with the same *-e*, *-F* and *-c*, and checks the result against the
ledger. It takes no stacks, so its ring is harder to fill than that of *perf record -g*. *-F* is
held to kernel.perf_event_max_sample_rate, and *-c* is not. It ends early if the processes and threads that were named by id do.

# OPTIONS

*--check*
	Exit 3 if the profile is biased, and 4 if that is undetermined.

*--cpu-time* _time_
	The CPU time that a file's profile should cover, summed over its threads. It
	overrides the file's switches.

*-e*, *--event* _name_; *-F*, *--freq* _hz_; *-c*, *--count* _n_
	Live only, and spelt as in *cpuwhy-profile*(1). The default is 4,000 a second.

The shared options are in *cpuwhy*(1). *-a* is short for *--system-wide*.

# FIELDS

The JSON has _verdict_, _evidence_, _counts_, and the rows as _events_.

*EVENT*, _name_
	What was sampled, at a _frequency_ or with a _period_.

*DUE*, _expected_
	The samples due, and the sum of the next six. Its _evidence_ is _counter_, _cpu-time_,
	_switches_, _ledger_ or _none_. Where it is null, _expected_least_ and _expected_most_ may
	bound it.

*RECEIVED*, _received_
	The samples that came.

*THROTTLED*, _throttled_
	Due while the kernel had stopped the event: _throttle_records_ times, for _throttled_ns_ on
	a CPU.

*LOST*, _lost_
	Dropped by a full ring, or by the hardware.

*EXCLUDED*, _excluded_; *MULTIPLEXED*, _multiplexed_
	Due at a privilege level that was left out, and while the event had no counter. Text has
	these columns only where they are above 0.

*UNEXPLAINED*, _unexplained_
	The rest; negative for a surplus.

*OF-IDLE*, _idle_
	The idle task's samples, which are among both those due and those received.

*VERDICT*, _verdict_
	With the _summary_ of why, _advice_, and a _command_ with a rate that would work.

_threads_, _cpus_, _intervals_
	The same split by _tid_ and _comm_, by _cpu_, and over time from *FROM-MS* or _start_ns_.
	Each row has its time on a CPU, as *ON-CPU-MS* or _on_cpu_ns_. Text shows them when there is
	a shortfall.

# SAMPLES DUE

They are the rate times the time on a CPU, so nothing is due for the time that a program sleeps.
The idle task's samples have no part in the verdict. The time on a CPU comes from the first of these
that there is, which _evidence.basis_ names.

_cpu-time_
	The time given with *--cpu-time*.

_switches_
	The records of *perf record --switch-events*, which with *--per-thread* need *-T*. This is a
	lower bound, since it leaves out the switches themselves. So a program that does little but
	switch has a surplus, which can hide a shortfall.

_ledger_
	A live trace, a recording, or _sched:sched_switch_ on all CPUs. A sample in unknown time counts
	as due.

_none_
	There is only a bound, as if each thread had run from the first record to the last.

For _cpu-clock_ and _task-clock_ the rate is known, and so it is for cycles with *-F*. For cycles
with *-c* it is a range, for a clock between 0.2 and 6.5 GHz. No other event is due any samples, so
only throttling and loss can show that it is biased. But if the counter's total is known, one sample
is due for each period that it counted, and the evidence is _counter_. A perf.data file has totals
with *-e* _event_:S. Those of *perf record -s* are not used, because they leave out the first thread.

cpuwhy's own counters tell how many samples are missing in all, but not whose they were. So a scope
is due what it received, plus its share of the missing ones by its time on a CPU.

In perf.data the split of a shortfall is an estimate. A full ring loses records of every kind, and a
loss cannot be traced to a thread. Without switches, a throttle counts for 10 ms at most, and a
window that starts during one has the rest of it as _unexplained_. _excluded_ is null for an event
that leaves out user or kernel mode. _multiplexed_ is null for a hardware event, unless a system-wide
file has the counter's times.

There are up to 16 _intervals_. Past 10,000 threads, one that ends with under 100 ms on a CPU has no
row. Memory follows the number of threads and stacks, but a file that marks no rounds, such as
simpleperf's, is sorted whole.

# THE VERDICT

A shortfall counts when it is over 10% and over 10 samples. A file has the verdict of its worst event.

_biased_
	Throttling, loss and multiplexing come to such a shortfall, or nothing innocent explains one.
	For throttling and loss there is a command with a rate that would work, unless the event sets
	its own rate or no sample got through.

	A profile of cycles is also biased if over 10% of its weight is in periods that would need a
	13 GHz CPU. Where whole CPUs are sampled by a clock, it is biased if over 10% of it is in threads
	whose share of the samples is a quarter off their share of the time, and further than chance
	allows.

_undetermined_
	There is a shortfall, but the file leaves an innocent reason open. The event may leave out a
	privilege level, or perf may have had *-D*, *-C*, *-G*, *-u*, *--control*, *--filter* or
	*--overwrite*; *--cpu-time* settles those. Hardware events may have taken turns, or be for
	different kinds of core. The file may be cut or damaged, or have most of its samples in unknown
	time. A clock with over 5/3 of the samples that *--cpu-time* allows is undetermined too.

_sound_
	There is no shortfall from the samples due, or from a bound of at least 100. So the samples came,
	and to the right threads. A fixed rate that is in step with the phases inside one thread can
	still mislead, which is why *cpuwhy-profile*(1) varies its own.

# OVERHEAD

Live, it costs what the *perf record* that it stands for would, without stacks, plus a trace of
the switches; see OVERHEAD in *cpuwhy*(1). It does not lower its rate when throttled.

# EXAMPLE

perf was asked for 20,000 samples a second, and got a quarter of them:

```
$ cpuwhy audit orders.data
100.0 ms of orders.data.

EVENT       DUE  RECEIVED  THROTTLED  LOST  UNEXPLAINED  VERDICT
cpu-clock  2000       500       1500     0            0  biased

cpu-clock
   500 samples came, of 2,000 due in 100.0 ms on a CPU: 75% short. The kernel throttled
   the event 25 times, which cost about 1,500.
   Sample less often, to stay under kernel.perf_event_max_sample_rate.
   -> perf record -F 2000 -e cpu-clock --switch-events -p 10

Verdict: biased.
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-profile*(1), *perf-record*(1)
