cpuwhy-latency(1)

# NAME

cpuwhy-latency - each task's mean and longest wait for a CPU

# SYNOPSIS

*cpuwhy latency* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It has the options and the layout of *perf sched latency*. Unlike perf, it traces live unless
*-i* names a file. A wait is the sch delay of *cpuwhy-timehist*(1), and none is measured
across a gap.

# OPTIONS

*-s*, *--sort* _keys_
	Largest first, by any of _avg_, _max_, _switch_, _runtime_ and _pid_. The
	default is the first four.

*-p*, *--pids*
	A row for each thread. To pick processes, write *--pid*.

*-C*, *--cpu*, *--CPU* _list_
	Only slices on these CPUs, and waits that ended there.

*-f*, *--force*
	Accepted, and does nothing.

The shared options are in *cpuwhy*(1).

# FIELDS

The rows in JSON are _tasks_.

*Task*; _comm_, _tid_, _pid_, _threads_
	There is a row for each name, as _name:tid_, or as _name:(n)_ for _n_ threads. An id is null
	if the row has several.

*Runtime*, _runtime_ns_
	The time on a CPU inside the interval, interrupts included.

*Switches*, _switches_
	The waits for a CPU that ended in it and whose start was seen. Their sum is _delay_ns_.

*Avg delay*, _avg_delay_ns_; *Max delay*, _max_delay_ns_
	Their mean, and the longest.

*Max delay start*, _max_start_ns_; *Max delay end*, _max_end_ns_
	When that began and ended, on the trace's clock, as *--time* takes it.

# OVERHEAD

Less than a trace without stacks, since it takes no wait sites; see
OVERHEAD in *cpuwhy*(1).

# EXAMPLE

worker-1 shares its CPU, and waits 16 times as long as worker-0:

```
$ cpuwhy latency --pid orders -i orders.trace
...
  Task                  |   Runtime ms  | Switches | Avg delay ms    | Max delay ms    | Max delay start           | Max delay end          |
...
  worker-1:4412         |    460.883 ms |      600 | avg:   0.474 ms | max:   1.520 ms | max start:     3.880620 s | max end:     3.882140 s
  worker-0:4411         |    339.204 ms |      400 | avg:   0.029 ms | max:   0.050 ms | max start:     0.680120 s | max end:     0.680169 s
...
```

# DIFFERENCES FROM PERF 6.1

- Waits start at sched_waking. perf 6.1 hears only sched_wakeup, which its own
  *sched record* leaves out, so it misses every wait after a sleep, and its counts
  and means are far off.
- A thread's first switch-in counts only if its wait was seen. perf counts a wait
  of 0. A row without waits has *-* for their figures.
- Runtime is from switch to switch. perf adds up sched_stat_runtime, which leaves
  out steal and starts a few microseconds sooner.
- *-C* takes a list, and there are no _INFO_ lines; *cpuwhy info* has those counts.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-timehist*(1), *cpuwhy-runqlat*(1), *perf-sched*(1)
