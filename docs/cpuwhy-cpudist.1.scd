cpuwhy-cpudist(1)

# NAME

cpuwhy-cpudist - a histogram of how long threads stay on, or off, the CPU

# SYNOPSIS

*cpuwhy cpudist* [_options_] [_interval_ [_count_]] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It has the options and the layout of bcc's tool, and a symbolic link to cpuwhy with this name
runs it. It traces until Ctrl-C, or prints a result every _interval_, _count_ times.

A slice runs from switch-in to switch-out, interrupts included, however it ends. It counts
once, whole, in the interval where it ends. _docs/peers.md_ says how bcc's counts differ.

# OPTIONS

*-O*, *--offcpu*
	Measure from switch-out to switch-in instead.

*-I*, *--include-idle*
	Count each CPU's idle task too.

*-e*, *--extension*
	Add the average, the total and the count.

*-m*, *--milliseconds*
	Buckets in milliseconds.

*-T*, *--timestamp*
	Print the time above each result.

*-P*, *--pids*; *-L*, *--tids*
	A histogram for each process, or for each thread.

*--why*
	Split each bucket by how the thread left the CPU. For time off the CPU, that is how the
	slice before ended.

The shared options are in *cpuwhy*(1). *-c* is short for *--cgroup*.

# FIELDS

The rows in JSON are _histograms_.

_pid_, _tid_, _pidns_, _comm_
	Whose histogram it is, if there are several.

*usecs*, *msecs*, _unit_
	The unit of the _buckets_. Each has the lengths from _low_ to _high_, cut to whole units,
	and their _count_. The stars are that count against the largest.

_preempted_, _blocked_, _throttled_, _exited_, _new_, _idle_
	A bucket's count by how the thread left the CPU: still runnable, asleep, stopped by a quota,
	or ended; or it had never run, or was the idle task. Where quotas are unseen, _throttled_
	is in _preempted_. Text has these with *--why*.

_count_, _total_ns_, _min_ns_, _p50_ns_, _p90_ns_, _p99_ns_, _max_ns_
	Of the whole histogram. The percentiles are within 1%.

*open*, _open_count_, _open_ns_
	The ones that are left out because an edge or a gap hides an end, and their time inside
	the interval. A thread that never leaves its CPU is here.

# OVERHEAD

Less than a trace without stacks: it takes no wait sites, and without *-O* no wake-ups. See
OVERHEAD in *cpuwhy*(1). Unlike bcc's tool, it sums in
the reader and not in the kernel, so *-p* does not make it cheaper.

# EXAMPLE

gzip never sleeps. It runs for about 6 ms at a time, until it is preempted:

```
$ cpuwhy cpudist -m --why -p gzip -i orders.trace
     msecs               : count    distribution                               preempted   blocked
         0 -> 1          : 0        |                                        |         0         0
         2 -> 3          : 43       |*******                                 |        43         0
         4 -> 7          : 221      |****************************************|       221         0
         8 -> 15         : 36       |******                                  |        36         0
p50 = 5.734 ms, p90 = 8.225 ms, p99 = 9.765 ms, max = 10.70 ms
open = 1, 6.376 ms in all (no start or no end in view, so not counted above)
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-runqlat*(1), *cpuwhy-offcputime*(1)
