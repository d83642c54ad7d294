cpuwhy-diff(1)

# NAME

cpuwhy-diff - what changed between two traces, or two parts of one

# SYNOPSIS

*cpuwhy diff* [_options_] _before_ [_after_]

# DESCRIPTION

It ranks what changed in the ledger's terms, in threads, in interrupts and in symbols, each
divided by the length of its window. It leaves out what sampling error could explain, and
warns first if a side's profile is not sound. Threads are matched by name, and the scope
applies to both sides. _docs/profile.md_ says what is compared, and what each side needs for it.

# OPTIONS

*--time* _start_,_stop_
	A part of both files. Given twice, it is one for each side, and one file will do.

*-e*, *--event* _name_
	Which of the files' sampled events to compare.

*--limit* _n_
	Show _n_ rows in text; 25 by default.

The shared options for a file, a scope and the output are in *cpuwhy*(1).

# FIELDS

The JSON has the rows as _changes_, with _warnings_ and _notes_, and describes the sides in
_before_ and _after_. Its _source_ is the second side's.

*BEFORE*, _before_; *AFTER*, _after_; *CHANGE*, _change_
	The two figures and their difference, the largest first. The _unit_ is _cpus_, for time over
	the window's length, or _share_, of the samples. Text has them in percent.

*ERROR*, _margin_
	The sampling error of the change, at 99.9%. The ledger's figures have none.

*KIND*, _kind_
	_ledger_, _thread_, _interrupt_ or _symbol_.

*WHAT*; _name_, _detail_
	_CPUs_, _threads_ or a thread's name, with a term of the ledger; an interrupt, with
	_hardirq_ or _softirq_; or a function, with its image.

# OVERHEAD

None on the traced machine: it only reads files.

# EXAMPLE

In the second half gzip takes most of a CPU, and worker-1 queues for it:

```
$ cpuwhy diff orders.trace --time +0,+2 --time +2,+4
Before: 2.000 s of orders.trace, from 0.000, with 201 samples of cpu-clock.
After: 2.000 s of orders.trace, from 2.000, with 1,087 samples of cpu-clock.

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
