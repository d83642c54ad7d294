cpuwhy-audit(1)

# NAME

cpuwhy-audit - whether a profile got the samples that were due

# SYNOPSIS

*cpuwhy audit* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

For each sampled event it gives the samples due, the samples received, and where the
difference went. It ends in a verdict: _sound_, _biased_ or _undetermined_. _docs/audit.md_
has the rules.

A _file_ is a recording, or a perf.data file by perf or simpleperf. Record with
*perf record --switch-events* to give it the time on a CPU. Without a file, it samples as
*perf record* would with the same *-e*, *-F* and *-c*, and checks the result against the
ledger. It ends early if the processes and threads that were named by id do.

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
