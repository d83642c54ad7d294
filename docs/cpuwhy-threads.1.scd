cpuwhy-threads(1)

# NAME

cpuwhy-threads - each thread's time, and who kept it waiting

# SYNOPSIS

*cpuwhy threads* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

The ledger of each thread, the busiest first. A thread that never ran has a row too, and a
reused id has one for each of its owners.

# OPTIONS

*--sort* _field_
	Order by a numeric field, such as _queued_, _slices_ or _tid_.

*--limit* _n_
	Show the first _n_ rows.

*--by* process|parent|comm|cgroup|role
	Sum the threads into groups. A parent's group is its children, without itself.
	A role is the threads that do the same job: their programs and their names agree, digits at the
	end aside, and they wait with the same stack. A thread without a stack goes by the site of its
	longest sleep. The role is named after the innermost of the program's own functions that all its
	stacks share.

*--blame*
	Under each thread, list who had the CPU while it was queued. Text shows the largest five.

*--path*
	With *-t* and one thread or one name: its critical path. That is a tree of all its time, with what its
	waker did meanwhile under each wait, and so on. Text leaves out branches under 0.5%.

The shared options are in *cpuwhy*(1).

# FIELDS

Text has times in ms. The rows in JSON are _threads_.

*TID*, *PID*, *COMM*; _tid_, _pid_, _comm_
	The thread, its process, and its last name.

*CPU*
	RUNNING + INTERRUPTED, as a share of the interval. 100% is one CPU.

*TOP-SAYS*, _procstat_cpu_ns_
	The same as *top -H* would have shown it, from utime and stime. It is null unless
	readings cover the thread's time on a CPU. Where it is over three points from CPU, a sentence
	under the table says why: steal, interrupts that the kernel does not charge to the thread,
	the time to wake an idle CPU, which it does charge, unknown time, or /proc's coarse steps.

*RUNNING*, _running_ns_; *INTERRUPTED*, _interrupted_ns_
	On a CPU: doing its own work, and under an interrupt.

*QUEUED*, _queued_ns_; *THROTTLED*, _throttled_ns_
	Runnable: waiting for a CPU, and held back by a cgroup's quota or by the limit of a
	deadline or real-time thread.

*BLOCKED*, _blocked_ns_
	Asleep. A *+* marks sleeps that reach beyond the interval, whose part is
	_blocked_open_ns_.

*UNKNOWN*, _unknown_ns_
	Time that the trace cannot vouch for. These six add up to _wall_ns_, the thread's life
	inside the interval.

*SLICES*, _slices_; *PREEMPTED*, _preemptions_; *MIGRATED*, _migrations_
	How often it left a CPU, did so while still runnable, and moved to another.

*PPID*, _ppid_; *PARENT*, _parent_comm_
	The process that started its process, and that one's name unless it has ended. Text
	has them with *--by parent*.

_cgroup_, _cgroup_name_
	Its last cgroup, and that as a systemd unit or a container.

*THREADS*, _threads_; *ROLE*, _role_
	With *--by*: the threads in the group, and the role's name. _short_lived_ is 0 and
	_script_ null; *cpuwhy-top*(1) fills them in.

_waited_for_
	With *--blame*: rows whose _queued_ns_ add up to the thread's. The _cause_ is _thread_,
	with its _tid_, _pid_ and _comm_; _idle_, for a CPU that was waking up or held back; or
	_unknown_.

_path_
	With *--path*, beside _threads_: links as in *cpuwhy-waits*(1), each with its _depth_, its
	_total_ns_, and its _own_ns_ without the rows under it. Those add up to the wall time.

# OVERHEAD

Less than a trace without stacks, since it takes no wait sites; see
OVERHEAD in *cpuwhy*(1). *--path* and *--by role* take
stacks.

# EXAMPLE

The worker wanted a CPU for 745 ms, and spent over a third of that behind gzip:

```
$ cpuwhy threads -t 4412 --blame -i orders.trace
...
 TID   PID  COMM         CPU  TOP-SAYS   RUNNING  INTERRUPTED    QUEUED  THROTTLED   BLOCKED   UNKNOWN  SLICES  PREEMPTED  MIGRATED
4412  4410  worker-1   11.5%     11.5%   460.883        0.000   284.648      0.000  3254.469+    0.000     600          0         1
    waited    277.586 ms    98%  for gzip[5200]
                7.062 ms   2.5%  for an idle CPU
```

Nearly all of its wait for the lock comes down to the other worker's disk:

```
$ cpuwhy threads -t 4412 --path -i orders.trace
...
Where its time went, and under each wait what its waker did meanwhile:
...
     730.275 ms   18%  worker-1[4412]: blocked, lock (futex:wait)
     706.629 ms   18%    for worker-0[4411]: blocked, io (fsync)
     706.629 ms   18%      for an interrupt (nvme0q1)
      20.000 ms  0.5%    for worker-0[4411]: running
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-cpus*(1), *cpuwhy-waits*(1), *cpuwhy-runqlat*(1), *cpuwhy-ledger*(7)
