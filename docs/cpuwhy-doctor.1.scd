cpuwhy-doctor(1)

# NAME

cpuwhy-doctor - what this kernel and user allow, and how to get more

# SYNOPSIS

*cpuwhy doctor* [_options_]

# DESCRIPTION

It starts each back end, and says what that sees or what it lacks. It changes no setting, and
exits 0 whatever it finds. _docs/platforms.md_ compares the back ends, and
_docs/troubleshooting.md_ says what to do about each lack.

# OPTIONS

It has *--json*, as in *cpuwhy*(1).

# FIELDS

In JSON, _backend_ is the one that a trace would use, _can_trace_ tells whether that sees the
whole machine, and the rows are _checks_.

_name_
	What was checked: the back ends _bpf_, _perf_ and _user_; whether a _profile_ can be taken;
	whether stacks get _kernel-names_, and _program-names_ for every user; which _runtimes_ run
	now, and can be read; whether ids are those of a
	_pid-namespace_; whether the reader may raise its _priority_; and the kernel's _tick_.

_status_
	_ok_; _note_, for a limit; or _no_, for a back end that does not work.

_detail_, _remedy_
	What was found, and how to get more, or null. In text the remedy follows an arrow.

# OVERHEAD

Each back end is stopped as soon as it has started.

# EXAMPLE

As root:

```
$ cpuwhy doctor
ok    bpf
      this back end sees the whole machine, with quotas, files and lock addresses
ok    perf
      this back end sees the whole machine, but no quotas, files or lock addresses
...
Live tracing works here, with the bpf back end.
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-info*(1)
