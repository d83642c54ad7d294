cpuwhy-idle(1)

# NAME

cpuwhy-idle - why CPUs were idle, and for whom their would-be users waited

# SYNOPSIS

*cpuwhy idle* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

Each idle nanosecond has one cause, and the largest cause comes first. Unlike
*cpuwhy timehist -I*, this does not blame the thread that merely ran last.

At every instant, a waiting thread in the scope claims at most one idle CPU. That is the one where
it is queued or last ran, or else any that its affinity allows. Only a thread that is queued for
another CPU claims one that it may not use. Affinity is read when the number of CPUs in it changes,
or when the thread shows up outside it.

Claims are settled a few thousand waits behind the trace. If a futex that looked like a lock until
then turns out not to be one, its claims become _no-work_.

# OPTIONS

It has only the shared ones of *cpuwhy*(1).

# FIELDS

The rows in JSON are _causes_.

_cause_
	The claims go in this order. _quota_ is a throttled thread's, and _queued-elsewhere_ that of a
	wait of over 500 µs for another CPU. Then come _lock_, _io_ and _memory_. _wake-latency_ is a
	shorter wait for a CPU, or any wait for the idle CPU itself. The rest is _no-work_. In text,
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
