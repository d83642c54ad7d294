cpuwhy-top(1)

# NAME

cpuwhy-top - the ledger of CPUs and threads as it changes, beside what top would say

# SYNOPSIS

*cpuwhy top* [*-b*] [*-H*] [*-d* _delay_] [*-n* _count_] [*-p* _list_] [_options_]++
*cpuwhy top* [_options_] _file_

# DESCRIPTION

The screen has each CPU's time beside the figure in _/proc/stat_, the findings of
*explain* in a line, and a row for each process. Every figure is that of *cpus*,
*threads* or *explain* with *--interval*. Times are in percent of the interval, so 100 is
one CPU or one thread, and *-* stands for what the trace cannot see.

Live, the first screen covers half a second. A file opens paused on its first
interval, and may be any that has scheduler events. Without privileges, give *-p*.

If the output is not a terminal, or a program is given after *--*, it prints plain
text as with *-b*, and the last page says how the program ended. A build without ncursesw has only that form.

# OPTIONS

*-d*, *--delay* _time_
	The length of an interval: 3 s by default, and 1 s for a file. Live, it is at
	least 50 ms. *--interval* means the same, and *--duration* has no short form.

*-n*, *--iterations* _count_
	End after so many intervals. The last screen stays on the terminal.

*-b*, *--batch*, *--batch-mode*
	A page of plain text for each interval, with every CPU, row and column. The
	first comes after one delay.

*-H*, *--threads-show*
	A row for each thread. A trace without process ids always has those.

*--by* _thread_|_process_|_parent_|_cgroup_
	What a row is. A parent's row sums its children, and has *PPID* and *PARENT*.

	Processes that end within 5 s of their start are one row under the nearest ancestor
	that outlives them, once there are three: _check.sh < agent[812], 494 short-lived_.
	It begins with what that ancestor ran. In JSON and CSV its _pid_ is null, _ppid_ and
	_parent_comm_ are the ancestor's, _script_ is what it ran, and _short_lived_ counts the
	processes. *-b -H* lists each one.

*--sort* _field_
	Order by a field's heading, as in _QUEUE_, or by its name: _tid_, _ppid_, _pid_, _threads_, _cpu_,
	_procstat_cpu_, _running_, _interrupted_, _queued_, _throttled_, _blocked_, _unknown_, _slices_,
	_preemptions_, _migrations_, _comm_, _parent_comm_ or _cgroup_name_.

*--limit* _n_
	Show only the first _n_ rows. The averages above them still count all.

*--json*, *--csv*
	An object for each interval, with _threads_, _cpus_ and _findings_ and _limits_ as those commands
	have them. CSV has the first.

*-p*, *-i*, *-o* and the other options are as in *cpuwhy*(1). So *-i* names a file and *-o* the
output, which they do not in *top*(1).

# FIELDS

For a CPU:

*BUSY*
	*TASK* + *HARD* + *SOFT*: running threads, hardirqs and softirqs. With *IDLE* and
	*UNKN*, which the trace cannot vouch for, that makes 100.

*TOP-SAYS*
	Busy time according to _/proc/stat_. It is highlighted when it is off by 10
	points, beyond what steal and unknown time account for. Where a CPU's or a thread's is over
	three points off, the *e* key says why, and so does a line that starts with _Differs_ under *-b*.

*STEAL*
	Taken by the hypervisor. It overlaps the other terms.

At the right are *BUSY* and *TOP-SAYS* of up to 60 intervals, the latest last. If the
locale is not UTF-8, a mark is a digit for the tenths, from *\_* to *#*.

Where the CPUs need more than about a third of the screen, they become a map with a
mark each, or on a narrow screen for the busiest of a few neighbours. Under it are the
lines of the busiest, and of the one that _/proc/stat_ is most wrong about.

For a thread, or summed for a group:

*TID*, *PID*, *THR*
	Its ids, and the number of threads that a group had in the interval.

*%CPU*
	*RUN* + *IRQ*: doing its own work, and under an interrupt.

*TOP-SAYS*
	utime + stime according to _/proc_. It is *-* unless readings cover the row's time
	on CPU. A busy machine can make them late, which the short first screen shows most;
	*-b* waits a whole delay. A group has the sum of its threads' counters, which are
	each rounded, so it is also *-* for a process of many brief threads.

*QUEUE*, *THROT*, *BLOCK*, *UNKN*
	Waiting for a CPU, held back by a quota, asleep, and not known. With *%CPU* they
	add up to the thread's life in the interval.

*SLICES*, *PREEMPT*, *MIGR*
	How often it left a CPU, did so while runnable, and moved to another.

