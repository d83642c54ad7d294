cpuwhy-idle(1)

# NAME

cpuwhy-idle - why CPUs were idle, and for whom their would-be users waited

# SYNOPSIS

*cpuwhy idle* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

Each idle nanosecond has one cause, and the largest cause comes first. A thread in the scope
that is waiting claims at most one idle CPU; _docs/waits.md_ has the rules. Unlike
*cpuwhy timehist -I*, this does not blame the thread that merely ran last.

# OPTIONS

It has only the shared ones of *cpuwhy*(1).

# FIELDS

The rows in JSON are _causes_.

_cause_
	In the order of the claims: _quota_; _queued-elsewhere_, for a thread that waits for
	another CPU; _lock_, _io_ or _memory_; and _wake-latency_. The rest is _no-work_. In text,
	*why* says it in words.

_idle_ns_, _share_, _cpus_
	The time, its share of all idle time, and how many CPUs that is on average. The rows add
	up to IDLE in *cpuwhy cpus*.

_forbidden_ns_
	Of _queued-elsewhere_, the part in which affinity forbade the move; null if the trace does
	not tell.

*chain*
	The threads that account for the most of it, and their wakers, as in *cpuwhy-waits*(1).

# OVERHEAD

That of a trace with *--stacks auto*; see OVERHEAD in *cpuwhy*(1).

# EXAMPLE

Before gzip starts, the server has no work for most of the idle time. The disk accounts for
nearly all the rest, directly or through the lock:

```
$ cpuwhy idle --time +0,+2 -i orders.trace
...
Idle for 3.595 s in all: 1.80 CPUs on average.

no-work: 2.175 s, 61% of the idle time
   why     no thread in the scope wanted the CPU

io: 1.000 s, 28% of the idle time
   why     a thread was waiting for I/O
   chain    100%  worker-1[4412] and 1 more: blocked, io (fsync)
            100%  for an interrupt (nvme0q1)

lock: 406.8 ms, 11% of the idle time
   why     a thread was waiting for a lock
   chain    100%  worker-1[4412]: blocked, lock (futex:wait)
             97%  for worker-0[4411]: blocked, io (fsync)
             97%  for an interrupt (nvme0q1)
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-waits*(1), *cpuwhy-cpus*(1), *cpuwhy-timehist*(1)
