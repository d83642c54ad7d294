cpuwhy-timehist(1)

# NAME

cpuwhy-timehist - each switch with its wait, delay and run time, and what idle time follows

# SYNOPSIS

*cpuwhy timehist* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It has the options and the layout of *perf sched timehist*. Unlike perf, it traces live
unless *-i* names a file, which may be of any format in *cpuwhy-formats*(7).

There is a row for each switch-out. Rows are written as they come, so memory does
not grow with their number. Times are in ms, cut to the microsecond.

A value that the trace does not give is *-*, or null in JSON. Nothing is measured
across a gap. In another tool's trace, a gap on any CPU could hide a
thread's turn, so it voids the wait time of every thread that was off the CPU then.

With a scope of threads, or *--prio*, there are no _<idle>_ rows, and a wake-up or
a move is shown if either of its two threads is selected. A row is the same in any
*--time* or *--interval* that holds its switch-out.

# OPTIONS

*-I*, *--idle-hist*
	Only idle time. Each period is charged whole to the last thread that ran on
	that CPU, which its row names as _after: name[tid]_, with that thread's stack. It is
	in the scope if that thread is. The last thread need not be the one that the
	CPU waited for: a timer that fires every 2 ms takes the idle time of a lock
	that is held for 200.

*-s*, *--summary*; *-S*, *--with-summary*
	The summary instead of the rows, or after them.

*-w*, *--wakeups*; *-M*, *--migrations*
	Add a row for each wake-up, or for each move to another CPU. A move that no
	event told of is shown at the switch-in that reveals it, with *-* as its task.

*-n*, *--next*
	Show who is switched in.

*-V*, *--cpu-visual*
	Mark each row's CPU in a chart: _s_ for a switch, _i_ for the end of idle time,
	_m_ for a move. The chart widens if a CPU first shows late in a file.

*--state*
	Show how the task leaves: _R_ runnable, _S_ asleep, _D_ in uninterruptible
	sleep, _I_ idle or parked, _T_ stopped or traced, _X_ ended. The summary then
	has waits in place of the spread of run times.

*--show-prio*
	Show the kernel's priority: below 100 is real-time, and 120 is nice 0. One that
	changed during the slice reads _120->49_.

*--prio* _list_
	Only threads that were switched in with these priorities, as in _0-99,120_.

*-P*, *--pre-migrations*
	Show the part of sch delay before the thread's last move.

*-g*, *--call-graph*; *--no-call-graph*
	Show stacks, which is the default, or do not.

*--max-stack* _n_
	Show _n_ frames; 5 by default.

*-f*, *--force*
	Accepted, and does nothing.

The shared options are in *cpuwhy*(1).

# FIELDS

*time*, *cpu*, *task name*
	When, where and who: _name[tid/pid]_, or _name[tid]_ for a process's first
	thread and where the process is not known yet. The tid stands in for a name
	that is not known yet, as in _:4412[4412]_.

*wait time*
	From the task's last switch-out to its switch-in, sch delay included. It is 0
	for a new thread. For _<idle>_ it is how long the CPU was busy.

*sch delay*
	From the wake-up, or from the switch-out if it stayed runnable, to the
	switch-in.

*run time*
	From the switch-in to this switch-out. It includes interrupts, so those on an
	idle CPU count as idle here, unlike in *cpuwhy cpus*.

The stack at the switch-out follows, if the trace has one. The frames _schedule_,
_\_\_schedule_ and _preempt_schedule_ are left out. Notes on frames without names go to
standard error.

## The summary

The first table has a row for each thread, by tid.

*parent*
	The process that created it. A file tells that only for threads that it saw
	created.

*sched-in*, *run-time*
	Its switch-outs, and the part of those slices that lies inside the interval.

*migrations*
	Its moves to another CPU.

*min-run*, *avg-run*, *max-run*, *stddev*
	Of the whole slices. As in perf, stddev is the standard error of the mean, as
	a percentage of the mean.

*sleep*, *iowait*, *preempt*, *delay*
	With *--state*: the sum of the rows' wait times, by the state in which the
	thread had left, and that of their delays. iowait is any sleep in state D.

With *-I* the figures are those of the idle periods charged to the thread.

_Idle stats_ has each CPU's idle time, whatever threads are in the scope. With *-I*,
_Idle stats by callchain_ splits that by the stack of the last thread, cut to
*--max-stack*. The rows _(no stack)_ and _(other threads)_, for those outside the
scope, make it add up.

All of these count only what has both a switch-in and a switch-out. The rest is
_open_: time at an edge of the trace or beside a gap, or under way when the interval
ends. It follows a CPU's idle time on the same line, as does _unknown_ time, and
the threads' is listed last.

## JSON and CSV

CSV has _events_, or with *-s* _tasks_.

