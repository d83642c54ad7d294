cpuwhy-trace(5)

# NAME

cpuwhy-trace - the format of cpuwhy's recordings

# DESCRIPTION

A recording holds the scheduler and interrupt events of a whole machine, and all
that is needed to report on them elsewhere. This page specifies version 1.

The file is a header followed by chunks, and is only ever appended to. Integers
of a fixed size are little-endian. A _varint_ is an unsigned LEB128 number of at
most ten bytes. A _block_ is a varint length and that many bytes. A checksum is
the CRC-32 of zlib and gzip. Times are nanoseconds from 0 to 2^61 on the trace's
clock, which is CLOCK_MONOTONIC for a live trace.

# FILE HEADER

[[ *Offset*
:[ *Size*
:[ *Content*
|  0
:  8
:  the bytes 89 43 50 55 57 48 59 0a
|  8
:  4
:  the version, 1
|  12
:  4
:  the checksum of the 12 bytes before

# CHUNKS

Each chunk is a header of 44 bytes, then its stored payload.

[[ *Offset*
:[ *Size*
:[ *Content*
|  0
:  4
:  the bytes c7 57 48 59
|  4
:  1
:  kind: 1 info, 2 events, 3 checkpoint, 4 end, 5 state, 6 index
|  5
:  1
:  the payload's encoding: 1, or a state's layout
|  6
:  1
:  compression: 0 none, 1 a single zstd frame
|  7
:  1
:  zero
|  8
:  4
:  sequence: the number of events chunks before this one
|  12
:  4
:  the size of the stored payload, at most 128 MiB
|  16
:  4
:  its size once decompressed, at most 128 MiB
|  20
:  8
:  start time
|  28
:  8
:  end time
|  36
:  4
:  the checksum of the stored payload
|  40
:  4
:  the checksum of the 40 bytes before

A chunk decodes without any other. Its events lie between its start and its end,
and no later chunk starts before that end. The window runs from the _window_
event to the end time of the last chunk.

An info chunk comes first, before each checkpoint and state, and after the last
events. A file without an end chunk was cut off. cpuwhy ends an events
chunk after half a second or 131,072 events. It writes a checkpoint every second
while checkpoints take no more than a fifth of the file, and otherwise every ten
seconds. Above 32,768 threads, a checkpoint also waits for as many events as there
are threads.

# INFO

The payload is a series of _key=value_ strings, each ended by a zero byte.
Numbers are decimal. A later value replaces an earlier one. All keys are
optional.

*backend*
	What captured the events: the back end _bpf_, _perf_ or _user_; or, for a
	converted file, _ftrace_, _perf_ or _lttng_.

*hostname*, *kernel*, *arch*
	From *uname*(2).

*tick_ns*
	The kernel's tick, 1/HZ.

*realtime_offset_ns*
	Added to a time, it gives the time since 1970.

*sees*
	Once for each thing that the source can see: _wakeups_, _hardirq_,
	_softirq_, _pids_, _procstat_, _steal_, _cgroups_, _pidns_, _throttled_,
	_stacks_, _sites_, _timers_.

*strict*
	1 if the source takes task snapshots, delivers every wake-up, and sends a _running_
	event before any interrupt that it sees land on an unexpected task.

*is_guest*
	1 if the machine is virtual.

*per_task*
	1 if the source sees only some threads, as the _user_ back end does. While none
	of them is on a CPU, that CPU's time is unknown, not idle.

*program*, *program_pid*, *program_exit_code*, *program_signal*, *program_stopped*
	The traced command, quoted for a shell, and how it ended. The last is 1 if
	cpuwhy ended it.

*scope_pids*, *scope_trees*, *scope_tids*, *scope_cgroups*, *scope_cpus*, *scope_everything*
	The options *-p*, *-t*, *--cgroup* and *-C* as they were typed, and 1 for
	*--system-wide*. They are the default scope of reports.

*saved_as*
	The name under which *watch* saved it, without _.trace_, alone in the first chunk.

*cost_ns*
	The recorder's own CPU time in the window.

*part_offset_ns*
	If it was cut out of a longer trace, how far into that it starts.

*sampled*
	Once for each sampled event: its index from 0, its kind, its traits, its
	interval and its name, with a space between. The kind is 1 for cycles, 0 for
	other hardware events, 2 for a clock and 3 for other software events. The traits
	are a sum: 1 the interval is a frequency, not a period; 2 no user space; 4 no
	kernel; 8 its ring was overwritten; 16 the recorder's options narrowed it; 32 it
	started after the switch records; 64 on whole CPUs; 128 sampled by cpuwhy; 256
	at a rate that may change; 512 with callers; 1024 with source lines; 2048 blind:
	the samples in the kernel could not be counted either, so there is no mark 17;
	4096 a group's member, read at its leader's samples.

*cpu_count*
	Of the machine, if a converted profile says.

*truncated*
	1 if the recording was converted from a cut or damaged file.

# EVENTS

Events, checkpoint and state chunks have the same payload:

. A varint count of strings, and a block for each. A string is any bytes but zero.
. A block with one byte for each event, its kind, in time order.
. Columns, up to the end. Each is three bytes (kind, field, predictor) and a
  block of values, one for each event of that kind.

Every event has the same eight fields. A field without a column is zero.

[[ *Field*
:[ *Name*
:[ *Content*
|  0
:  
:  one plain byte: the low 8 bits of the step
|  1
:  
:  the step shifted right by 8
|  2
:  cpu
:  below 16,384
|  3
:  flags
:  below 256
|  4
:  tid
:  below 2^31; 0 is the CPU's idle task
|  5
:  current
:  another tid
|  6
:  value
:  at most 2^59, or 2^40 for a gap
|  7
:  name
:  the number of a string, from 1; 0 for none

The _step_ is the time since the event before, or since the chunk's start. Fields
1 to 7 are varints. With predictor 0 the varint is the value. Otherwise it is the
value minus a prediction, zigzag-coded (0, -1, 1, -2 become 0, 1, 2, 3).
Predictor 1 predicts this column's last value on the same CPU. Predictor 2
predicts the _tid_ of the last switch on the same CPU. Both start at 0 in each
chunk. Fields 0 to 2 always have predictor 0.

Thread and process ids are those of the recorder's pid namespace. A task outside it,
or one whose id there was not learnt, has the host's id plus 10,000,000.

## Kinds

*1 window*
	Booking starts. The events before it only establish state.

*2 switch*
	_current_ leaves the CPU and _tid_ enters. The low four bits of _flags_ are the
	state that _current_ is left in: 0 runnable, 1 sleeping, 2 uninterruptible,
	3 waiting for I/O, 4 parked or an idle kernel thread, 5 stopped, 6 dead, 7 not
	known. 16 is
	added if a _waking_ that came before the switch may still be under way, and 32
	if a quota or the limit of its class has stopped _current_.

*3 waking*, *4 wakeup*, *5 wakeup-new*
	The kernel's tracepoints of these names, for _tid_. _current_ is the task on
	the waker's CPU. It is the waker unless an interrupt is open there, or _flags_
	is 1 (hardirq), 2 (softirq) or 3 (a kill). _value_ is the thread's CPU plus 1, or 0.

*6 migrate*
	_tid_ moves to CPU _value_.

*7 fork*
	_current_ creates _tid_, called _name_, in process _value_ (0 if unknown). It
	inherits what kinds 19 to 21, 27 and 32 say.

*8 exec*
	The thread that had the id _value_ has run exec, and has the id _tid_.

*9 name*
	_tid_ is called _name_ and belongs to process _value_. Either may be zero.

*10 irq-entry*, *11 irq-exit*
	A handler starts, and the innermost one ends. _flags_ is 0 for a device
	interrupt, 1 for an x86 vector and 2 for a softirq. An entry has the number in
	_value_, and a _name_.

*12 running*
	_tid_ is seen on the CPU, though no switch said so.

*13 gap*, *14 resume*
	_value_ events are missing. _flags_ says where: 0 on this CPU, since its last
	event; 1 on this CPU, from now until its _resume_; 2 on all CPUs, from now
	until the next task snapshot; 3 nowhere, but this CPU has gone offline since its
	last event; 4 at no known place; 5 in every wait that is still open, as the
	trace has only some tasks; 6 a switch, at some time in this CPU's present slice.

*15 snapshot-begin*, *16 thread*, *17 snapshot-end*
	A task snapshot, with a _thread_ event for each thread that exists: its process in
	_value_, its parent process in _current_, its _name_ and its last _cpu_. The
	low four bits of _flags_ are its state as for a switch, or 7 if that is not
	known; 16 marks a kernel thread, 32 one that has slept since the start if
	nothing else has told of it, and 64 that its process has run exec. An answer may be as old as _snapshot-begin_, so
	any event about the thread since then overrides it.

*18 counter*
	The counter _flags_ reads _value_. For _cpu_, in nanoseconds from /proc/stat:
	0 user and nice, 1 system, 2 irq, 3 softirq, 4 idle, 5 iowait, 6 steal. These
	seven come together, in this order. For _cpu_: 7 its frequency in kHz. For
	_tid_, in nanoseconds: 8 stime, 9 utime plus stime.

*19 cgroup*
	_tid_ is in the cgroup _name_, of the unified hierarchy if _flags_ is 0 and of
	the version 1 cpu controller if it is 1.

*20 pidns*
	_tid_ is in the pid namespace whose inode is _value_.

*21 program*
	_tid_ is the traced program, or descends from it. If _value_ is not 0, _tid_
	descends from that process instead; a checkpoint says so for *--tree*.

*22 exit*
	_tid_ has begun to exit. It lives until its last switch.

*23 wait*
	_tid_ blocks in the system call _name_, with _current_ bytes of user stack. With
	bit 30, that is instead a number for its position in an interpreted program. The
	low five bits of _flags_ are the reason: 0 other, 1 io, 2 lock, 3 timer, 4 poll,
	5 pipe, 6 net, 7 child, 8 memory, 9 parked, 10 a futex that only its wakers can
	tell from a lock. It comes before a switch, and holds for that sleep and the
	thread's later ones. A _name_ that starts with _futex_ is about a private one,
	unless it is _futex:shared_.

*24 object*
	They wait on the file or variable _name_, or the futex at _value_, or both. It
	holds until the thread's next _object_ or _wait_.

*25 stack*
	_tid_ has the stack _name_ at its next switch-out; see STACKS. That stands for
	_value_ sixteenths of a switch-out more, at the same site, that have none.
	With 128 in _flags_, kinds 23 to 25 are instead about the sleep in which the
	task snapshot or a _sleep_ event has found the thread, and are void if it has run
	since.

*26 throttle*
	A quota or a limit has held _tid_ for _value_ nanoseconds of its present wait, since the
	wait began or the last such event. _flags_ is 1 if it does so now.

*27 affinity*
	_tid_ may run on the CPUs in _name_, a list such as _0-3,8_.

*28 priority*
	_tid_ has the kernel's priority _value_ minus 1: 120 is nice 0, 0 to 99 are
	real-time, and -1 is a deadline.

*29 work*
	The kworker _tid_ runs the work function _name_, until its next or until it
	parks.

*30 mark*
	A profiler's note on the sampled event whose index is _current_ minus 1, or on
	none. 32 in _flags_ says that _tid_ is unknown, 64 _cpu_, and 128 the time. The
	low five bits say what it is; see MARKS.

*31 sleep*
	_tid_ was looked at as it slept. What it waits for is held by the thread
	_current_, or 0 if that is not known. _flags_ is 1 if it waits on a private futex
	with no time limit. This is void if the thread has run in the last _value_
	nanoseconds, and holds for this sleep only.

*32 limit*
	_tid_ runs into the limit of the cgroup _name_, its own or an ancestor, or into
	none. If _flags_ is 0, _value_ is a quota in nanoseconds a second; if 1, it is
	bytes of memory. It holds until the next, or until the thread changes cgroup.

*33 listen*
	If _flags_ is 1, the process of _tid_ has a listening socket, and _value_
	connections wait to be accepted there.

*34 timer*
	The _waking_ of _tid_ just before came from a high-resolution timer. The event's
	time in whole microseconds, less _value_, is the microsecond in which that was
	due. It was allowed _current_ nanoseconds of slack. If _flags_ is 2
	the timer expired in a softirq, and the event is void while a hardirq is open on
	_cpu_; otherwise it is 1. _name_ may be the stack that the timer interrupted.

*35 runtime*
	The process of _tid_ has the run time _name_. _flags_ is 1 if its functions are read.

*36 saved*, *37 saved-stack*
	A part of a state; see STATES. The _name_ of the second is a stack.

*38 goroutines*
	A part of a reading of the goroutines of the process of _tid_. If _flags_ is 128, a
	reading begins, and stands for the last _value_ nanoseconds. Otherwise _current_
	goroutines are parked with the stack _name_; with bit 6 of _flags_, they were at the
	reading before, and have gone on. The low five bits are the reason: 0 other,
	1 runnable, 2 mutex, 3 send, 4 receive, 5 select, 6 sleep, 7 net, 8 gc, 9 waitgroup,
	10 condition, 11 pool. For 2, 3 and 11, _value_ is the address of the mutex or the
	channel; for the others, that of a channel which their frames hold and on which
	senders wait. It is 0 if there is none, or it is unknown. With bit 5 of _flags_, _value_ is
	instead the capacity of the buffered channel on which they and others wait to receive.

# STATES

A checkpoint tells the present, but not when a wait began or what a counter last
read. A state is all that cpuwhy's ledger knew at its time, so reading on from it
gives exactly the figures that reading from the start does. It adds nothing to
the events before it, and a reader that has had those skips it.

A state is a series of events of kinds 36 and 37, all of one time. The first has
_flags_ 128 and the layout in _value_, and the last has _flags_ 140. Those between
are private to that layout, which is 1 today. cpuwhy uses no state of another
layout, and reads from the start instead.

cpuwhy writes a state chunk after an events chunk, once there have been 32,768
events since the last, and 192 for each thread and CPU. It writes none above 262,144
threads, nor in *watch*, whose files are short; a copy made by *record -i* has them.

A recording that was cut out of another starts with a task snapshot and a state
in its events chunks, before the _window_ event. Waits and slices that began before that
window keep their true start.

# INDEX

A file with states has an index chunk just before its end chunk. For each state
in order, it has 8 bytes of its time and 8 of the offset of the info chunk before it.

The end chunk's payload is then the offset of the index chunk, in 8 bytes and not
compressed, so that chunk is the file's last 52 bytes. Otherwise it is empty. If
either chunk is missing or damaged, cpuwhy finds the states by the chunks' headers.

# MARKS

[[ *Kind*
:[ *Meaning*
|  0
:  a sample of _tid_ with the stack _name_; _value_ is its period, or 0
|  1, 2
:  the kernel throttles the stream _value_, and lets it go
|  3, 4
:  perf lost _value_ records; and the same losses again, counted by event
|  5
:  the hardware dropped _value_ samples
|  6, 7
:  perf's record that _tid_ is switched in, and out; _value_ is 1 for a whole CPU's
|  8, 9, 10
:  perf's record of an exec, of an exit, and of anything else
|  11
:  the counter has passed _value_ thousandths of a period more
|  12, 13
:  it has been enabled, and running, for _value_ nanoseconds more
|  14
:  from now on, a second on any CPU is due _value_ thousandths of a sample
|  15, 16
:  the CPU's ring has no room for a sample, and has room again
|  17
:  a sample of _tid_ at a privilege level that was not asked for

# STACKS

A stack is one string, with a line for each frame, innermost first. The fields of
a line are separated by tabs, and may be empty. A tab or a line end in a name is
written as \\x09 or \\x0a.

. _k_ for the kernel. In user space: _i_ for a call that is inlined into the next frame,
  _j_ for a JIT compiler's code, _p_ for an interpreted function, and otherwise _u_.
. The symbol, demangled. _[truncated]_ stands for frames that were not unwound.
. The image: a path, or a name in brackets such as _[kernel]_. A function of
  Python, Java or JavaScript has its source file.
. An address in hexadecimal, in the image if there is one. Without a symbol, it is
  the frame's own. With one, in a sample's user frames, it is the function's start,
  which tells functions of one name apart; 0 or none if that is unknown.
. Without a symbol: _stripped_, _missing_, _changed_ or _unread_, if that is why. The
  last means that the image's symbols would have taken too much memory. With a symbol
  or without: _damaged_, if the image's debug information or unwinding rules are;
  _large_, if its debug information was too large to be read.
  _unknown-runtime_ and _unread-runtime_ say that the image holds a run time whose
  version is not known, or whose memory could not be read.
  _unprinted_ means that the stack is from a text that had no name.
. Without a symbol: the image's build id in hexadecimal.
. Its source line, as _path:number_.
. Marks, separated by commas: _system_ for a call that is inlined from a system header or a
  language's library, or is a run time's work for its caller; and _spins_ for a sample's innermost frame in a spin loop.

Fields after the image may be left off. A sample in a virtual machine or a hypervisor
has one kernel frame, whose symbol and image are both _[guest]_.

# DAMAGE

A reader that meets a bad checksum searches for the next valid chunk header. If
the sequence shows that an events chunk is missing, all time up to the next
checkpoint is unknown. A checkpoint restates the running task of each CPU and
every thread with its parent, limits and wait, as a task snapshot, and the rate of samples; a reader that has missed nothing skips it. Reading
can start at any info chunk that a checkpoint follows.

# EXTENSION

A reader skips chunks of unknown kinds, unknown info keys, columns of unknown
fields, and events of unknown kinds, whose steps it still adds to the time. It
ignores counters, marks, limits and cgroup hierarchies that it does not know. So more can come as new fields, event kinds and chunk kinds without a new
version.

A reader refuses a higher version, and a chunk of a known kind whose encoding or
compression it does not know. Every later cpuwhy reads version 1.

# SEE ALSO

*cpuwhy*(1)
