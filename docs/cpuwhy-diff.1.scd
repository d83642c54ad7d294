cpuwhy-diff(1)

# NAME

cpuwhy-diff - what changed between two traces, or two parts of one

# SYNOPSIS

*cpuwhy diff* [_options_] _before_ [_after_]

# DESCRIPTION

It opens with how many times as fast the program has become. That is by its two durations if it
was run to its end, and otherwise, or if it runs for a fixed time, by the work that it did in a
second. If the traces do not show that, it says why.

Then come the findings of *cpuwhy-explain*(1) that went, stayed and came, each program's limit
before and now, and the waits by site. Last it ranks what changed in the ledger's terms, in
threads, in interrupts and in symbols, without what sampling error could explain.

It warns first if a side's profile is not sound. Threads are matched by name, and the scope
applies to both sides. See THE SPEEDUP and WHAT IS COMPARED.

# OPTIONS

*--time* _start_,_stop_
	A part of both files. Given twice, it is one for each side, and one file will do.

*-e*, *--event* _name_
	Which of the files' sampled events to compare.

*--limit* _n_
	Show _n_ rows of each table in text; by default 8 waits and 25 changes.

The shared options for a file, a scope and the output are in *cpuwhy*(1).

# FIELDS

The JSON describes the sides in _before_ and _after_, with a traced program's _command_,
_duration_ns_, _exit_code_ and _signal_. It has _warnings_ and _notes_, and its _source_ is the
second side's.

_speedup_, _summary_
	The work done in a second, after over before, or null; and that in words.

_measure_; _speedup_low_, _speedup_high_
	_duration_, _jobs_, _rounds_, _own-code_ or _cpu-time_; and the range of an estimate. A
	duration has none, and a lower bound no _speedup_high_.

_findings_
	Each has its _change_ (_went_, _stayed_ or _came_), _id_ and _subject_. Its _before_ and
	_after_ have the _severity_, _impact_ns_ and _title_, or are empty.

_limits_
	Each has the program's _comm_. Its _before_ and _after_ have the _kind_, _share_ and
	_summary_, or are empty.

_waits_
	Each has _reason_, _comm_, _call_, _function_ and _object_ as in *cpuwhy-waits*(1). It has
	the time as _before_ns_ and _after_ns_, the average waiters as _before_threads_ and
	_after_threads_, and also _before_count_, _after_count_, _before_p99_ns_ and
	_after_p99_ns_. Locks, files and memory come first, and waits for work last.

The rows of the last table are _changes_, which are all that CSV has:

*BEFORE*, _before_; *AFTER*, _after_; *CHANGE*, _change_
	The two figures and their difference, the largest first. The _unit_ is _cpus_, for time over
	the window's length, or _share_, of the samples. Text has them in percent.

_before_ns_, _after_ns_
	The times themselves. For two runs of the same work the text has these, and _cpus_ are over
	the longer window on both sides.

*ERROR*, _margin_
	The sampling error of the change, at 99.9%. The ledger's figures have none.

*KIND*, _kind_
	_ledger_, _thread_, _interrupt_ or _symbol_.

*WHAT*; _name_, _detail_
	_CPUs_, _threads_ or a thread's name, with a term of the ledger; an interrupt, with
	_hardirq_ or _softirq_; or a function, with its image.

# THE SPEEDUP

If both sides ran a program to its end with status 0, the speedup is the first _duration_ over the
second. That assumes that they did the same work, which a trace cannot check. It is null if only one
run failed, or if both failed other than at a fixed time.

For windows, parts of files and programs that run for a fixed time, it is the change in the work done
in a second. A program is taken to run for a fixed time if its command names that length, as
*timeout 3* does. Two runs that are equal within 2% are taken so on weaker signs too.

No trace counts work, so cpuwhy counts something that follows it, for each role that has a tenth of
the CPU time or mostly waits for one that has. Most of them must agree, and none may point the other
way. Without a scope, all must agree. The _measure_ says what was counted:

_jobs_
	The short-lived threads or processes that end.

_rounds_
	The returns to a wait that takes a quarter of the role's time, or the wake-ups between two roles.

