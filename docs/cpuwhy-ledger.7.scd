cpuwhy-ledger(7)

# NAME

cpuwhy-ledger - how each nanosecond of a CPU or a thread is counted

# DESCRIPTION

Every report rests on the ledger. It counts each nanosecond of a trace once for each CPU and once
for each thread, in integers.

```
CPU     wall = task + hardirq + softirq + idle + unknown
thread  wall = running + interrupted + queued + throttled + blocked + unknown
```

The _window_ is the time that a trace covers. A live one opens when the state of every thread is
known, and its times are those of cpuwhy's own CLOCK_MONOTONIC, also in a time namespace. The
window of a text trace runs from its first event to its last. Whatever this page says of a text
trace holds for perf.data, trace.dat and CTF too.

A thread's wall time is its life inside the window, from its fork to its last switch. The idle
task is not a thread, and an id that is used again belongs to a new thread.

# TERMS

_hardirq_, _softirq_
	The time between a handler's entry and exit tracepoints. Where handlers nest, the innermost
	gets the time. An interrupt on an idle CPU is not idle time.

_interrupted_
	The interrupt time that landed on a thread. A softirq in ksoftirqd is running time for that
	thread, and softirq time for the CPU.

_queued_
	The time from a preemption, or from _sched_waking_, until the thread runs. It starts at
	_sched_wakeup_ if the trace has only that, and never before the thread has left its CPU.

_blocked_
	The time from going to sleep until the wake-up. If a thread's first event is a wake-up, it is
	taken to have slept since the start.

_throttled_
	The part of a wait for a CPU in which a quota or a real-time limit held the thread. Only the
	_bpf_ back end sees it. Elsewhere it is null, and the time is in _queued_.

_steal_
	A counter from /proc/stat. It overlaps the other terms, so it stands beside their sum.

Null is not zero. What a source cannot see is listed in _source.unseen_, and counts as 0 in the
sums. Interrupts that are not seen stay in task, idle and running time. Without wake-ups, a sleep
lasts until the thread runs again.

# SLICES AND INTERVALS

A slice is one stay on a CPU, with the interrupts in it. _slices_ counts how often a thread left a
CPU, as the kernel's counts of voluntary and involuntary switches do together.

Totals take the part of a slice or a sleep that lies inside the interval, so a thread that never
switches still appears. Histograms count each slice or wait once, whole, in the interval where it
ends. One that has not ended, or whose start was not seen, is listed apart as open.

An interval that was printed is never revised, which has three effects on text traces. A thread
that is first mentioned late is missing from the earlier intervals. A gap that shows only later
reaches back no further than the start of the current interval. And without _sched_wakeup_, a
wake-up that overtakes a thread's going to sleep is known to count only once the thread runs, so an
interval that ends before then has the wait as blocked. With *--time* or *-d*, a file is read on
until each CPU's next switch confirms the end.

# TIMERS

If a high-resolution timer ends a sleep, the ledger knows when it was due: the time that the
program asked for, rounded down to the microsecond, and the slack that it allowed. That covers
sleeps, the timeouts of poll and futexes, timerfds and POSIX timers, on any clock. The time from
then until the wake-up stays blocked. Only *cpuwhy-stalls*(1) counts it as lateness.

The _bpf_ back end asks which timer makes the wake-up. Files, and the _perf_ back end under
*stalls*, go by _hrtimer_start_ and _hrtimer_expire_entry_. There the timer must have been started
in the trace and since the last loss, and its time is a microsecond or two late. Without
_hrtimer_expire_exit_, only the first wake-up that a timer makes counts, and only within 50 µs.

Timers that count ticks, such as a socket's timeout, have no due time. Nor has one that was due
more than a second before its sleep began, because that is how setting the clock forward looks. A
smaller step of the clock counts as lateness.

A wake-up ends when the thread gets its CPU. cyclictest reads its clock 1 to 5 µs later, so an
interrupt in between is part of its latency, but not of ours.

# THROTTLING

No tracepoint tells of throttling. But each cgroup's run queue, in version 1 and 2 alike, keeps the
time for which it or an ancestor has been throttled. cpuwhy reads that when a thread starts to wait,
and when it stops or moves. The difference is counted as the first part of the wait, and the rest is
queued. *runqlat* and *timehist* count both parts, as bcc and perf do.

A kernel that marks each task, as 7.3 does, lets a thread run on until it returns to user space.
The thread is throttled from when it leaves the CPU, and the figure has no known error.

A kernel that throttles whole queues, as 6.12 does, leaves two errors. If a thread was already
queued when the quota ran out, an interval that ends in that wait has it as queued. If a thread
wakes in a throttled queue, its wait for its turn after the quota returns can count as throttled.
Older kernels, such as 6.1, also scale the queue's clock by the CPU's speed, so on a CPU that is not
at full speed some throttled time can count as queued.

