cpuwhy-profile(1)

# NAME

cpuwhy-profile - the functions that CPU time went to, with an audit of the samples

# SYNOPSIS

*cpuwhy profile* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It prints the table of *opreport*(1), with a 95% confidence interval on each share, and then
the verdict of *cpuwhy-audit*(1). A _file_ is a recording, or a perf.data file by perf or
simpleperf. Without one it traces live, and ends early if the processes and threads that were
named by id do.

It samples cycles, or _cpu-clock_ where there is no counter for them, and says which. Without
privileges it samples only user space. See SAMPLING and SHARES.

# OPTIONS

*-g*, *--callgraph*
	Take whole stacks, without need of frame pointers. Each row gains its total
	with what it calls, and its callers.

*--lines*
	A row for each source line, from the programs' DWARF.

*--folded*
	A line for each stack, for a flame graph. The audit, and the program's output,
	go to standard error.

*--wall*
	All of each thread's time: on a CPU, queued, throttled, blocked and unknown. A
	folded stack then ends in its state, and counts microseconds.

*--limit* _n_
	Show _n_ rows in text; 20 by default.

*-e*, *--event* _name_
	Live: _cycles_, _ref-cycles_, _instructions_, _cache-references_, _cache-misses_,
	_branches_, _branch-misses_, _cpu-clock_, _task-clock_, _page-faults_, _minor-faults_
	or _major-faults_. _:u_ or _:k_ after it keeps only user space or the kernel. If the
	machine lacks it, the error lists those that it has.

	operf's _name_:_count_:_unitmask_:_kernel_:_user_ works too, with a unit mask of 0, as
	in *-e CPU_CLK_UNHALTED:100000:0:1:1*. Without a counter of cycles, that one
	becomes _cpu-clock_ at the default rate, with a note.

	For a file, it picks one of its events; the default is the first with samples.

*-F*, *--freq* _hz_|max; *-c*, *--count* _n_
	The samples in a second on a CPU, or the events for each sample. A rate that is
	too high is lowered, with a note.

*--cpu-time* _time_
	As in *cpuwhy-audit*(1).

The shared options are in *cpuwhy*(1). *-a* is short for *--system-wide*.

# FIELDS

The JSON has _event_, _samples_, the rows as _symbols_, _notes_, and the result of *audit* under
_audit_. *-g* adds _stacks_, and *--lines* adds _lines_.

*samples*
	Those in the function's own code.

*%*, _share_
	Their part of all the samples, each weighted by its period.

*95% interval*, _share_low_, _share_high_
	How far chance alone may have moved that.

*total %*, _total_share_, _total_samples_
	With *-g*: in the function or in what it calls. Under it are its direct _callers_, each with
	its _share_ of that total.

*linenr info*, _line_
	With *--lines*: the source file and line.

*image name*, _image_, _path_; *symbol name*, _symbol_, _address_
	The program or library, and the function. Its start in the image tells two of one name
	apart, and is null in the kernel and where there is no symbol.

*MS*, _time_ns_; *SHARE*; *STATE*, _state_
	With *--wall*, for _symbols_ and _stacks_: the threads' time there, its part of all their
	time, and _on-cpu_, _queued_, _throttled_, _blocked_ or _unknown_. A stack's _inferred_ns_
	is the part whose stack is borrowed, and _threads_ is the ledger.

# SAMPLING

cpuwhy samples every CPU, whatever the scope, and leaves other threads out afterwards. So it follows
threads that start later, and one that lives for less than a period has a fair chance of a sample.

The default rate is 999 a second on each CPU, and at most 16,000 on all together. The low-rate
profile of *record* and *explain* takes _cpu-clock_ 49 times a second, and at most 2,000 on all. A
default is never below 11. A rate that you ask for is held to 20,000, and to half of
kernel.perf_event_max_sample_rate. *record --stacks none* has no profile unless it is given *-e*,
*-F*, *-c* or *--lines*.

A fixed rate would see work that is in step with it always or never. So a clock's rate keeps moving
to between 8% and 25% above or below its average. Cycles have a fixed period, which is measured at
the start, because the kernel's own frequency mode samples in a burst after an idle time. Any rate is
halved if the kernel's throttling costs over 6% of the samples, down to 10 a second, and it does not
rise again. With _:u_ or _:k_ the other level is still counted, as _excluded_.

The _user_ back end samples only the scope's threads, in user space, and at a fixed rate. It cannot
count what it leaves out.

The idle task is left out, but a profile of the whole machine keeps the softirqs that ran on an idle
CPU, under the name _swapper_. _cpu-clock_ never finds code that runs with interrupts off. That time
goes to where they are turned on again, such as finish_task_switch. *cpuwhy-irqs*(1) has the
handlers' time.

# SHARES

Each sample weighs as much as its period, so a share is not quite its count over the total.
*--folded* gives each stack as many samples as its share is of them all. The interval is Wilson's,
and covers chance alone. The audit covers the samples that did not come.

A function's total counts a recursion once, and its caller is then the one that began it. Stacks are
unwound from a copy of up to 64 KiB, or 16 KiB with the _user_ back end.

Two functions of one name in an image have a row each, and text adds their addresses. An image that
cannot be opened, has changed since it ran, or is too large for *--small* is the one row
_(no symbols)_. A sample in a virtual machine or a hypervisor has the one frame _[guest]_. A sample
in an inlined call counts for the inlined function, unless that is from a system header. Lines are
looked up as the samples come, so a recording has them all only if *record* was given *--lines*.

In a group such as perf's {cycles,cache-misses}:S, only the leader takes samples. Picking another
member with *-e* weighs each sample by what that member has counted since the last, so a short burst
can land on the code that follows it. A member has its leader's verdict. The samples of
*perf record --off-cpu* are in no profile; *cpuwhy-offcputime*(1) shows them.

With *--wall*, a thread's rows add up to its wall time exactly. Its time on a CPU is shared out among
its own samples, and its other time goes to the stack that it left the CPU with. A thread that is too
brief for a sample borrows a stack from others of its name, or else its time is _[unknown]_. If the
event leaves out a privilege level, a sample stands for no more than its period, and the rest is
_[unknown]_ too.

# OVERHEAD

Each sample is an interrupt, on every CPU whatever the scope, so the cost follows the rate.
With *-g* each also copies the user stack. Switches are traced too, for the audit, and with
*--wall* all that *cpuwhy-waits*(1) traces. See OVERHEAD in *cpuwhy*(1). Memory follows the number of
distinct stacks, and not of samples.

# EXAMPLE

```
$ cpuwhy profile -p orders -i orders.trace
4.000 s of orders.trace, for process orders.
403 samples of cpu-clock, at about 499 a second on a CPU. The rate varies, and shares
are weighted to match.

samples       %    95% interval  image name  symbol name
273       67.74   63.03 - 72.12  orders      parse_json
130       32.26   27.88 - 36.97  orders      checksum

Audit: sound.
   403 samples came, of 399 due in 800.1 ms on a CPU.
```

But the server is seldom on a CPU. Of the time of one worker, those two functions have an
eighth:

```
$ cpuwhy profile --wall -t 4412 -i orders.trace
...
      MS   SHARE  STATE    SAMPLES  IMAGE   SYMBOL
1530.094   38.3%  blocked        -  orders  next_request
 993.480   24.8%  blocked        -  orders  flush_journal
 730.275   18.3%  blocked        -  orders  commit
 303.944    7.6%  on-cpu       153  orders  parse_json
 156.939    3.9%  on-cpu        79  orders  checksum
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-audit*(1), *cpuwhy-diff*(1), *cpuwhy-export*(1), *perf-record*(1)
