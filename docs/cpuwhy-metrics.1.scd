cpuwhy-metrics(1)

# NAME

cpuwhy-metrics - the ledger and the findings for Prometheus, through a file

# SYNOPSIS

*cpuwhy metrics* [*-o* _file_.prom] [_options_] [_file_ | *--* _program_ _args_...]++
*cpuwhy watch --metrics* _file_.prom [_options_]

# DESCRIPTION

*metrics* traces until Ctrl-C, and every 15 seconds replaces _file_ with counters in
Prometheus's text format. The textfile collector of node_exporter serves that file,
so the privileged process listens on no port. Each version is written under a
temporary name in the same folder and then renamed. Its mode is 0644, so every user
who can enter the folder can read the cgroups' paths. It stays when cpuwhy ends.
It may not be a symbolic link, since the folder may be another user's.

*watch --metrics* keeps the same file from the flight recorder's trace, and writes it at
that command's *--interval*.

If a write fails, as on a full disk, cpuwhy warns once, keeps the old file, and goes on
tracing and counting. It says when a write succeeds again. The exit status is 1 if the
last one fails.

Without *-o*, the metrics go to standard output, with an empty line between two
results. If the trace has an end, by *-d*, *-i* or a program, there is one result
unless *--interval* is given:

```
$ cpuwhy metrics -d 5 | promtool check metrics
```

# OPTIONS

*-o*, *--output* _file_
	The file to keep up to date. node_exporter reads only names that end in _.prom_.

*--interval* _time_
	The time between writes; live, 15 s by default.

*--max-cgroups* _n_
	How many cgroups have a label of their own; 100 by default. Each has up to eight
	series.

*--always-diagnose*
	Search all of a live trace for findings, an interval at a time. That costs more
	than all the rest, so by default one part in eleven is searched: 5 s in 55, or with
	*watch* one interval in eleven. A file is always searched whole, and so is the
	trace of a *watch* that has a finding for a trigger.

The scope, *-i*, *--time*, *-d* and the options of tracing are as in *cpuwhy*(1). The
scope limits the threads' metrics and the findings, and *-C* the CPUs' too. With *-C*, a thread's
time counts while it runs on or waits for those CPUs, and while it sleeps after leaving one. There is no
profile, and *--stacks* is _none_ by default.

# FIELDS

The metrics' names and labels never change. Counters start at zero with cpuwhy, and never fall. What
the source cannot see is absent, not zero, and its time stays in another state, as in
the ledger: throttling in _queued_, and interrupts in _task_, _idle_ and _running_. No
label holds a thread's name or id.

## CPUs

*cpuwhy_cpu_seconds_total*{_cpu_, _state_}
	_task_, _hardirq_, _softirq_, _idle_ or _unknown_. They add up to wall time.

*cpuwhy_cpu_steal_seconds_total*{_cpu_}
	Taken by the hypervisor, according to _/proc/stat_. It overlaps those states.

*cpuwhy_cpu_switches_total*{_cpu_}
	Context switches.

## Threads and cgroups

*cpuwhy_thread_seconds_total*{_state_}
	_running_, _interrupted_, _queued_, _throttled_, _blocked_ or _unknown_, summed over
	all threads. A rate is thus an average number of threads. Only the *bpf* back end
	sees _throttled_.

*cpuwhy_cgroup_seconds_total*{_cgroup_, _state_}
	The same for the threads of one cgroup, without those of the cgroups below it. The
	quota that throttles them may be an ancestor's.

*cpuwhy_cgroup_slices_total*{_cgroup_}
	Times that they left a CPU.

*cpuwhy_cgroup_preemptions_total*{_cgroup_}
	Of those, while still runnable.

*cpuwhy_other_cgroups*
	How many cgroups the last interval summed as _other_.

*cpuwhy_runqueue_wait_seconds*
	A histogram of the waits from becoming runnable to running, throttling included,
	as in *cpuwhy runqlat*. It is absent if the source has no wake-ups.

*cpuwhy_slice_duration_seconds*
	A histogram of the stays on a CPU, as in *cpuwhy cpudist*.

Both count a wait or a slice once, when it ends, if its start was seen. Their buckets,
_le_, end at 3, 10, 30, 100 and 300 µs; 1, 3, 10, 30, 100 and 300 ms; 1 s and 10 s.

## Findings

*cpuwhy_finding_active*{_finding_, _severity_}
	1 if the latest search made this finding, or another did since the last write;
	otherwise 0. _finding_ is its id in *cpuwhy explain*, and _severity_ is _info_,
	_warning_ or _critical_. A search of a few seconds cannot find a longer period.

*cpuwhy_finding_impact_seconds_total*{_finding_}
	The time that threads lost to it, or that was misreported, during the searches.
	This also shows a finding that came and went between two scrapes.

*cpuwhy_diagnosed_seconds_total*
	The time that was searched. Divide the impact's rate by this one's.

## cpuwhy itself

