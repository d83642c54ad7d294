cpuwhy-exports(5)

# NAME

cpuwhy-exports - what is in the files for Perfetto, pprof, flame graphs and SQLite

# DESCRIPTION

*cpuwhy-export*(1) writes these formats. The following holds for all of them.

Names are UTF-8 text, in which a byte that is not part of a printable character is written as
\\xNN. A thread has its last name throughout. A name such as =1+1 is stored as it is, so a CSV file
that you make from an export needs escaping of its own.

CPU totals stay whole under a scope. So _perfetto_ and _sqlite_ also name the threads outside the
scope that ran or woke another. Mind that before you share such a file.

*-C* chooses threads as it does for *threads*, and all their time counts, on any CPU. Only the CPUs'
own tracks and tables, the audit, and a count of samples keep to those CPUs.

A perf.data file with only samples has no ledger. Its _pprof_ and _folded_ exports count samples, as
*profile --folded* does, and the others are refused. The same two count samples wherever no time on a
CPU is known, and standard error says so.

# PERFETTO

Open the file in the Perfetto UI, or with trace_processor. It has these tracks.

Each CPU
	Its slices, with the interrupts in them, as _sched_switch_ events.

Its interrupts
	Each stretch in a handler. A hardirq cuts a softirq in two, so no time counts twice.

Unknown on CPU _n_
	Its unknown time, if it has any. The CPU's own track is empty there.

Each thread's state
	Running, runnable and asleep, with the thread that woke it.

Its slices, if it is in the scope
	_queued_, _throttled_, _unknown_, and _blocked_ with its reason, as in _blocked: lock_.

For the time off a CPU, go by the slices. Perfetto's own states show a throttled thread as runnable,
and have nothing for unknown time. A thread that is lost from sight on a CPU leaves it in state N,
"No Load", and one that is lost off a CPU keeps its state.

The events are made from the ledger, so they are not always the kernel's:

- A switch opens and closes the window and each gap.
- A wake-up comes from the idle task if an interrupt made it, or if the trace does not say who did.
- A thread that calls exec, and takes the id of its process's first thread, can be two threads.
- A priority that the trace does not tell is 120, and every interrupt is "handled".

With *-C* only those CPUs have tracks, and a thread's time elsewhere is a slice called _running on
another CPU_. Its state is Runnable only in the waits that end on those CPUs. If it is preempted
there and runs next elsewhere, it leaves in state N.

# PPROF AND FOLDED STACKS

Values are nanoseconds. The kind _cpu_ is running + interrupted, _off-cpu_ is queued + throttled +
blocked, and _wall_ is both with the unknown time. They are shared out among stacks as for
*--wall* in *cpuwhy-profile*(1). Time without a stack is under _[no stack]_. Standard error says
how much that is, and gives the audit of the samples.

A pprof file has all three kinds as sample types, and opens on that of *--kind*. Its samples have the
labels _thread_, _tid_, _pid_ and _state_. A location has its source line, and one more for each
inlined call.

```
cpuwhy export --format pprof -o profile.pb.gz -- ./server
pprof -top -sample_index=off-cpu -tagfocus=state=blocked profile.pb.gz
```

A folded line starts with the thread's name. For _off-cpu_ and _wall_ it ends with the state, as in
_worker;main;commit;schedule;[blocked] 50000000_.

```
cpuwhy export --format folded --kind off-cpu -p mariadbd -d 5 | flamegraph.pl --countname ns > waits.svg
```

# SQLITE

Times are integer nanoseconds on the trace's clock, and an interval does not include its _end_ns_.
What the source cannot see is NULL. PRAGMA user_version is 1, and later versions may add tables and
columns. The static binaries lack SQLite, as does a build with -Dsqlite=disabled.

_intervals_, _cpu_intervals_, _interrupts_ and _stack_times_ are views of the last five tables, which
halves the file. A search of _intervals_ by _thread_id_ and _start_ns_, or of _cpu_intervals_ by _cpu_ and
_start_ns_, needs no index. For any other, index the table under the view, or make a table of the view with
CREATE TABLE mine AS SELECT \* FROM intervals.

## threads

_id_
	Its key, since a tid can be used again.

_tid_, _pid_, _comm_, _program_, _cgroup_
	Who it was at its end. The program is its process's name.

_start_ns_, _end_ns_
	Its life in the window.

_in_scope_
	If this is 0, it is only a preemptor or a waker. It then has no intervals, and the rest is NULL.

_wall_ns_, _running_ns_, _interrupted_ns_, _queued_ns_, _throttled_ns_, _blocked_ns_, _unknown_ns_
	Its ledger.

_slices_, _preemptions_, _migrations_, _ppid_
	As in *cpuwhy-threads*(1).

## intervals

They cover each thread's life exactly. A move to another CPU, or a gap, can cut one wait into several.

_thread_id_, _start_ns_, _end_ns_, _duration_ns_
	Who and when.

_state_
	_running_, _queued_, _throttled_, _blocked_ or _unknown_.

_cpu_
	Where it ran or waited.

_interrupted_ns_
	The part of a running interval that interrupts took.

_ended_by_
	If a switch ends a running interval: _preempted_, _blocked_, _throttled_ or _exited_.

