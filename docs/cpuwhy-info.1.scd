cpuwhy-info(1)

# NAME

cpuwhy-info - what a trace file holds, and what it can answer

# SYNOPSIS

*cpuwhy info* [_options_] [_file_]

# DESCRIPTION

It reads a whole file, _cpuwhy.trace_ by default, of any format in *cpuwhy-formats*(7).

# OPTIONS

It has *-i*, *-o*, *--json* and *--csv*, as in *cpuwhy*(1).

# FIELDS

Text leaves out what the file does not say. CSV has the counts.

*Source*, _source_
	The _format_ and its _version_; the _backend_, _hostname_, _kernel_ and _arch_ that made it;
	the kernel's _tick_; and as _cost_, the recorder's CPU time. What it has _seen_ and left
	_unseen_ are among _wakeups_, _hardirq_, _softirq_, _pids_, _procstat_, _steal_, _cgroups_,
	_pidns_, _throttled_, _stacks_, _sites_ and _timers_.

*Window*
	Its _start_ and _end_ on the trace's clock, as *--time* takes them, and its _length_.

*Program*, *Default scope*
	The command that was recorded and how it ended, and what a report covers if it is given no
	scope.

*Counts*, _counts_
	Its _cpus_ and _threads_. Its _events_, and among them _switches_, _wakeups_, _migrations_,
	_forks_, _execs_ and _interrupts_. A profile's _samples_ and _throttles_. The events that were
	reported _lost_.

*Run times*, _runtimes_
	The _name_ and version of each run time that was recognised, and how many _processes_ have it.
	Their _frames_ are _own_ if its functions were read, and otherwise _native_. See
	*cpuwhy-runtimes*(7).

*Quality*, _quality_
	As in *cpuwhy*(1). *cpuwhy-ledger*(7) explains the oddities.

*It can answer*, *It cannot answer*, _questions_
	Each _question_ has an _id_, the _command_ that answers it, and what the file _lacks_ for that,
	or null.

# OVERHEAD

None on the traced machine: it only reads a file.

# EXAMPLE

This profile by perf has samples, but no scheduler events:

```
$ cpuwhy info orders.data
Source
  format            perf.data
...
It can answer
  Which functions used the CPU?             cpuwhy profile
  Can that profile be believed?             cpuwhy audit
It cannot answer
  Where did the CPU time go?                it lacks scheduler events
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-record*(1), *cpuwhy-doctor*(1)