*cpuwhy_traced_seconds_total*
	The time that the counters cover. Divide by its rate for a share that does not
	depend on when the scrapes fell.

*cpuwhy_events_total*, *cpuwhy_lost_events_total*
	Events that reached the ledger, and that did not.

*cpuwhy_gaps_total*
	Stretches in which events were lost. Their time is _unknown_.

*cpuwhy_oddities_total*{_kind_}
	Events that contradicted the ledger: _missed_switches_, _missed_wakeups_,
	_stale_wakeups_, _missed_exits_, _unpaired_irqs_ or _late_events_.

*cpuwhy_process_cpu_seconds_total*, *cpuwhy_process_resident_memory_bytes*
	Its own cost, live. The hooks' time in the kernel goes to the traced threads, and
	is not in it. The memory includes the rings.

*cpuwhy_write_failures_total*
	Writes that failed before this one.

*cpuwhy_write_interval_seconds*
	The time between writes, if there is more than one.

*cpuwhy_last_update_timestamp_seconds*
	The Unix time up to which the counters reach. node_exporter goes on serving a file
	that nobody updates, so alert on this.

*cpuwhy_info*{_version_, _backend_}
	Always 1.

# THE CGROUP LABEL

It is the path in _/proc/PID/cgroup_: that of version 1's cpu controller if it is not
the root, and otherwise the unified hierarchy's. A percent sign and whatever is not
printable UTF-8 are written as in a URL: _%25_, _%0A_, _%FF_, _%E2%80%AE_.

The cgroups that want the most CPU time get a label first. The rest, and threads whose
cgroup is unknown, are summed as _other_. A cgroup loses its label after five minutes
without threads. It also loses it, after a minute at the earliest, to one that wants twice
as much CPU time and 1% of a CPU. If it gets a label again within ten minutes, its counters
go on from where they stood; later, they start from zero as a new series does.

When a thread changes its cgroup, the slice or wait that it is in goes to the new one,
back to the start of the interval at most. A thread that ends within a few hundredths
of a second of such a change may be counted in the old one.

# OVERHEAD

That of a trace without stacks; see OVERHEAD in *cpuwhy*(1). The search for findings comes
on top; see *--always-diagnose*. The metrics under "cpuwhy itself" have the reader's cost on your
machine.

# EXAMPLE

In a trace of 4 s, a service's threads waited 0.3 s for a CPU, and no quota held them:

```
$ cpuwhy metrics -i orders.trace
...
cpuwhy_cgroup_seconds_total{cgroup="/system.slice/orders.service",state="queued"} 0.29643777
cpuwhy_cgroup_seconds_total{cgroup="/system.slice/orders.service",state="throttled"} 0
...
```

In Prometheus, the share of the time that each cgroup's threads were throttled, of that in which they
ran or were throttled:

```
sum without (state) (rate(cpuwhy_cgroup_seconds_total{state="throttled"}[5m]))
/
sum without (state) (rate(cpuwhy_cgroup_seconds_total{state=~"running|interrupted|throttled"}[5m]))
```

The 99th percentile of the wait for a CPU:

```
histogram_quantile(0.99, rate(cpuwhy_runqueue_wait_seconds_bucket[5m]))
```

# AS A SERVICE

*make install* and the Debian package bring a systemd unit. It runs cpuwhy as a
user of its own, with CAP_BPF and CAP_PERFMON, no network, and one folder to write
in. That suffices for the *bpf* back end. With Debian's node_exporter:

```
# systemd-sysusers
# systemctl enable --now cpuwhy
# ln -s /run/cpuwhy/cpuwhy.prom /var/lib/prometheus/node-exporter/
```

To run the flight recorder in the same process, choose the triggers in _watch.conf_, which
is in _share/cpuwhy_ under the prefix, and put it in _/etc/systemd/system/cpuwhy.service.d/_. To name functions it adds
CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH and CAP_SYSLOG, with which the service can read every
file and process. Debian's _kernel.perf_event_paranoid_ of 3 denies it the profile and news
of what programs load; 2 allows them.

List _alerts.yml_ from the same folder under _rule_files_ in Prometheus's configuration
for these alerts:

[[ *Alert*
:[ *Fires when*
|  CpuwhyStale
:  the file is three intervals and a minute old, for 2 minutes
|  CpuwhyMissing
:  a host that is up had the metrics in the last day, and has had none for 10 minutes
|  CpuwhyLosingEvents
:  events are lost and 1% of CPU time is unknown, for 10 minutes
|  CpuwhyFinding
:  a warning or a critical finding keeps coming for 15 minutes
|  CpuwhyCgroupThrottled
:  a cgroup's throttled share is over 25%, for 15 minutes
|  CpuwhyLongRunQueueWaits
:  1% of waits exceed 30 ms, unless more time is throttled than queued, for 15 minutes

# SEE ALSO

*cpuwhy*(1), *cpuwhy-watch*(1), *prometheus-node-exporter*(1), *promtool*(1)
