cpuwhy-view(1)

# NAME

cpuwhy-view - a timeline of every CPU and thread, as one page for a browser

# SYNOPSIS

*cpuwhy view* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It writes one HTML file with the limits, the findings, the wait graph and the timeline. Of a
trace with only samples it shows the profile. The page needs no server and no network.
In it, *?* lists the keys.

Only its owner can read the file, and it replaces the old one only when it is whole. It holds
the host's name, stacks and paths, and the threads outside the scope that ran or woke another.
Mind that before you share one. Of a traced program it has the name, and no argument.

How a traced program ended is in the page's header and on standard error; it does not change
the exit status.

# OPTIONS

*-o*, *--output* _path_
	_cpuwhy.html_ by default; *-* is standard output.

*--limit* _n_
	Past _n_ switches, interrupts and samples, write an overview: exact sums in
	equal steps, without single slices. The default is 2,500,000, or 100,000 with *--small*.

*--no-save*; *--no-profile*
	A live trace is kept, and has a profile, as in *cpuwhy-explain*(1).

The shared options are in *cpuwhy*(1).

# FIELDS

One line on standard error gives the file's name, the length of the trace, its context switches
and the number of findings. _docs/view.md_ describes the page's rows and panels.

# OVERHEAD

That of *cpuwhy-explain*(1). The page grows with the trace, up to *--limit*, and waits in
scratch files in *TMPDIR* until the trace ends.

# EXAMPLE

The second in which gzip starts:

```
$ cpuwhy view -o report.html --time +1.5,+2.5 -i orders.trace
cpuwhy: wrote report.html: 1.000 s, 501 switches, 1 finding
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-explain*(1), *cpuwhy-export*(1)
