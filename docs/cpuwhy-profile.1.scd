cpuwhy-profile(1)

# NAME

cpuwhy profile, cpuwhy audit, cpuwhy diff - where CPU time went by function, whether to believe it, and what changed

# SYNOPSIS

*cpuwhy profile* [_options_] [_file_ | *--* _program_ _args_...]++
*cpuwhy audit* [_options_] [_file_ | *--* _program_ _args_...]++
*cpuwhy diff* [_options_] _before_ [_after_]

# DESCRIPTION

A _file_ is a recording, or a perf.data file by perf or simpleperf. Without one,
*profile* and *audit* trace live, and end early if the processes and threads that
were named by id do. The scope, *--time*, *--interval* and the forms of output are as
in *cpuwhy*(1).

# COMMANDS

## profile

The table of *opreport*(1), with a 95% confidence interval on each share, and then
the profile's audit. It samples cycles, or _cpu-clock_ where there is no counter for
them, and says which. A clock's rate varies, so that no periodic work stays in step
with it; cycles have a fixed period. Either rate falls if the kernel throttles it,
and shares are weighted to match. Without privileges it samples only user space, at
a fixed rate.

```
$ cpuwhy profile --limit 3 -- build/hot
1,920 samples of cpu-clock, at about 1,010 a second on a CPU.

samples       %    95% interval  image name  symbol name
1150      59.94   57.71 - 62.14  hot         sixty
572       29.74   27.71 - 31.85  hot         thirty
190        9.88    8.61 - 11.31  hot         ten

Audit: sound.
   1,920 samples came, of 1,917 due in 1.899 s on a CPU.
```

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
	folded stack then ends in its state, and counts microseconds. Threads too brief
	for a sample borrow the stacks of brief threads of the same name. Time at a
	privilege level that was not sampled is _[unknown]_.

*--limit* _n_
	Show _n_ rows in text; 20 by default.

The JSON has _event_, _samples_, _symbols_, _notes_, and the result of *audit* under
_audit_. *-g* adds _stacks_, and *--lines* adds _lines_. A symbol's _address_, its start
in its image, tells two functions of one name apart. With *--wall*, the rows of _symbols_
and _stacks_ have a _state_ and a _time_ns_, a stack's _inferred_ns_ is the part of that
whose stack is borrowed, and _threads_ is the ledger.

A sample in a virtual machine or a hypervisor has the one frame _[guest]_.

## audit

For each sampled event: the samples due, the samples received, and how much of the
difference is throttled, lost, excluded by privilege level, multiplexed or
unexplained. It ends in a verdict: _sound_, _biased_ or _undetermined_. A profile that
was sampled too fast gets a command with a rate that would work. Record with
*perf record --switch-events* to give it the time on a CPU.

Live, it samples as *perf record* would with the same *-e*, *-F* and *-c*, and checks
the result against the ledger.

*--check*
	Exit 3 if the profile is biased, and 4 if that is undetermined.

The JSON has _verdict_, _evidence_, _counts_ and _events_.

## diff

Ranks what changed in the ledger's terms, in threads, in interrupts and in symbols,
each divided by the length of its window. It leaves out what sampling error could
explain, and warns first if a side's profile is not sound. Threads are matched by
name, and the scope applies to both sides.

Symbols are compared only if both sides sampled the same privilege levels. An image
that either side has no symbols for is compared as a whole, as _(all functions)_.

*--time* _start_,_stop_
	A part of both files. Given twice, it is one for each side, and one file will do:
	*cpuwhy diff cpuwhy.trace --time +0,+5 --time +5,+10*

*--limit* _n_
	Show _n_ rows in text; 25 by default.

The JSON has _changes_, _warnings_ and _notes_, and describes the sides in _before_ and
_after_. Its _source_ is the second side's.

# OPTIONS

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

*-a*, *--system-wide*
	Every thread, in spite of a program or of the scope saved in a recording.

*--cpu-time* _time_
	The CPU time that a file's profile should cover, summed over its threads. It
	overrides the file's switches. A clock with far more samples than that time
	allows is _undetermined_.

# SEE ALSO

*cpuwhy*(1), *perf-record*(1)
