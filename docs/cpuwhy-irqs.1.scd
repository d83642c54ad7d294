cpuwhy-irqs(1)

# NAME

cpuwhy-irqs - the time in each interrupt and softirq

# SYNOPSIS

*cpuwhy irqs* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

A row for each device interrupt, x86 vector and softirq, the largest first. The vectors are
the timer, the inter-processor interrupts and the like. With a scope of threads, only what
landed on them counts.

The tracepoints bracket the handler alone, so entry and exit code and a hypervisor's part
are not in these figures. NMIs are not seen.

# OPTIONS

*--per-cpu*
	A row for each interrupt on each CPU.

The shared options are in *cpuwhy*(1).

# FIELDS

The rows in JSON are _irqs_.

*KIND*, _kind_
	_hardirq_ or _softirq_. The _source_ is _device_, _vector_ or _softirq_.

*NUMBER*, _number_; *NAME*, _name_
	The line, as in /proc/interrupts, the vector or the softirq; and the handler's name.

*CPU*, _cpu_
	Where it ran; null if on several.

*COUNT*, _count_
	Calls that ended in the interval.

*TOTAL*, _total_ns_; *OF-A-CPU*
	The time in the handler, without what nested inside it: in ms, and as a share of the
	interval.

*ON-THREADS*, _on_threads_ns_
	The part that interrupted a thread, rather than an idle CPU.

*MEAN-NS*, _mean_ns_; *MAX-NS*, _max_ns_
	The mean and the longest of those calls.

# OVERHEAD

Less than a trace without stacks, since it takes no wake-ups or wait sites; see
OVERHEAD in *cpuwhy*(1). It traces the switches too, to
tell whom an interrupt lands on.

# EXAMPLE

The network's softirq takes ten times as long as its interrupt, and half of that comes out
of a thread's time:

```
$ cpuwhy irqs -i orders.trace
4.000 s of orders.trace.
Times are in ms.

KIND     NUMBER  NAME     CPU  COUNT     TOTAL  OF-A-CPU  ON-THREADS  MEAN-NS  MAX-NS
softirq       3  NET_RX     0    400    12.078      0.3%       5.920    30194   39992
hardirq      31  nvme0q1    0    400     2.389      0.1%       0.000     5973    7972
hardirq      24  eth0       0    400     1.190      0.0%       0.583     2975    3991
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-cpus*(1), *cpuwhy-threads*(1)