For one thread, the figure agrees with _throttled_time_ in cpu.stat. For several it does not, since
the kernel's is a sum over CPUs.

## Deadline and real-time threads

No quota holds these threads, but their classes have limits of their own.

- A deadline thread that has used up its runtime is throttled until a timer gives it more.
- One that calls sched_yield is blocked until that timer, for the reason _timer_, although the
  kernel shows it as runnable. If it yielded before the trace began, it is throttled until then.
- A real-time thread is throttled when it gives way to an ordinary thread or to idle, or wakes on a
  CPU whose real-time threads are held. That lasts until it moves, or a held thread runs there
  again. This covers _sched_rt_runtime_us_, and the server that replaces it since Linux 6.12. A
  thread that was already queued behind another stays queued.

A source that cannot see throttling has all of this as queued. No finding then rests on a deadline
thread's waits. No idle time is put down to them either, or to a real-time thread's waits of 10 ms
or more.

# UNKNOWN TIME

cpuwhy does not guess across a hole in a trace. These are the causes of unknown time, each with
what it makes unknown.

The start of a text trace
	Each CPU until its first event, or with LTTng its first switch. Each thread until its first
	event, unless that is a wake-up or LTTng's dump of a sleeper.

A ring overflows
	That CPU until the ring is drained. Also every thread that is not running elsewhere, until its
	next event or the snapshot of all tasks that follows.

A text trace reports a loss
	That CPU since its last event, the thread that ran there, and those queued there. The CPU may
	also have taken other CPUs' threads. So another wait of over 1 ms during the loss is unknown if
	its own CPU was idle meanwhile, or if the thread has been seen to move. A wait behind other
	threads counts as queued, and so may one that ends before the loss is reported.

A file has only some CPUs
	A wait of over 1 ms on a CPU that has no event. Once a thread turns out to have run there, that
	CPU is treated as a loss that goes on.

A file has only some tasks' switches
	Every slice and wait that no later event confirms.

A file is cut or damaged, or a handler is silent for 100 ms and never returns
	That CPU, as for a loss. In a damaged recording, everything until the next checkpoint.

A switch names another task than the one that was running
	That CPU and both threads, back to the last switch. In a live trace it reaches back only to the
	last interrupt, which confirmed who was running.

An interrupt lacks its entry or its exit
	That CPU and its thread, since the last switch or interrupt.

A thread's next event contradicts its state
	That thread since its last event.

The _user_ back end
	Each CPU whenever none of the traced threads is on it.

A CPU goes offline
	That CPU, from its last event until it is back. If it went and came between two readings of
	/proc/stat, its perf events are opened again within 1.5 s.

No slice is measured across a gap, and in a text trace no sleep or wait is either. A live trace sees
every wake-up, so it keeps a sleep or a wait across a single missed switch if nothing contradicts it.

Some kernels withhold a few switches a second from every tracer, and report no loss. That hides
about 1% of the time, is counted as _missed_switches_, and raises no finding.

# ODDITIES

_quality_ in the JSON, and *cpuwhy-info*(1), count the events that did not fit.

_missed_switches_
	A CPU turned out to run another task than the one that was last switched in.

_missed_wakeups_
	A sleeping thread was switched in without a wake-up. In a text trace without a gap, it counts
	as blocked until then.

_stale_wakeups_
	A second wake-up came before the thread ran, and the later one counts. A few are normal: they
	come from wake-ups that reach a thread just before it sleeps.

_missed_exits_
	A thread vanished, or its id was used again, without a last switch.

_unpaired_irqs_
	A handler's entry or exit was missing.

_late_events_
	An event was older than the one before it, and was given that one's time.

# WHAT TOP WOULD HAVE SAID

A live trace reads /proc/stat every 100 ms. Every 500 ms, and at each edge of *--interval*, it also
reads utime and stime for up to 512 threads that have run since their last reading. Those in the
scope come first, and then the busiest. When a thread exits, the _bpf_ back end takes the kernel's
total at its last switch, rounded down to the 10 ms that /proc shows.

A figure is null unless the readings cover the interval. For a CPU, each end must be within an
eighth of the interval's length. For a thread, they must cover its time on a CPU to within 5%.

A group's figure is the sum of its threads' counters. Each of those is rounded by itself, whereas
top reads one counter for the whole process. So the figure is also null if that rounding and the
unread time together may be too large: over 5% of the time on a CPU, plus 1% of the interval or
20 ms, whichever is less.

A thread's own clock, CLOCK_THREAD_CPUTIME_ID, is close to running + interrupted, and so is the
figure of top and pidstat. They leave out steal where the kernel knows of it, and interrupts on a
kernel built with CONFIG_IRQ_TIME_ACCOUNTING. When a thread wakes on an idle CPU they start at the
wake-up, and so include what the ledger has as queued. In a virtual machine that can be 30 µs each
time.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-cpus*(1), *cpuwhy-threads*(1), *cpuwhy-formats*(7)