_own-code_
	The time in user space, without spinning, locking and garbage collection. This holds if its
	functions keep their proportions, and the slower side lost its time to a lock, a file, spinning
	or a lack of CPU.

_cpu-time_
	The time in the kernel too. This holds if the slower side lacked a CPU, as under a quota.
	Otherwise it may give a lower bound.

Fewer rounds may be larger batches, and a thread that is always busy in one function looks the same
however fast that function is. So code that has become slower shows in two runs of the same work, but
seldom in a fixed time. Where the signs allow two readings, or 5% of the time is unknown, no speedup
is shown. Within a factor of 1.1 it is "about as fast".

# WHAT IS COMPARED

Findings are matched by their id, their threads' names without the digits at the end, and their lock,
interrupt or function. One that the other side could not have seen is left out, with a note. Limits
are matched by the program's name, and waits by that, the system call and the function. A wait is
listed if it has 0.01 threads on average on either side. Without a scope, waits for work are left out.

The kinds _ledger_ and _interrupt_ need those events on both sides. _thread_ makes do with switch
records or samples. _symbol_ needs profiles of the same event, or of time and cycles, at the same
privilege levels. If a side's time on a CPU is unknown, its symbols are compared as shares. Symbols
are matched by their name and their image's. An image without symbols on either side, as after a
rebuild, is compared whole, as _(all functions)_.

A change is listed if it is over 0.5% of a CPU, 5% of its larger figure, and its sampling error. The
ledger's figures have no such error, but two runs of one program still differ. Blocked time is
compared only within a scope, since on a whole machine it merely counts the threads that exist.
Neither it nor queued time is compared if only one side has wake-ups.

A warning comes first if a profile is not sound, if over 5% of a side's time is unknown, if only one
side has a scope, or if an image that is compared whole has 10% of the second side's samples.

# OVERHEAD

None on the traced machine: it only reads files.

# EXAMPLE

In the second half gzip takes most of a CPU, and worker-1 queues for it, but the server keeps
its pace:

```
$ cpuwhy diff orders.trace --time +0,+2 --time +2,+4
About as fast as before, by its rounds of work: thread worker of orders waited in
function next_request 100 times a second, against 99 before.

Findings that stayed:
  io-wait, warning: orders[4410] waits for flushes of journal; 1.314 s, against 1.408 s
  before
Findings that came:
  single-cpu-saturated, warning: gzip[5200] fills CPU 1

Limit before: orders[4410] is limited by I/O, for which it waits 35% of the time, in
flush_journal < commit.
Limit now: orders[4410] is limited by I/O, for which it waits 33% of the time, in
flush_journal < commit.

Before: 2.000 s of orders.trace, from 0.000, with 201 samples of cpu-clock.
After: 2.000 s of orders.trace, from 2.000, with 1,087 samples of cpu-clock.

Waits by site, those in the middle of work first; THREADS wait there on average:
   BEFORE     AFTER       THREADS P99-BEFORE P99-AFTER  WHERE
 406.8 ms  323.4 ms  0.20 >  0.16   5.407 ms  5.145 ms  lock: orders in commit, on journal_lock
  1.001 s  990.9 ms  0.50 >  0.50   5.997 ms  5.997 ms  io: orders in flush_journal, on /srv/orders/journal

In % of one CPU, or of one thread's time, the largest change first:
   CHANGE   BEFORE    AFTER   ERROR  KIND       WHAT
   +88.6%     0.0%    88.6%       -  thread     gzip: running
   -88.6%   179.8%    91.2%       -  ledger     CPUs: idle
   +88.6%    19.8%   108.4%       -  ledger     CPUs: task
   +88.6%    19.8%   108.4%       -  ledger     threads: running
   +88.4%     0.0%    88.4%    4.2%  symbol     deflate in gzip
   +24.9%     0.7%    25.6%       -  ledger     threads: queued
   +13.5%     0.4%    13.9%       -  thread     worker-1: queued
   +11.4%     0.0%    11.4%       -  thread     gzip: queued
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-record*(1), *cpuwhy-profile*(1)
