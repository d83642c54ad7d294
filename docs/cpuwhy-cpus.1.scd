cpuwhy-cpus(1)

# NAME

cpuwhy-cpus - each CPU's time, beside what top would have said

# SYNOPSIS

*cpuwhy cpus* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

The ledger of each CPU, and of all together. *-C* picks the CPUs. A scope of threads does
not change their totals.

# OPTIONS

It has only the shared ones of *cpuwhy*(1).

# FIELDS

Text has shares of the CPU's time. The rows of _cpus_ in JSON have nanoseconds.

*TIME*
	With *--interval*: the start of the interval, in seconds from that of the window.

*CPU*, _cpu_
	The CPU's number.

*TASK*, _task_ns_
	Running threads, interrupts aside.

*HARDIRQ*, _hardirq_ns_
	In the handlers of device, timer and inter-processor interrupts.

*SOFTIRQ*, _softirq_ns_
	In softirqs, those in ksoftirqd included.

*IDLE*, _idle_ns_
	With nothing to run. An interrupt on an idle CPU is not idle time.

*UNKNOWN*, _unknown_ns_
	Time that the trace cannot vouch for. These five add up to _wall_ns_.

*BUSY*, _busy_ns_
	TASK + HARDIRQ + SOFTIRQ.

*TOP-SAYS*, _procstat_busy_ns_
	The busy share that top or mpstat would have worked out from /proc/stat: that time over
	_procstat_total_ns_, the sum of all its columns. _procstat_irq_ns_ is its irq and softirq
	columns, and _procstat_span_ns_ the time between the readings. They are null unless
	readings cover the interval, as in any other tool's trace.

	Where it is over three points from BUSY, a sentence under the table says why: the kernel's
	sampling at each tick, steal, interrupts, unknown time, or /proc's coarse steps. With
	*--interval* those sentences come once, at the end.

*STEAL*, _steal_ns_
	Taken by the hypervisor, according to /proc/stat. It overlaps the other terms.

*SWITCHES*, _switches_
	Context switches, to and from the idle task too.

_frequency_khz_
	The mean of the readings of its clock rate, where the kernel gives one.

# OVERHEAD

Less than a trace without stacks, since it takes no wake-ups or wait sites; see
OVERHEAD in *cpuwhy*(1).

# EXAMPLE

A thread works for a fifth of every 4.002 ms, and the kernel's tick, every 4 ms, keeps
missing it:

```
$ cpuwhy cpus -C 1 --interval 1s -- build/workload periodic -d 5
Every 1.000 s traced live, for CPU 1.

     TIME  CPU    TASK  HARDIRQ  SOFTIRQ    IDLE  UNKNOWN    BUSY  TOP-SAYS   STEAL  SWITCHES
   +0.000    1   21.7%     0.5%     0.1%   76.5%     1.3%   22.3%      2.4%    0.0%       612
   +1.000    1   22.7%     0.5%     0.1%   76.8%     0.0%   23.2%      3.7%    0.0%       604
   +2.000    1   23.0%     0.6%     0.0%   76.4%     0.0%   23.6%      2.5%    0.0%       608
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-threads*(1), *cpuwhy-irqs*(1), *cpuwhy-idle*(1), *cpuwhy-top*(1), *cpuwhy-ledger*(7)