*events*
	The rows, with every field whatever the options. The _event_ is switch, wakeup or
	migration, at _time_ns_ on _cpu_. _tid_, _pid_ and _comm_ are the thread on that CPU, with 0
	for the idle task; _prio_ is its priority, and _prio_in_ that at its switch-in. _wait_ns_,
	_delay_ns_, _run_ns_, _premigration_ns_, _state_ and _stack_ are the columns above.
	_target_tid_, _target_pid_ and _target_comm_ are who is switched in, woken, or moved
	_from_cpu_ _to_cpu_. _last_tid_, _last_pid_ and _last_comm_ are who *-I* charges.

*tasks*
	The summary: _tid pid comm parent count total_ns min_ns avg_ns max_ns stddev_percent
	migrations sleep_ns iowait_ns preempt_ns delay_ns open_ns_.

*idle*
	_cpu count idle_ns open_ns unknown_ns_, and with *-I* _callchains_, each with
	_idle_ns count stack label_. The label says why a row has no stack.

*totals*
	_tasks switches total_ns window_ns_.

# OVERHEAD

A live trace takes a stack at every switch when stacks are shown, which is the dearest
setting; see OVERHEAD in *cpuwhy*(1). *--no-call-graph* or *--stacks auto* costs less. On a
busy machine, printing the rows makes more switches, so use *-o* or record first.

# EXAMPLE

worker-1 wakes, waits 1.5 ms for gzip to leave CPU 1, runs, and blocks on a lock:

```
$ cpuwhy timehist -C 1 --time +2.001,+2.008 -i orders.trace
           time    cpu  task name                       wait time  sch delay   run time
                        [tid/pid]                          (msec)     (msec)     (msec)
--------------- ------  ------------------------------  ---------  ---------  ---------
       2.002093 [0001]  gzip[5200]                              -      0.000      2.093
       2.003847 [0001]  worker-1[4412/4410]                 9.231      1.473      1.753    futex_wait <- commit <- serve
       2.007758 [0001]  gzip[5200]                          1.753      1.753      3.911
       2.007858 [0001]  worker-1[4412/4410]                 3.911      1.237      0.100    io_schedule <- ext4_sync_file <- flush_journal <- commit <- serve
```

# DIFFERENCES FROM PERF 6.1

## Values

- After a preemption, sch delay is the whole wait. perf has 0.
- A wake-up that overtakes the switch-out starts the delay at the switch-out, where
  perf has 0. Of two wake-ups before one switch-in, the later counts, not the first.
- What was not seen is *-*, where perf has 0: the run time of a CPU's first row,
  and the wait time of a task's. Those zeros stay out of min-run and avg-run too.
- perf measures across lost events and missed switches, and so reports runs, waits
  and idle time that never were. Here they are *-*, and unknown in the summary.
- A preemption inside the kernel is _R_, and its wait counts as preempt; perf has
  _W_ and sleep. An idle kernel thread is _I_, not _K_. A thread that has ended is
  _X_; perf has _X_ and _Z_, swapped.
- A thread's last row, and the idle time after it, belong to that thread. perf
  gives them to _:-1[-1]_ if the kernel has taken back the id.
- Names are those in the scheduler's events, so a kworker's lacks its queue, and
  a program has its old name as a waker until its first switch after exec.
- With *--time*, a row has its true time and its whole values. perf cuts the run
  time at both edges, adds the cut part to the wait time, and prints a row for a
  switch that lies beyond the end.
- Migrations are counted without *-M* too, and include moves that no event told of.
- "Idle entire time window" is said only of a CPU that was. perf says it of any CPU
  that never left idle, even one that was busy throughout.
- The total scheduling time is the interval, not the time from the first switch to
  the last, so percentages differ a little.
- The parent of a thread older than the trace is *-* in a perf.data file.

## Layout

- *-I* prints only idle rows, each with the thread and the stack that it is charged
  to. perf prints those on a row of their own, with zeros for times.
- _Idle stats by callchain_ has rows. perf prints only its headings.
- Ended threads are in the one table, with no _Terminated tasks_ section.
- Open and unknown time are shown. perf never counts the time after a CPU's last
  switch.
- With *-p* or *-t* the summary keeps its idle stats and totals, and *-I* has rows.
- *-C* applies to wake-ups and moves too. With *-s*, *-w* and *-n* do nothing, where
  perf refuses them.
- *-V* has one column for each CPU, without a spare one, and a move's mark lines up.
- *--max-stack* counts the frames shown. perf takes two more, then hides some.
- A frame without a name is its image and address, not _[unknown]_.
- Lost events are told on standard error, not in a row.
- Names are escaped and never cut, and no row ends in spaces.
- *--show-prio*, *--prio* and *-P* come from later versions of perf. The idle task
  has no priority here.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-latency*(1), *cpuwhy-idle*(1), *perf-sched*(1)
