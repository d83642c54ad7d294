cpuwhy-whatif(1)

# NAME

cpuwhy-whatif - what a fix, faster code or other CPUs would gain

# SYNOPSIS

*cpuwhy whatif* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It replays a trace's runs and wake-ups on a model of the CPUs, with something changed. The
answer is a speedup with a range, and the limit that the program would meet next. The trace
may be live, or any file that has wake-ups. *cpuwhy-findings*(7) says what each finding's
fix is, and _docs/gains.md_ how close the estimates have come to real fixes.

The changes that are given combine into one answer. With none, it tries the fix of each
finding, those of all the warnings together, the busiest threads and functions at twice their
speed, and twice the CPUs, and ranks them.

A program that waits for work gains latency and not throughput, and the text says so. Where
the replay cannot reproduce the trace, or the answer is not in it, there is no estimate but a
reason. After the fix, *cpuwhy-diff*(1) tells what it did gain.

A name that the trace does not have is an error, which lists the findings, or the nearest
threads and functions.

# OPTIONS

*--without* _finding_
	Fix a finding of *cpuwhy-explain*(1), given by its number or its id. An id stands for all
	the findings that have it.

*--faster* _name_=_factor_
	Make a thread or a function that many times as fast; below 1 is slower. A thread is given
	by its id or its name, and _worker_ also stands for _worker-1_ and _worker-2_. Its time on a
	CPU changes, and its sleeps stay. A function's time includes what it calls and its own
	sleeps. It is found by samples, so a higher *-F* narrows the range. A name that is both is
	the thread.

*--cpus* _n_
	Give the program _n_ CPUs, more or fewer, whatever its affinity. It keeps its number of
	threads.

*--no-save*
	Keep no recording.

*--no-profile*
	Take no samples.

The shared options are in *cpuwhy*(1).

# FIELDS

The JSON has the rows as _estimates_, and the largest of their errors as _replay_error_.

_change_, _finding_
	What is different, and the number of the finding if that is all that it fixes.

_speedup_, _low_, _high_
	The work done in a second, after over before, and its range.

_latency_
	For threads that wait for work, their time for a piece of it, before over after; or null.

_next_limit_
	What bounds the program then, as the _kind_ of a limit in *cpuwhy-explain*(1).

_replay_error_
	How far the replay with nothing changed is from the trace, as a share of its time.

_reason_, _summary_
	Why the figures are null, if they are; and all of it in words.

# THE REPLAY

Each thread does its recorded runs again, and each sleep lasts until its waker has come to the same
point. The speedup is the time that the program's work takes in the replay without the change, over
the time with it.

- Threads share the CPUs by their real-time priority and weight, within their affinities and quotas.
- A lock that is often wanted is handed on in the recorded order. At any other, a wait lasts no
  longer than it did.
- A thread gets at most 16 wake-ups ahead of one that it feeds. A client waits for each answer, and
  a parent for each child.
- An event loop serves its peers in whatever order they become ready.
- I/O and timers take as long as they did. A periodic timer, or a request from another host, comes
  when it did.

Threads that a clock drives, a lock's outside holder, and a logger that nobody waits for are replayed
as load, and their progress does not count. A long trace is replayed in at most eight excerpts of some
4,000 switches or more.

The two ends of the range are replays too. They take the worst and the best case for what a trace
cannot tell: whether a client would ask again sooner, how long a queue is, whether a disk gets more
done with more to do at once, how much a collector slows the rest of the code, and how much of a run
is in a function. Each end is then moved out by at least 5%, and by more for a large gain, because
the same code runs at another speed beside other threads.

There is no estimate for a wait that never ended, for spinning or a storm of switches, or for a
finding about false figures. Nor is there one if the replay with nothing changed is 15% off the trace,
or if a quarter of the time is unknown or lost. More than 10,000 brief threads, or hundreds of CPUs
with pinned threads, are too much to replay; *--time* can then pick a smaller part.

# OVERHEAD

That of *cpuwhy-explain*(1). The replay comes after the trace.

# EXAMPLE

```
$ cpuwhy whatif -i orders.trace --without io-wait
4.000 s of orders.trace.

Without the I/O (finding 1): it gains latency, not throughput. A piece of work would
take about 24% as long, at 0.95 to 1.48 times the throughput, since the work that
arrives is the limit.
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-explain*(1), *cpuwhy-diff*(1)
