cpuwhy-findings(7)

# NAME

cpuwhy-findings - the faults that cpuwhy names, and how it ranks them

# DESCRIPTION

*cpuwhy-explain*(1) follows the time that each thread loses to its root cause. A _finding_ is all
the losses that have one cause and one resource. Each nanosecond is counted once, so a symptom is
part of its cause's finding: threads that wait for a lock whose holder waits for a disk appear
under the disk. Faults that share nothing do not change each other's findings.

A _limit_ says what bounds a program, whether or not that is a fault.

# FINDINGS

A percentage after a claim is its tolerance; see SEVERITY. The second sentence, where there is
one, is the fix whose gain *cpuwhy-whatif*(1) estimates.

_lock-contention_
	Threads queue for a lock, whatever the system call (25%). The fix removes those waits and the
	CPU time of their calls, and the threads then share the work evenly.

_io-wait_
	They wait for a file, or behind a lock's holder that does (20%). The fix removes those waits
	and the CPU time of their calls, and the same threads' lesser waits for I/O.

_memory-pressure_
	Reclaim, major faults or the throttling of writeback hold them (25%). The fix removes those
	waits.

_event-loop-blocked_
	An event loop sleeps inside a handler, or a few of its turns compute for 20 ms (25%). The fix
	removes that time.

_bottleneck_
	A stage or a pool is never free while others wait for it (25%). The fix gives it a thread for
	each caller, up to about twice as many as wait on average, or else twice as many threads.

_stuck_, _deadlock_
	A wait in the middle of work does not end, or such waits form a cycle. A wait is stuck after
	half of the trace, but that is at least 0.4 s and at most 5 s.

_cgroup-throttled_
	A quota stops the threads, and it may be that of an ancestor of their cgroup (5%). The fix
	lifts it.

_realtime-throttled_
	The limit on real-time threads stops them (2.5%). The fix lifts it.

_oversubscribed_
	More threads want some CPUs than those can run (25%). The fix moves away what is outside the
	scope if that is a quarter of the load, and otherwise gives each thread a CPU.

_preempted_
	One other program keeps a thread off its CPU (10%). The fix gives that program a CPU of its own.

_priority-inversion_
	It keeps off the holder of a lock, for which a thread of higher priority waits (10%). The fix
	gives the holder a CPU of its own.

_idle-while-queued_
	Threads wait for one CPU while another is idle (25%). The fix lifts their affinity, or lets no
	thread wait beside an idle CPU.

_interrupt-theft_
	Interrupts take a thread's time, and top bills it to the thread (8%). The fix gives that time
	back. If another CPU sends them, the gain is that of the victims, and not of a sender beside them.

_switch-storm_
	Slices of under 10 µs fill the CPUs (50%).

_spin-wait_
	CPU time goes to spinning, or to polling for input (25%).

_runtime-pause_
	CPU time goes to garbage collection, or the run time stops the threads (50%). The fix gives that
	time back.

_process-churn_
	CPU time goes to starting and ending processes or threads (25%). The fix gives that time back.

_uneven-threads_
	Several threads have one job, and one of them has nearly all the work. The fix spreads its work
	over all CPUs at no cost, and the impact is what that would save.

_single-cpu-saturated_
	One thread is full while CPUs are idle, or a batch runs one job at a time. The fix is the same. A
	thread is full if it wants a CPU for 90% of its life, and has one for 75%.

_stall_
	A thread that is otherwise on time had a slow moment; see STALLS.

_periodic-spike_
	A load bursts at intervals, and the finding says what accounts for it; see PERIODIC SPIKES.

_tick-aliasing_
	top is wrong, because a thread wakes in step with the kernel's tick; see FALSE FIGURES.

_steal_
	The hypervisor takes the time.

_sampling-throttled_, _sampling-lost_, _sampling-shortfall_
	The trace's profile failed the check of *cpuwhy-audit*(1).

_events-lost_
	Part of the trace is missing.

# WHICH TIME IS LOST

A program here is a process together with its forked workers and the short-lived processes that it
starts. Its threads fall into roles, as in *cpuwhy-threads*(1).

A thread that waits for its next piece of work loses nothing, and neither does one that paces
itself. That wait is its _home_. Any other wait is in the middle of work, and is a loss. The system
call cannot tell the two apart, since one epoll_wait can wait for a new query or for a locked row.
So a wait is taken to be in the middle of work in these cases:

- It is for a mutex, a file or memory, or it waits to send.
- Its stack is three frames deeper than that of the thread's home, or is called from there.
- A pool's thread waits on one socket while new connections wait to be accepted.
- Its stack has a library function that cpuwhy knows to be such a wait.

