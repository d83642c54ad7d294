cpuwhy-record(1)

# NAME

cpuwhy-record - save a trace of the whole machine, for any report to read later

# SYNOPSIS

*cpuwhy record* [_options_] [*--* _program_ _args_...]

# DESCRIPTION

It traces until Ctrl-C, for *-d*, or until the program ends, and exits as the program did.
The file is readable only by its owner. It holds the program's arguments, and names and stacks, so it can be read on
any machine, without privileges. If the recorder is killed, all but the last second opens.

But for the _user_ back end, the scope and the program do not narrow what is saved. They
become the default scope of reports on the file, which *--system-wide* sets aside.

With *-i* it converts another tool's trace, or copies a recording. The result has an
index, so *--time* on it is quick.

# PASSING A PART ON

With *-i*, *--time* and *-d* keep only that part. Reports on the new file give the figures
that they give for that part of the old one. Only *timehist -I* lacks something: the
thread before an idle time that began earlier.

With *-i* and *-p*, *-t*, *--tree* or *--cgroup*, other programs are left out:

- Their names, cgroups and files become aliases such as _other-3_ and _/other-4_, and their
  stacks go. So does the traced command, unless its own process is in the scope.
- Their ids, events, system calls and futex addresses stay, and so every time is the same.
  So do the host's name, and the names of interrupts and kernel threads.
- A name or a cgroup is kept if a thread in the scope had it at its end, or at the part's.

The trace is read twice for that, so it cannot be a pipe.

# OPTIONS

*-o*, *--output* _path_
	_cpuwhy.trace_ by default; *-* is standard output.

*-f*, *--force*
	Replace the file if it exists. The old one waits beside it, as _path_._pid_.draft, until
	the new one is whole, and comes back if the recording fails.

*--time* _start_,_stop_
	With *-i*, the part to keep, as in *cpuwhy*(1).

*--no-profile*
	Leave out the low-rate profile. So does *--stacks none*, unless one of the next
	options is given.

*-e*, *--event* _name_; *-F*, *--freq* _hz_; *-c*, *--count* _n_
	Set up the profile as in *cpuwhy-profile*(1). Its event is _cpu-clock_ by default.

*--lines*
	Read the source lines of every image, also of the C library and of very large programs.

The shared options are in *cpuwhy*(1). *-a* is short for *--system-wide*.

# FIELDS

One line on standard error gives the file's name, the length of the trace, its context
switches and its size. *cpuwhy-info*(1) tells the rest, and *cpuwhy-trace*(5) has the format.

# OVERHEAD

That of a trace with *--stacks auto* and the low-rate profile; see OVERHEAD in
*cpuwhy*(1). The file grows with the number of switches and interrupts.

# EXAMPLE

Record a program, and ask later where it waited:

```
$ cpuwhy record -- build/workload lock -d 1
...
cpuwhy: wrote cpuwhy.trace: 1.020 s, 1,390 switches, 31,068 bytes
$ cpuwhy waits -i cpuwhy.trace --limit 1
1.020 s of cpuwhy.trace, for the program and its descendants.
The program exited with status 0.

1. lock: 0.98 of 1 thread of workload[22953] waits in take_turns
...
```

Give a colleague two seconds of one server:

```
$ cpuwhy record -i cpuwhy.trace --time +40,+42 -p mariadbd -o slow.trace
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-info*(1), *cpuwhy-watch*(1), *cpuwhy-trace*(5), *cpuwhy-formats*(7)