_reason_, _call_, _object_
	A sleep's reason, system call, and file or variable, as in *cpuwhy-waits*(1).

_stack_id_
	The stack that it left its CPU with, where one was taken. For sums, use _stack_times_.

_waker_id_, _waker_irq_
	The thread or the interrupt that ended a sleep.

## cpus

_cpu_, _wall_ns_, _task_ns_, _hardirq_ns_, _softirq_ns_, _idle_ns_, _unknown_ns_, _steal_ns_, _switches_
	As in *cpuwhy-cpus*(1).

## cpu_intervals

They cover each CPU's window exactly.

_cpu_, _start_ns_, _end_ns_, _duration_ns_
	Where and when.

_state_
	_running_, _idle_ or _unknown_.

_thread_id_
	Who ran.

_irq_ns_
	The part that interrupts took.

## interrupts

A row is a stretch in one handler, without what nested in it.

_cpu_, _start_ns_, _end_ns_, _duration_ns_
	Where and when.

_kind_, _number_, _name_
	_hardirq_ or _softirq_, and which one.

_thread_id_
	The thread that it landed on.

_is_last_
	1 if the handler ends here, so the sum of this column counts interrupts.

## stack_times

These are the rows of the pprof export: all of each thread's time, by stack.

_tid_, _pid_, _comm_
	The thread.

_state_
	As in _intervals_.

_stack_id_
	NULL for the time that has no stack.

_time_ns_, _inferred_ns_
	The time, and the part of it whose stack is taken from other waits or threads.

## stacks

_id_
	Its key.

_function_
	The nearest caller that is the program's own.

_folded_
	Its frames from the outermost, joined by semicolons.

## frames

_stack_id_, _depth_
	The innermost frame has depth 0.

_symbol_, _image_, _line_, _is_kernel_
	The line is as in src/main.c:12, if it was recorded.

_kind_
	_kernel_, _native_, _inlined_, _interpreted_ or _jit_.

## trace

_key_, _value_
	The window's _start_ns_ and _end_ns_. The members of _source_, _scope_, _quality_ and _program_
	as in the JSON, with keys such as _source.format_, but without the program's arguments. And
	those of _sees_, which are 0 for what is unseen.

## kinds

_id_
	The _kind_id_ of the rows that have all the rest in common.

_state_, _ended_by_, _reason_, _call_, _object_, _stack_id_, _waker_irq_, _comm_
	As in _intervals_, _cpu_intervals_ and _stack_times_.

_kind_, _number_, _name_, _is_last_
	As in _interrupts_.

## interval_rows

_thread_id_, _start_ns_, _tie_
	Its key. _tie_ counts the empty intervals before it that have the same start.

_duration_ns_, _kind_id_, _interrupted_ns_, _waker_id_, _cpu_
	The rest of _intervals_.

## cpu_interval_rows

_cpu_, _start_ns_, _tie_
	Its key.

_duration_ns_, _kind_id_, _irq_ns_, _thread_id_
	The rest of _cpu_intervals_.

## interrupt_rows

_cpu_, _start_ns_, _duration_ns_, _kind_id_, _thread_id_
	What _interrupts_ shows.

## stack_time_rows

_tid_, _pid_, _kind_id_, _time_ns_, _inferred_ns_
	What _stack_times_ shows.

# EXAMPLES

Who waits for a disk, a lock or memory, in milliseconds:

```
SELECT comm, reason, count(*) AS waits, sum(duration_ns) / 1e6 AS ms
FROM intervals JOIN threads ON id = thread_id
WHERE reason IN ('io', 'lock', 'memory')
GROUP BY comm, reason ORDER BY ms DESC, comm;
```

The ten longest waits for a CPU, and who had it as each began:

```
SELECT comm, w.start_ns, w.duration_ns / 1e6 AS ms,
       (SELECT t.comm FROM cpu_intervals c LEFT JOIN threads t ON t.id = c.thread_id
        WHERE c.cpu = w.cpu AND c.start_ns <= w.start_ns
        ORDER BY c.start_ns DESC LIMIT 1) AS behind
FROM (SELECT * FROM intervals WHERE state = 'queued' ORDER BY duration_ns DESC LIMIT 10) w
JOIN threads ON id = w.thread_id ORDER BY ms DESC;
```

Who wakes whom:

```
SELECT coalesce(waker.comm, waker_irq) AS woken_by, t.comm, count(*) AS times
FROM intervals JOIN threads t ON t.id = thread_id LEFT JOIN threads waker ON waker.id = waker_id
WHERE woken_by IS NOT NULL
GROUP BY 1, 2 ORDER BY times DESC;
```

Where in the program threads block:

```
SELECT function, sum(time_ns) / 1e6 AS ms
FROM stack_times JOIN stacks ON id = stack_id
WHERE state = 'blocked'
GROUP BY function ORDER BY ms DESC;
```

What each interrupt costs on each CPU:

```
SELECT cpu, name, sum(is_last) AS count, sum(duration_ns) / 1e6 AS ms
FROM interrupts GROUP BY cpu, name ORDER BY ms DESC;
```

# SEE ALSO

*cpuwhy-export*(1), *cpuwhy-ledger*(7)