A thread that waits for a lock leads on to whatever holds up the lock's holder: I/O, a quota, a
garbage collector or a preemptor. If nothing does, the lock itself is the cause. A thread that waits
for a stage that is free for under a tenth of the time leads on to what fills that stage. A queued
thread leads to one preemptor, to its affinity, or to a crowd. A CPU is crowded when the waits of
1 ms or more add up to 0.75 of its busy time, or all waits to 2.5 times it.

Tracepoints see only an interrupt's handler, which is the _impact_ns_ of _interrupt-theft_. The
finding also estimates the cost of entering and leaving it, at 1 µs each time, or 5 µs in a virtual
machine. That estimate can be 15 points off. A softirq that a thread raised itself counts as its
own work.

# SEVERITY

A loss is a _warning_ when it passes its tolerance in two ways: as a share of the victims' working
time, and as a number of threads on average. If the victims have time to spare, half a thread must
be waiting on average. Wasted CPU time is measured against that of the whole program. A loss must
also reach 100 ms, or its tolerance of one second if that is less. Lost time is _critical_ from 70%.
What holds up only background work is _info_.

In *explain*, *view* and *diff*, a wait for a lock or for I/O is only _info_ if its fix would gain
nothing, either alone or after the program's other faults are fixed. For a lock, the CPUs or some
thread must be full instead. *top*, *watch* and *metrics* estimate no gains, which would cost too
much there.

Some things are often harmless, and warn only if the scope names threads. They are a thread that
is parked on a mutex for good, a full pipe, a serial script, and a victim with a positive nice value.

Findings rank by severity, and then by gain. One without an estimate keeps the place that its size
gives it. A _stall_ comes after the steady faults. _uneven-threads_ and _single-cpu-saturated_ come
last, since their fix is a redesign.

# LIMITS

A program's limit is its largest fault, if that takes a quarter of its victims' time. Otherwise it
is where its busiest role spends its time. A function is named once it has ten samples.

_demand_
	Nothing bounds it: it waits for work.

_cpu_; _serial_
	The CPUs that it may use; one thread, stage or pool.

_lock_, _io_, _memory_, _quota_, _interrupts_
	That resource.

_peer_; _timer_
	Another process or host; its own sleeps.

_pause_; _stuck_
	Its run time; a wait that does not end.

_unknown_
	Something that the trace cannot see. The text says how to see it.

# GOROUTINES

Goroutines are sampled, as *cpuwhy-waits*(1) describes, so their findings have no gain. A queue is
those at one mutex, at one channel that takes no more, or at a library's pool. It counts once a
quarter of the readings, and two more, have found it, with half a goroutine on average.

- At a mutex it is *lock-contention*. The holder is named if just one goroutine is at a later line
  of a waiter's function.
- At a channel or a pool it is a *bottleneck*. The workers are those whose frames hold the channel,
  or that got past the wait. Workers that compute on full CPUs are no bottleneck. Nor is one sender
  that is always ahead, unless its receivers are seen at work.
- Receivers are mostly idle workers. They are at a pool, such as a channel of connections, if others
  are past that receive, the number that wait or are past it is steady, and two of these hold: as
  many are past it as the channel has room for; it is not in the function that the goroutine was
  started with; no other goroutine goes on that could be the sender. A _range_ is never a pool.
- If none goes on, it is *stuck*. For senders that is only _info_, since they are often left behind.

One goroutine that fills a CPU is *single-cpu-saturated*, even if it moves between threads.
The run time's idle threads are never a limit. Among a finding's hot functions, what a run time does
for a function of the user's counts as that function's, and allocation and garbage collection are
named once they take a quarter of the samples.
If a trace of a Go program has no readings, its limit says that goroutines are unseen.

# STALLS

*explain* warns of a stall, as *cpuwhy-stalls*(1) defines it, if one cause takes half of it and
lasts long enough. The first column of times is for a lightly loaded event loop, or a cycle that
overruns its period. The second is for any other turn.

```
a thread of higher priority    20 ms; in a cycle 1 ms    50 ms
a quota, or a sleep            20 ms                     20 ms
eight or more major faults     20 ms                     50 ms
a system call that computes    10 ms                     50 ms, behind a lock
a fork                         10 ms                     50 ms
other code                     30 ms                     30 ms
I/O                            100 ms; in a cycle 20 ms  100 ms, behind a lock
any other thread               100 ms                    100 ms
```

In a cycle, the cause must also last a whole period. For a real-time thread outside a virtual
machine, a period and 1 ms are enough for any of these, and for an interrupt or a late timer. The
hypervisor, an idle CPU and a gap in the trace never make a finding.

A thread's first 16 turns and its last three are its start and its exit, and make no finding. Nor do
the turns of a thread that has them in all lengths. A stall is left out if another finding has its
thread or its culprit. Without a scope, one under 100 ms is _info_ unless its thread is real-time.