*COMMAND*, *CGROUP*
	Its name, and its systemd unit, container or cgroup path. A byte that is not
	printable is written as in _\\x1b_, and a name that is cut ends in *+*.

A narrow screen leaves columns out, but never the one that it is sorted by.

# KEYS

*Up*, *Down*, *PgUp*, *PgDn*, *Home*, *End*
	Choose a row, or scroll a page. The choice stays with its row until *Home*.

*Enter*, *Esc*
	Open a group's threads or a thread's details, and go back.

*H*, *g*
	Threads or processes; processes, cgroups, parents and threads in turn.

*P*, *N*, *T*, *I*, *Q*, *B*, *S*
	Sort by *%CPU*, id, *RUN*, *IRQ*, *QUEUE*, *BLOCK* or *SLICES*.

*<*, *>*, *R*
	Sort by the column to the left or the right; reverse the order.

*o*, */*
	Filter by a part of the name or by an id, or as in _COMMAND=sql_, _QUEUE>5_ or
	_%CPU<1_. A leading *!* takes the other rows. A new filter replaces the last.

*i*, *=*
	Hide rows that never wanted a CPU; show all rows again.

*1*
	Each CPU, or only their sum. Where there is a map, a page with all of them
	comes between.

*e*
	The findings in full. Each rests on one interval, so a longer delay finds more.

*d*, *s*
	Set the delay.

*p*
	Pause or go on. A file then plays.

*Space*
	Refresh now, which ends the interval early. In a file, the next interval.

*Left*, *Right*, *[*, *]*
	In a file: the interval before, the next, the first and the last. A pipe can be
	stepped back only as far as about 40,000 rows reach.

*h*, *?*, *q*
	Help; quit.

# A THREAD'S DETAILS

For the interval on the screen: its sleeps by wait site, who had the CPU while it was
queued, histograms of its slices and of its waits for a CPU, and up to three stacks
for each site.

Live, no stack is taken and no symbol is read until details are opened. The trace then
starts afresh with *--stacks auto*, and again without a minute after they are closed.
*--stacks* fixes the choice. A thread that has slept since before then has only its
kernel stack, unless *-p* or *-t* names it.

# OVERHEAD

With the _bpf_ back end, the reader sleeps until a CPU has written a few thousand
events or a reading is due. It reads _/proc/stat_ once a second, and at the end of an
interval the counters of the threads that ran. The cost grows with the rate of
switches, which that of *top* does not, and loading the BPF programs takes longer than *top*
does to start. The other back
ends, and stacks, poll every 25 ms. See OVERHEAD in *cpuwhy*(1).

Memory follows the threads of one interval. Names and stacks that are no longer in use
are freed between two intervals, so it can run for months.

# SIGNALS

Ctrl-C, SIGTERM and SIGHUP end it with status 0. Any other signal that can be caught
restores the terminal before it stops or kills the process. If it is stopped for longer
than its rings last, that time is unknown.

# EXAMPLE

One page of a file, as plain text. gzip has most of CPU 1, so worker-1 is queued for longer than
it runs:

```
$ cpuwhy top -b -H --time +3,+4 -i orders.trace
cpuwhy top - +3.000 to +4.000 s, 500 switches, in orders.trace
 CPU  BUSY TOP-SAYS  TASK  HARD  SOFT  IDLE  UNKN STEAL
 all  54.4     54.0  54.2   0.0   0.2  45.6   0.0   0.0
   0   8.8      8.0   8.4   0.1   0.3  91.2   0.0   0.0
   1 100.0    100.0 100.0   0.0   0.0   0.0   0.0   0.0
Findings (2): orders[4410] waits for flushes of journal (io-wait, warning); gzip[5200] fills CPU 1 (single-cpu-saturated, warning)
Limit: gzip[5200] is limited by one thread: ...
Limit: orders[4410] is limited by I/O, for which it waits 34% of the time, in flush_journal < commit.
4 threads by %CPU; on average 1.09 threads on a CPU, 0.25 queued
     TID     PID  %CPU TOP-SAYS   RUN   IRQ QUEUE THROT BLOCK  UNKN SLICES PREEMPT MIGR COMMAND         CGROUP
    5200    5200  88.8     89.0  88.8   0.0  11.2   0.0   0.0   0.0    150     150    0 gzip            backup.service
    4412    4410  11.2     12.0  11.2   0.0  13.5   0.0  75.3   0.0    150       0    0 worker-1        orders.service
    4411    4410   8.6      8.0   8.4   0.2   0.3   0.0  91.1   0.0    100       0    0 worker-0        orders.service
    4410    4410   0.0      0.0   0.0   0.0   0.0   0.0 100.0   0.0      0       0    0 orders          orders.service
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-cpus*(1), *cpuwhy-threads*(1), *top*(1)
