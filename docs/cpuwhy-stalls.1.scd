cpuwhy-stalls(1)

# NAME

cpuwhy-stalls - the slowest wake-ups and turns of threads, each with where its time went

# SYNOPSIS

*cpuwhy stalls* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

A stall is one stretch in which a thread had work and did not finish it. Each is told as a
timeline whose parts add up to it exactly. The trace may be live, or any file.

A _wakeup_ lasts from the expiry of the thread's timer, or else from its wake-up, until it runs.
A source without timers measures from the wake-up, and says so. A _turn_ lasts from then until
the thread next waits for work or paces itself: a control cycle, a request, a turn of an event
loop. With *--over*, a _wait_ is a sleep or a wait for a CPU in the middle of work, outside any
turn that the trace has whole.

Without *--over*, a stall is what takes eight times as long as is usual for its thread, or overruns
its period. The text shows the longest stall of each cause, with a count of the others, and then
the periodic threads. *cpuwhy-findings*(7) says which stalls *explain* warns of.

# OPTIONS

*--over* _t_
	Every stall that is longer than this, whatever the thread's habit.

*--limit* _n_
	Show only the first _n_ stalls. In text it is _n_ causes, and 5 by default.

*--no-profile*
	Take no samples. A part in which a thread runs then has no stack.

The shared options are in *cpuwhy*(1).

# FIELDS

The JSON has _stalls_, the longest first.

_tid_, _pid_, _comm_, _kind_, _start_ns_, _duration_ns_
	The thread, and its stall.

_usual_ns_, _period_ns_
	What nine in ten of its wake-ups or turns stay under, as a power of two; and its period.
	Either may be null.

_group_
	Stalls with one cause have one number.

_parts_
	In the order in which they began. All the pieces with one cause and culprit are one part.

A part has these:

_cause_, _ns_, _start_ns_, _count_
	What held the thread, for how long, from when, and in how many pieces. The cause is
	_running_, _interrupt_, _preempted_, _wake-latency_, _late-timer_, _timer-slack_, _hypervisor_,
	_throttled_ or _unknown_; or the reason of a sleep, as in *cpuwhy-waits*(1).

_call_, _object_, _wait_stack_
	The system call, the file or variable, and the stack of that sleep.

_holder_, _holder_tid_, _state_
	The thread that the sleep was for, and the cause of that one's time. Without a holder, the
	state is the cause.

_culprit_, _culprit_tid_, _cpu_
	The thread, interrupt or cgroup at the root, and where that was.

_stack_, _kernel_frames_, _function_, _frames_, _samples_
	The culprit's stack: that of its sleep, or the commonest of so many samples in this part. It
	is null if there was none.

Each of _groups_ has _group_, _count_, _total_ns_ and _longest_ns_, with the _cause_, _culprit_ and
_function_ of the longest one's largest part.

Each of _periodic_ has _tid_, _pid_, _comm_, _period_ns_, _cycles_, _overruns_, _worst_wakeup_ns_,
_worst_response_ns_ and _worst_start_ns_. A response is a wake-up with the turn after it.

_measured_from_ is _timer_ or _wakeup_. Past 4,096 stalls the shortest go, and those of up to
_complete_over_ns_ are then not all counted.

# RULES

Without *--over*, a stall must also last 1 ms, or 50 µs in a periodic thread. A stall inside another
of the same thread is left out. A loop that finds its next event waiting does not sleep, so those two
events are one turn. A turn of more than 65,536 slices and waits is steady work, and no stall.

A thread is periodic if a timer wakes it for its work, or it is real-time, and 32 or more of those
wake-ups come at regular steps. An overrun is a response that is longer than the period. A cycle with
a gap in it has no response.

Each instant of a stall is followed along its chain, as in *cpuwhy-waits*(1), as far as a wait for
I/O or a timer. Where a thread's history has been thinned, the parts are estimates that still add
up. A stall has about 64 parts at most, and a culprit that ran long before may have no name. Each
cause says what the thread, or the one that it waits for, was doing:

_running_, _preempted_
	It ran, or was queued while the culprit ran. The stack is the commonest of the samples there,
	or where the timer found the culprit.

_interrupt_; _wake-latency_
	It was behind that handler; it was queued for a CPU that was idle.

_timer-slack_, _late-timer_
	It slept past its timer, within the slack that it allows or beyond that.

_throttled_
	A quota held it. The stack is the commonest of its cgroup's samples in that period.

_hypervisor_
	The host did not run its CPU. A guest is not told of that, so it is assumed when an idle CPU
	takes over 200 µs to answer, or a busy one misses two ticks. A long stretch with interrupts off
	looks the same.

A reason, such as _lock_
	It slept. The stack is that sleep's own, and never an inferred one.

# OVERHEAD

That of *cpuwhy-explain*(1), with more stacks and 999 samples a second on each busy CPU.

# EXAMPLE

```
$ cpuwhy stalls -i control.trace
3.004 s of control.trace, for the program and its descendants.

1. control[4412] took 198.8 ms for one cycle at +1.968042s. Its period is 5.000 ms, so
   that is an overrun.
    +7.795 us  198.6 ms  blocked in futex:wait (lock) on table, in look_up
                         (stalls.c:108), for reloader[4413], which was asleep on a
                         timer, in rebuild_table (stalls.c:80) < run_culprit
               221.8 us  in 5 smaller parts
   2 stalls have this cause, 394.6 ms in all. The next longest: 195.8 ms at +1.008046s.
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-explain*(1), *cpuwhy-watch*(1)