*view* marks stalls too. *watch* looks for them only if _stall_ is a trigger, and *top* and
*metrics* never do.

# PERIODIC SPIKES

It takes four bursts to show a rhythm, so a trace should last five or six periods: *-d 3m* for a
spike every 15 to 30 s. The bursts must come at least 400 ms apart, and fill at most 55% of the
period. The pauses may vary by 30%, and a quarter of them may be of any length. At most three spikes
are reported, and those that delay a thread come first.

The evidence names the _load_ that bursts. Each is given with how far the average burst must rise
above the quiet time, as a share of a CPU, and how much time it must add.

_process_ (25%, 80 ms)
	The time on a CPU of a process, of all with one name, or of all the short-lived ones under one
	starter. That is the nearest ancestor that stays, once it has started two that end within 5 s.
	_starter_ and _starter_pid_ name it, and _culprit_ is then the script that it runs.

_demand_ (25%, 80 ms)
	The same with its waits for a CPU, for a machine that is full.

_interrupt_ (2%, 5 ms)
	One handler, without the softirqs that threads raise themselves.

_queueing_ (20%, 50 ms)
	A thread's waits for a CPU. One with a positive nice value counts only in a scope.

_cpu_, _procstat_ (25%, 80 ms)
	A CPU's busy time, unless the scope names threads; and /proc/stat's figure for it.

cpuwhy then compares the bursts with the time between them. It names whatever accounts for a third
of the rise and shows in three bursts of four, and gives one of these as the _cause_.

_work_
	The work is real. _culprit_, _work_ and _hot_function_ say whose it is, and _victim_ who was
	queued behind it.

_interrupts_
	The time belongs to _irq_, and top bills it to _victim_.

_aliasing_
	/proc/stat's figure bursts, and the CPU's load does not. This goes into that CPU's
	_tick-aliasing_, as _spike_period_ns_. Without one it is _info_, unless the scope names threads.

_unexplained_
	A thread is queued in bursts, and the _user_ back end cannot see for whom.

The evidence also has the mean _period_ns_, its standard deviation _spread_ns_, _shortest_ns_ and
_longest_ns_. _start_ns_ and _end_ns_ are those of the largest burst, which the suggested command
compares with the quiet time beside it. _chance_ is how often bursts at random times would be as
even, and must be under 1%. The finding is a warning if that is under 0.2%, and a burst adds 200 ms
or costs a thread 4%. The impact is the time that the bursts add.

Demand that is steady but served unevenly is no burst. That covers threads that take turns, a
quota, a thread that moves between CPUs, and the steps of a build. With *-C*, though, threads that a
burst elsewhere pushes onto those CPUs look like bursts themselves. A spike takes the place of
_interrupt-theft_ or _preempted_ if the bursts are half of that finding's loss for the same thread.

Loads are kept in bins of 20 ms, in about 10 MiB at most. After 11 minutes, or sooner on a busy
machine, the bins double in width as often as needed, and _resolution_ns_ gives it. A burst that is
much shorter than a bin is missed, so look at a long trace with *--interval 5m* too. Past 32 threads
of one name, or about 2,000 in all, threads are named by their program.

# FALSE FIGURES

_tick-aliasing_ compares each second of /proc/stat, and of each thread's utime + stime, with the
ledger. Two seconds must be off by 10 points, and by more than chance allows, so trace for as long
as top's figure takes to rise and fall. The finding is _info_ if no thread wakes regularly enough to
be the culprit. On a current kernel only the CPU's figure is wrong. Where the scheduler's clock
counts ticks, the thread's is too. The _user_ back end sees only a figure that is too low.

_steal_ is _info_ from 12% of a CPU's busy time, a warning from 20%, and critical from 40%. A CPU
counts as at least half busy, because the steal in waking from idle harms nobody.

The _sampling_ findings are warnings for a profile in perf.data, and _info_ for cpuwhy's own.

_events-lost_ warns when the gaps that were reported cover 1% of the CPU time, or those that were
not cover 10%. With *--check*, that alone gives exit status 4, as does a trace that is half unknown.

# WHAT IT MISSES

- Without stacks it knows few homes, and without wake-ups no chains, so it claims less.
- In an interpreter that *cpuwhy-runtimes*(7) does not list, two waits in a script may look like one.
- It does not see a wait that a run time handles without putting a thread to sleep, except in Go.
  There it misses a queue that lasts for under a second, or under a quarter of the time.
  Outside a handler of net/http or gRPC, goroutines that wait to receive a token look like idle workers.
- Past 10,000 threads, the brief ones are summed by name.

# SEE ALSO

*cpuwhy-explain*(1), *cpuwhy-whatif*(1), *cpuwhy-stalls*(1), *cpuwhy-ledger*(7)
