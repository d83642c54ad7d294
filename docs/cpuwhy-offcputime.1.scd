cpuwhy-offcputime(1)

# NAME

cpuwhy-offcputime - the time off the CPU by thread and stack

# SYNOPSIS

*cpuwhy offcputime* [_options_] [_duration_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It has the options and the layout of bcc's tool, and a symbolic link to cpuwhy with this name
runs it. It traces until Ctrl-C, or for _duration_.

The time runs from switch-out to switch-in, so it is blocked, throttled and queued time
together. Sleeps that began before the trace or outlast it count for their part inside it.
User stacks need no frame pointers. By default they are sampled, and standard error says how
much time that leaves inferred.

# OPTIONS

*-f*, *--folded*
	A line for each stack, for a flame graph.

*-d*, *--delimited*
	Mark where the kernel's frames end. For a duration, use the operand or
	*--duration*.

*-u*, *--user-threads-only*; *-k*, *--kernel-threads-only*
	Only those threads. Of other tools' traces, only LTTng's tell them apart.

*-U*, *--user-stacks-only*; *-K*, *--kernel-stacks-only*
	Only those frames.

*-m*, *--min-block-time* _us_; *-M*, *--max-block-time* _us_
	Leave out shorter, or longer, times off the CPU.

*--state* _mask_
	Only threads that left in one of these states: 1 asleep, 2 uninterruptible,
	or 0 for still runnable.

*--stack-storage-size* _n_
	Accepted and ignored: no table can fill up.

The shared options are in *cpuwhy*(1).

# FIELDS

Text has the frames, innermost first, then the thread's name and id, and the time in
microseconds. A folded line has the name, the frames from the outermost, and that time.
The rows in JSON are _stacks_.

_tid_, _pid_, _comm_
	The thread, its process and its name.

_off_cpu_ns_
	Its time off the CPU after leaving with this stack.

_inferred_ns_
	The part of that whose stack is inferred from samples.

_stack_, _kernel_frames_, _function_, _frames_
	As in *cpuwhy*(1). Time without a stack has null, and _[no stack]_ in text.

# OVERHEAD

That of a trace with *--stacks auto*; see OVERHEAD in *cpuwhy*(1). The options above filter the
result, so they do not make the trace cheaper.

# EXAMPLE

In 4 s, the worker was off the CPU for 1.1 s in its own flushes, and for 0.8 s at the lock:

```
$ cpuwhy offcputime -f -U -t 4412 -i orders.trace
worker-1;[no stack] 663
worker-1;serve;commit 827103
worker-1;serve;commit;flush_journal 1083315
worker-1;serve;next_request 1628034
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-waits*(1), *cpuwhy-profile*(1), *cpuwhy-export*(1), *cpuwhy-stacks*(7)
